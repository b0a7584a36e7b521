"""Improved trajectories and Fisher vectors."""

import cv2
import numpy as np
import pytest
from fabricate import write_video
from scipy.stats import norm

from rnktm_bench import TrackerSettings, extract
from rnktm_bench.generators.filming.backgrounds import dead_leaves
from rnktm_bench.methods.baselines.fisher import FisherEncoder

IMPROVED = TrackerSettings(improved=True)


@pytest.fixture(scope="module")
def panning(tmp_path_factory):
    """The picture moves 2 pixels left in each frame, and a block 2 down over the ground."""
    ground = dead_leaves((260, 144), np.random.default_rng(4)).astype(np.uint8)
    block = cv2.GaussianBlur(
        np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8), (0, 0), 1
    )

    def frame(number):
        picture = ground.copy()
        picture[20 + 2 * number :, 110:][:40, :40] = block
        return picture[:, 2 * number :][:, :192].copy()

    return write_video(tmp_path_factory.mktemp("idt") / "v.avi", map(frame, range(24)))


def test_the_cameras_motion_leaves_the_shape_and_hof_but_not_the_header(panning, tmp_path, cli):
    assert cli("extract", panning, "--improved", "--out", tmp_path / "v.npz")[0] == 0
    plain, improved = extract(panning), np.load(tmp_path / "v.npz")
    assert np.median(plain["trajectory"], 0) == pytest.approx([-1 / 15, 0] * 15, abs=0.005)
    assert 30 < len(improved["header"]) < len(plain["header"]) / 3
    assert np.median(improved["trajectory"], 0) == pytest.approx([0, 1 / 15] * 15, abs=0.005)
    assert np.median(improved["header"][:, 5]) == pytest.approx(15 * 8**0.5, rel=0.1)
    directions = [a["hof"].reshape(-1, 9)[:, :8].mean(0).argmax() for a in (plain, improved)]
    assert directions == [4, 2]  # left, and down


def test_workers_change_no_improved_row(panning):
    one, two = (extract(panning, settings=IMPROVED, workers=count) for count in (1, 2))
    assert all(np.array_equal(one[name], two[name]) for name in one)


def test_kth_gives_about_as_many_rows_as_the_authors_tracker(real_data):
    video = real_data / "samples/dense-trajectories/person01_boxing_d1_uncomp.avi"
    assert len(extract(video, "shape", settings=IMPROVED)["header"]) == pytest.approx(
        2001, rel=0.025
    )


def test_a_fisher_vector_is_the_gradient_of_the_log_likelihood():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(30, 2)), np.array([0.3, 0.7])
    parameters = np.stack([rng.normal(size=(2, 2)), rng.uniform(0.5, 2, (2, 2))])

    def likelihood(parameters):
        return np.log(norm.pdf(rows[:, None], *parameters).prod(2) @ weights).sum()

    nudges = 1e-6 * np.eye(8).reshape(8, 2, 2, 2)
    slopes = np.reshape(
        [likelihood(parameters + n) - likelihood(parameters - n) for n in nudges], (2, 2, 2)
    )
    # Sánchez et al. (2013): the Fisher information is w / s^2 of a mean, and twice that of s.
    scaled = slopes * parameters[1] / np.sqrt(np.outer([1, 2], weights))[..., None]
    rooted = np.sign(scaled.ravel()) * np.sqrt(abs(scaled.ravel()))
    encoder = FisherEncoder(np.zeros(2), np.eye(2), weights, parameters[0], parameters[1] ** 2)
    assert encoder.encode(rows, rows[:, :0]) == pytest.approx(
        rooted / np.linalg.norm(rooted), abs=1e-5
    )
    assert not encoder.encode(rows[:0], rows[:0, :0]).any()
