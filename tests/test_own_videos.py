import csv
import shutil
import signal
import sys
import threading
import time

import cv2
import numpy as np
import pytest
from fabricate import contents, encode, gliding, set_rotation, write_examples, write_video
from sklearn.linear_model import RidgeClassifier

from rnktm_bench import InputError, fit, predict
from rnktm_bench.loaders import IXMAS
from rnktm_bench.recognition import describe
from rnktm_bench.recognition.fit import _RIDGE, _SHARPNESS, _ridge
from rnktm_bench.tracking.camera import CameraTracker
from rnktm_bench.tracking.profile import VideoProfile
from rnktm_bench.tracking.stillness import is_still
from rnktm_bench.video.decode import Video

TIMES = np.arange(20) / 24


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    root = tmp_path_factory.mktemp("own")
    fit(write_examples(root / "examples", ["right", "up", "down"]), root / "model")
    return root / "model"


def rotated(folder):
    path = encode(
        folder / "IMG 0001.MOV", map(np.rot90, gliding("up", TIMES)), "libx265", "yuv420p10le"
    )
    set_rotation(path, 0, 1)
    return path


def variable_rate(folder):
    times = np.r_[np.arange(0, 0.4, 1 / 60), np.arange(0.4, 0.9, 1 / 20)]
    return write_video(folder / "v.mov", gliding("up", times), times=times)


def four_k(folder):
    frames = (cv2.resize(frame, (3840, 2160)) for frame in gliding("up", TIMES[:14], 270, 480))
    return encode(folder / "v.mp4", frames)


def odd_size_and_name(folder):
    return write_video(folder / '=跳 ünï,"1".avi', gliding("up", TIMES, 211, 133))


@pytest.mark.parametrize("film", [rotated, variable_rate, four_k, odd_size_and_name])
def test_phone_videos_are_labelled(model, tmp_path, film, cli):
    video = film(tmp_path)
    status, output, _ = cli("predict", model, tmp_path, "--format", "csv")
    header, (path, label, score) = csv.reader(output.splitlines())
    assert (status, header, path, label) == (0, ["path", "label", "score"], str(video), "up")
    assert 0.5 < float(score) <= 1


def test_a_still_short_or_broken_video_gets_that_answer_and_no_label(model, tmp_path, cli):
    rng, (scene,) = np.random.default_rng(0), gliding("up", [0], 240, 320)
    noisy = [
        (scene * (0.5 + t / 20) + rng.normal(30, 6, scene.shape)).astype(np.uint8) for t in TIMES
    ]
    encode(tmp_path / "1.mp4", noisy)
    write_video(tmp_path / "2.avi", gliding("up", TIMES[:8]))
    (tmp_path / "3.mp4").touch()
    write_video(tmp_path / "4.avi", gliding("down", TIMES[:12]))
    status, output, errors = cli("predict", model, tmp_path, "--format", "csv")
    rows = [row[1:] for row in csv.reader(output.splitlines())][1:]
    assert rows[:2] == [["(no motion)", ""], ["(too short)", ""]]
    assert (status, [row[0] for row in rows[2:]]) == (1, ["down"])
    assert "3.mp4: cannot be read as video" in errors
    *unlabelled, last = predict(model, tmp_path)
    assert [(p.status, p.label, p.score) for p in unlabelled] == [
        (status, None, None) for status in ("no motion", "too short", "unreadable")
    ]
    assert (sum(last.scores.values()), max(last.scores.values())) == pytest.approx((1, last.score))


def test_a_picture_that_moves_as_a_whole_is_not_taken_for_noise(tmp_path):
    (scene,) = gliding("up", [0], 400, 400)
    frames = [scene[100:164, 140 + shift : 204 + shift].copy() for shift in range(20)]
    assert not is_still(Video(write_video(tmp_path / "v.avi", frames)))


def test_a_video_past_the_limit_is_refused(model, tmp_path, refused):
    path = write_video(tmp_path / "v.avi", [np.zeros((8, 8), np.uint8)] * 602, fps=1)
    assert "longer than the limit of 10 minutes" in refused("predict", model, path)


def test_adding_a_class_reads_only_its_videos_and_equals_a_fresh_fit(
    model, home, tmp_path, monkeypatch
):
    examples = write_examples(tmp_path / "examples")
    assert fit(examples, tmp_path / "model") == {"right": 2, "up": 2}
    shutil.rmtree(home)
    (examples / "up/0.avi").rename(examples / "up/renamed.avi")
    write_examples(examples, ["down"])
    read, track = [], VideoProfile.tracks
    monkeypatch.setattr(VideoProfile, "tracks", lambda *a: read.append(a[1].path) or track(*a))
    assert fit(examples, tmp_path / "model") == {"down": 2, "right": 2, "up": 2}
    assert sorted(read) == sorted((examples / "down").iterdir())
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    for added, fresh in zip(predict(moved, examples), predict(model, examples), strict=True):
        assert added.label == added.path.parent.name
        assert added.scores == pytest.approx(fresh.scores, abs=1e-4)


