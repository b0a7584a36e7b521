import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from rnktm_bench import RNKTM, InputError, MotionLift
from rnktm_bench.tracking.codebook import Codebook, root_normalised
from rnktm_bench.tracking.tracks import Tracks, informative


def with_steps(steps):
    points = np.cumsum(np.vstack([[0, 0], steps]), axis=0, dtype=np.float32)
    return Tracks(points[None], np.zeros(1, np.int32))


def test_shape_is_equation_1():
    shape = with_steps([(3, 4)] * 14 + [(0, -30)]).shapes()[0]
    np.testing.assert_allclose(shape, [0.03, 0.04] * 14 + [0, -0.3], rtol=1e-6)


@given(st.integers(0, 1000), st.floats(0.1, 10), st.floats(-100, 100))
def test_shape_ignores_position_and_size(seed, scale, shift):
    track = with_steps(np.random.default_rng(seed).normal(size=(15, 2)))
    moved = Tracks(track.points * scale + shift, track.start)
    np.testing.assert_allclose(moved.shapes(), track.shapes(), atol=1e-4)


# Sixteen evenly spaced points deviate by 4.61 steps.
@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ([(0.37, 0.37)] * 15, False),
        ([(0, 0.38)] * 15, True),
        ([(10.8, 0)] * 15, True),
        ([(0, 10.9)] * 15, False),
        ([(21, 0)] + [(0.6, 0)] * 14, False),
        ([(21, 0)] + [(0.7, 0)] * 14, True),
        ([(19, 0)] + [(0, 0)] * 14, True),
    ],
)
def test_static_erratic_and_jumping_tracks_are_pruned(steps, kept):
    assert informative(with_steps(steps).points, np.sqrt(3)).tolist() == [kept]


@given(st.integers(0, 300))
def test_words_are_the_nearest_by_euclidean_distance(count):
    rng = np.random.default_rng(count)
    words, shapes = rng.normal(size=(50, 30)).astype(np.float16), rng.normal(size=(count, 30))
    assert Codebook(words).nearest(shapes).tolist() == cdist(shapes, words).argmin(1).tolist()


def test_histograms_become_unit_roots_and_empty_ones_stay_zero():
    np.testing.assert_allclose(root_normalised([[9, 16], [0, 0]]), [[0.6, 0.8], [0, 0]], rtol=1e-6)


@pytest.mark.parametrize(
    ("points", "start"),
    [((5, 16, 1), 5), ((5, 16), 5), ((5, 0, 2), 5), ((5, 16, 2), 4), ((5, 3, 2), 5)],
)
def test_tracks_of_another_shape_never_reach_a_kernel(points, start):
    for model in (RNKTM.pretrained("cpu"), MotionLift.pretrained("cpu")):
        with pytest.raises(InputError, match="must"):
            model.encode_tracks(Tracks(np.ones(points, np.float32), np.zeros(start, np.int32)))


def test_tracks_with_nan_never_reach_a_kernel():
    tracks = with_steps([[1, np.nan]] * 15)
    for model in (RNKTM.pretrained("cpu"), MotionLift.pretrained("cpu")):
        with pytest.raises(InputError, match="NaN"):
            model.encode_tracks(tracks)
