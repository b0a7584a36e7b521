"""`ixmas-wild`, and the filming that it simulates."""

import cv2
import numpy as np
import pytest
from fabricate import moving_patch, write_video
from PIL import Image

from rnktm_bench import evaluate, figures, table
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.open_data import open_data
from rnktm_bench.evaluation.plan import Plan
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.generators.filming.conditions import CONDITIONS, Filming
from rnktm_bench.video.decode import Video

WILD = PROTOCOLS["ixmas-wild"]


@pytest.fixture(scope="module")
def crop(tmp_path_factory):
    frames = moving_patch(lambda t: (0, 0), range(50), 64, 48)
    return Video(write_video(tmp_path_factory.mktemp("crop") / "crop.avi", frames, 25))


def filmed(crop, condition, seed=0):
    return np.array(list(Filming(crop, condition, seed).frames()), np.float32)


def test_it_trains_on_clean_crops_and_tests_other_actors_and_cameras(tiny_ixmas):
    data = open_data(DataRequest(WILD, tiny_ixmas), 1)
    plan = Plan(WILD, data)
    assert list(plan.cells) == [f"0|{condition}" for condition in CONDITIONS]
    assert [(len(fit.train), len(fit.test)) for fit in plan.fits] == [(4, 40)] * 2
    for fit in plan.fits:
        trained, tested = ([data.infos[i] for i in side] for side in (fit.train, fit.test))
        assert {clip.subject for clip in trained}.isdisjoint(clip.subject for clip in tested)
        assert all(clip.id.endswith("_cam0") for clip in trained)
        originals = {clip.id.rpartition("_")[0] for clip in tested}
        assert len(originals) == 4
        assert {name[-1] for name in originals} <= set("123")
        assert data.source(fit.train[0], False).footage.read([0]).shape == (1, 64, 48, 3)


def test_its_table_and_figure_are_by_condition(tiny_ixmas, tmp_path):
    (result,) = evaluate("ixmas-wild", tiny_ixmas, methods="motion-lift")
    assert result.mean_accuracy() > 80
    text = table([result], by="pairs")
    assert "under simulated filming" in text
    assert ["method", *CONDITIONS, "Mean"] in [line.split() for line in text.splitlines()]
    assert any(path.name.endswith(".conditions.png") for path in figures([result], tmp_path))


def test_own_backgrounds_are_filmed_and_ranked_apart(tiny_ixmas, tmp_path):
    Image.new("RGB", (300, 500), (200, 200, 200)).save(tmp_path / "WALL.JPG")
    request = DataRequest(WILD, tiny_ixmas, "alba")
    usual, own = (open_data(request._replace(backgrounds=b), 1) for b in (None, tmp_path))
    assert own.source(2, False).footage.read([0])[0, :20, :20].mean() == pytest.approx(200, abs=2)
    assert own.summary.frame_counts != usual.summary.frame_counts
    assert request._replace(backgrounds=tmp_path).arguments()[-2:] == [
        "--backgrounds",
        "BACKGROUNDS",
    ]


def test_bad_backgrounds_are_named(tiny_ixmas, tmp_path, refused):
    command = ["evaluate", "--data", tiny_ixmas, "--out", tmp_path / "results", "--backgrounds"]
    assert "no such" in refused(*command, tmp_path / "absent", "--protocol", "ixmas-wild")
    assert "has no pictures" in refused(*command, tmp_path, "--protocol", "ixmas-wild")
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    assert "cut.png: cannot be read" in refused(*command, tmp_path, "--protocol", "ixmas-wild")
    assert "is for ixmas-wild" in refused(*command, tmp_path, "--protocol", "ixmas-pairwise")


@pytest.mark.parametrize("condition", CONDITIONS)
def test_filming_is_seeded(crop, condition, tmp_path):
    paths = [tmp_path / f"{name}.mp4" for name in "abc"]
    for path, seed in zip(paths, (0, 0, 1), strict=True):
        Filming(crop, condition, seed).write(path)
    first, again, other = (path.read_bytes() for path in paths)
    assert first == again != other


def test_each_condition_does_what_it_says(crop):
    still = filmed(crop, "still")
    assert abs(still[-1] - still[0]).max() < 10
    assert 0.1 < filmed(crop, "dark").mean() / still.mean() < 0.31
    assert len(filmed(crop, "10-fps")) == 20
    panned = filmed(crop, "pan")
    likeness = cv2.matchTemplate(panned[25], panned[0, 20:-20, 80:-80], cv2.TM_CCOEFF_NORMED)
    assert 16 < abs(cv2.minMaxLoc(likeness)[3][0] - 80) < 65  # pixels in one second
    for condition, least, most in (("bystander", 300, 6000), ("partly-hidden", 300, 9000)):
        assert least < (abs(filmed(crop, condition)[25] - still[25]) > 10).sum() < most
    small = Filming(crop, "small", 0)
    assert small.box[3] - small.box[1] <= small.size[1] / 4


@pytest.mark.slow
def test_motion_lift_keeps_its_accuracy_on_real_performances(real_data):
    """Two development actors, under the conditions that whole-frame tracking fails."""
    cells = [f"0|{name}" for name in ("still", "hand-held", "pan", "small", "bystander")]
    protocol = WILD.model_copy(
        update={"name": "some", "cells": tuple(cells), "subjects_per_fold": 1}
    )
    (result,) = evaluate(
        protocol, real_data / "ixmas", methods="motion-lift", actors=["alba", "amel"]
    )
    still, *others = result.accuracies().values()
    assert still > 50
    assert min(others) > still - 12