@pytest.mark.parametrize("method", ["dt", "motion-lift+r-nktm"])
def test_other_methods_and_many_videos(tmp_path, method, monkeypatch, cli):
    monkeypatch.setattr(describe, "_MOST_VIDEOS_FOR_THREADS", 2)
    examples = write_examples(tmp_path / "examples")
    (examples / "right").rename(examples / "=1+1")
    fit(examples, tmp_path / "model", method=method)
    _, *rows = csv.reader(
        cli("predict", tmp_path / "model", examples, "--format", "csv")[1].splitlines()
    )
    assert [label for _, label, _ in rows] == ["'=1+1"] * 2 + ["up"] * 2
    short = write_video(tmp_path / "v.avi", gliding("up", TIMES[:13]))
    assert predict(tmp_path / "model", short)[0].status == "too short"


@pytest.mark.parametrize("rows", [12, 60])
def test_the_classifier_is_scikit_learns_ridge_with_classes_weighed_alike(rows):
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(rows, 30)) / 5, np.minimum(np.arange(rows) % 6, 2)
    weights, biases = _ridge(x, labels)
    expected = RidgeClassifier(_RIDGE, class_weight="balanced").fit(x, labels).decision_function(x)
    # Scores depend only on the differences between classes.
    found = np.diff(x @ weights.T + biases) / _SHARPNESS
    np.testing.assert_allclose(found, np.diff(expected), atol=1e-5)


def test_bad_examples_get_one_line_and_spare_the_model(model, tmp_path, refused, cli):
    out, examples = shutil.copytree(model, tmp_path / "model"), tmp_path / "examples"
    before = contents(out)

    def fault(*options):
        return refused("fit", examples, "--out", out, *options)

    assert "no such folder" in fault()
    write_examples(examples, ["up"])
    assert "only the class 'up'" in fault()
    (examples / "new").mkdir()
    assert "new: this class has no videos" in fault()
    shutil.copy(examples / "up/0.avi", examples / "new")
    assert "0.avi, of another class" in fault()
    (examples / "new/0.avi").write_bytes(b"")
    assert "new/0.avi: cannot be read" in fault()
    write_video(examples / "new/0.avi", gliding("up", TIMES, speed=0))
    status, _, errors = cli("fit", examples, "--out", out)
    assert status == 1
    assert "0.avi: has no motion" in errors
    assert "no video of the class 'new' can be used" in errors
    assert "different method" in fault("--method", "dt")
    assert "choose from dt, nktm" in fault("--method", "lrcn")
    shutil.rmtree(examples / "up")
    write_video(examples / "other/0.avi", gliding("up", TIMES, speed=0.4))
    assert "different videos" in fault()
    assert contents(out) == before
    with pytest.raises(InputError, match="not a model that `rnktm-bench fit` wrote"):
        predict(examples, examples)


def test_one_real_example_of_each_action_carries_to_another_actor_and_camera(real_data, tmp_path):
    def clips(actor, view):
        catalog = IXMAS(real_data / "ixmas", subjects=actor, views=view).catalog
        return {entry.path: entry.label for entry in catalog.entries}

    rows = [f"{path},{label}" for path, label in list(clips("alba", 0).items())[:11]]
    (tmp_path / "list.csv").write_text("\n".join(["path,label", *rows]))
    assert set(fit(tmp_path / "list.csv", tmp_path / "model").values()) == {1}
    tested = clips("amel", 2)
    predictions = predict(tmp_path / "model", list(tested))
    assert {p.status for p in predictions} == {"labelled"}
    assert np.mean([p.label == tested[str(p.path)] for p in predictions]) > 0.5


def test_ctrl_c_stops_the_threads_that_are_reading(model, home, tmp_path, monkeypatch):
    path = write_video(tmp_path / "v.avi", gliding("up", np.arange(200) / 200))
    seen, step, interrupted = [], CameraTracker.step, threading.Event()

    def interrupting(camera, frame):
        seen.append(frame)
        if len(seen) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            interrupted.wait(60)
        time.sleep(0.01)
        return step(camera, frame)

    def handler(*_):
        interrupted.set()
        raise KeyboardInterrupt

    monkeypatch.setattr(CameraTracker, "step", interrupting)
    usual = signal.signal(signal.SIGINT, handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            predict(model, path, workers=2)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert len(seen) < 200
    assert not list(home.rglob("*.safetensors"))


def test_a_cache_that_cannot_be_written_says_how_to_move_it(model, home, tmp_path, refused):
    home.touch()
    line = refused("predict", model, write_video(tmp_path / "v.avi", gliding("up", TIMES)))
    assert line.startswith(f"error: {home}")
    assert "set RNKTM_BENCH_HOME to" in line


def test_a_fit_from_an_earlier_reader_labels_and_is_read_afresh(tmp_path, monkeypatch, cli):
    examples = write_examples(tmp_path / "examples")
    with monkeypatch.context() as earlier:
        earlier.setattr(sys.modules["rnktm_bench.recognition.fit"], "CACHE_VERSION", 4)
        fit(examples, tmp_path / "model")
    assert [p.label for p in predict(tmp_path / "model", examples)] == ["right"] * 2 + ["up"] * 2
    assert "Reading 4 new of 4" in cli("fit", examples, "--out", tmp_path / "model")[1]
