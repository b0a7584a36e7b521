import numpy as np
import pytest
from fabricate import performance
from scipy.spatial.transform import Rotation

from rnktm_bench import Camera, align_tracks
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import aim, project
from rnktm_bench.loaders import StereoPairs
from rnktm_bench.tracking.appearance import MomentDescriptors
from rnktm_bench.tracking.tracks import Tracks, informative


def filmed(action, camera, seed):
    """Noisy tracks of most of a body's vertices, in no order, and each one's path in space."""
    rng = np.random.default_rng(seed)
    body = load_bodies()["male-medium-average"].perform(performance(action).resampled(24))
    vertices = body.vertices.mT[:, ::5]
    starts = np.arange(0, len(vertices) - 15, 3)
    paths = np.concatenate([vertices[s : s + 16].swapaxes(0, 1) for s in starts])
    points = project(paths, aim([camera], body.joints)[0]) + rng.normal(0, 0.1, (len(paths), 16, 2))
    tracks = Tracks(np.float32(points + 200 * seed), starts.repeat(vertices.shape[1]))
    kept = rng.permutation(np.flatnonzero(informative(tracks.points, 1)))[: len(paths) * 4 // 5]
    return tracks[kept], paths[kept]


@pytest.mark.parametrize(
    "camera",
    [
        Camera(azimuth=40, zenith=80),
        Camera(azimuth=90, zenith=80),
        Camera(azimuth=50, zenith=50, roll=120),
    ],
)
def test_matches_follow_the_same_point_of_the_body(camera):
    left, first = filmed("pick-up", Camera(azimuth=30, zenith=80), 1)
    right, second = filmed("pick-up", camera, 2)
    a, b = align_tracks(left, right).T
    assert len(set(a)) == len(set(b)) == len(a) > 200
    assert (left.start[a] == right.start[b]).all()
    assert np.mean(np.linalg.norm(first[a] - second[b], axis=2).mean(1) < 0.1) > 0.75


def test_views_with_no_common_motion_have_no_matches():
    tracks, _ = filmed("kick", Camera(azimuth=30, zenith=80), 1)
    rng = np.random.default_rng(0)
    for other in (
        tracks[:0],
        Tracks(tracks.points, tracks.start + 1000),
        Tracks(tracks.points, rng.permutation(tracks.start)),
        Tracks(0 * tracks.points, tracks.start),
    ):
        assert align_tracks(tracks, other).shape == align_tracks(other, tracks).shape == (0, 2)
    turned = tracks.points @ np.float32(Rotation.from_euler("z", 1).as_matrix()[:2, :2])
    assert len(align_tracks(tracks, Tracks(turned, tracks.start))) > len(tracks) / 2


def test_the_real_pair_matches_only_in_step(real_data):
    footage = StereoPairs(real_data / "samples/two-cameras").footage(0)
    left, right = map(MomentDescriptors().compute, footage)
    first, second = (Tracks(view["points"], view["start"]) for view in (left, right))
    a, b = align_tracks(first, second, (left["level"], right["level"])).T
    assert len(a) > 50
    # Both cameras are upright, so what is high in one picture is high in the other.
    assert np.corrcoef(first.points[a, 8, 1], second.points[b, 8, 1])[0, 1] > 0.9
    backwards = Tracks(second.points[:, ::-1].copy(), second.start)
    assert len(align_tracks(first, backwards, (left["level"], right["level"]))) == 0
