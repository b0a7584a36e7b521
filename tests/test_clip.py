"""One Clip for every kind of data, what a protocol lets it show, and the scores given back."""

import json
import pickle

import numpy as np
import pytest
from fabricate import counting, write_video

from rnktm_bench import (
    Clip,
    InputError,
    Protocol,
    Tracks,
    evaluate,
    load_results,
    table,
    write_task,
)
from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.clip import Projection
from rnktm_bench.data.poses import Poses
from rnktm_bench.data.protocol import PICTURES
from rnktm_bench.video.decode import Video

EVERYTHING = (*PICTURES, "skeleton", "keypoints", "boxes")


def numbered_poses(frames):
    """In frame n every joint is n + 1 metres along each axis, and in the frame's middle."""
    joints = np.arange(1.0, frames + 1)[:, None, None] * np.ones((13, 3))
    return Poses(joints, np.full((frames, 13, 2), 0.5))


@pytest.fixture
def filmed(tmp_path):
    video = Video(write_video(tmp_path / "v.avi", counting(range(48), 64, 48), fps=24))
    boxes = np.tile(np.float32([0.25, 0.5, 0.75, 1]), (48, 1))
    boxes[20] = 0
    return Clip(CachedVideo(video), EVERYTHING, numbered_poses(47), boxes)


def test_annotations_are_in_pixels_with_a_row_for_each_frame(filmed):
    assert filmed.frames().shape == (48, 64, 48, 3)
    assert filmed.boxes()[0].tolist() == [12, 32, 36, 64]
    assert filmed.keypoints()[0, 0].tolist() == [23.5, 31.5]
    assert filmed.skeleton()[-3:, 0, 0].tolist() == [46, 47, 47]
    nobody = Clip(filmed._source, EVERYTHING)
    assert (nobody.skeleton().shape, nobody.keypoints().any()) == ((48, 13, 3), False)


def test_a_window_cuts_every_part_alike(filmed):
    window = pickle.loads(pickle.dumps(filmed.window(0.5, 1.5)))
    assert (window.seconds, window.fps, window.parts) == (1, 24, filmed.parts)
    assert (window.frames() == filmed.frames()[12:36]).all()
    assert window.skeleton()[:, 0, 0].tolist() == list(range(13, 37))
    assert np.flatnonzero(~window.boxes().any(1)).tolist() == [8]
    assert (window.window(0.25).frames() == filmed.frames()[18:36]).all()
    for start, end in ((2, None), (1, 1), (1, 0.5), (float("nan"), None)):
        with pytest.raises(InputError, match="has no frame"):
            filmed.window(start, end)


def test_a_window_of_video_has_the_tracks_of_that_video_cut(tmp_path, tiny_ixmas):
    whole = Clip(CachedVideo(Video(min(tiny_ixmas.rglob("*.avi")))))
    window = whole.window(2 / whole.fps)
    cut = write_video(tmp_path / "cut.avi", whole.frames()[2:, ..., 0], fps=round(whole.fps))
    assert len(window.tracks()) > 0
    np.testing.assert_array_equal(
        window.tracks().points, Clip(CachedVideo(Video(cut))).tracks().points
    )


def test_a_window_of_projected_tracks_keeps_those_inside():
    tracks = Tracks(np.zeros((5, 16, 2), np.float32), np.int32([21, 24, 30, 31, 40]))
    clip = Clip(Projection(lambda: tracks, 36, 12), EVERYTHING, numbered_poses(36))
    window = clip.window(1, 2)  # frames 12 to 23 at 12 fps, which are 24 to 46 at 24
    assert (window.seconds, window.tracks().start.tolist()) == (1, [0, 6, 7])
    assert window.skeleton()[[0, -1], 0, 0].tolist() == [13, 24]
    with pytest.raises(InputError, match='declare needs = \\("video",\\)'):
        clip.frames()


def spied(needs, data, dataset="synthetic", **fields):
    """The result, the first fit's training data, and one of its test clips."""
    seen = []

    def predict(self, clips):
        seen.append(clips[0])
        return [seen[0].labels[0]] * len(clips)

    members = {"needs": needs, "fit": lambda self, t: seen.append(t), "predict": predict}
    protocol = Protocol(name="p", dataset=dataset, cells=["0,2|1"], **fields)
    (result,) = evaluate(protocol, data, methods=type("Spy", (), members))
    return result, *seen[:2]


@pytest.mark.parametrize(
    ("needs", "given", "trained", "tested"),
    [
        ((), EVERYTHING, "tracks", "tracks"),
        (("skeletons",), PICTURES, "keypoints skeleton tracks", "tracks"),
        (("skeletons",), ["tracks", "keypoints"], "keypoints skeleton tracks", "keypoints tracks"),
        (("skeletons",), ["skeleton"], "keypoints skeleton", "keypoints skeleton"),
        (("keypoints",), ["skeleton"], "keypoints", "keypoints"),
    ],
)
def test_a_clip_has_what_is_both_declared_and_given(small_corpus, needs, given, trained, tested):
    result, training, clip = spied(needs, small_corpus.folder, test_clips_have=given)
    assert [" ".join(sorted(c.parts)) for c in (training.clips[0], clip)] == [trained, tested]
    for part in set(EVERYTHING) - clip.parts:
        with pytest.raises(InputError, match="this clip has only"):
            getattr(clip, part)()
    assert ("Test clips have" in table([result])) == (given != PICTURES)


def test_a_corpus_s_keypoints_lie_where_its_tracks_do(small_corpus):
    _, training, _ = spied(("skeletons",), small_corpus.folder, mirror=True)
    for clip in training.clips[::7]:
        tracks, keypoints = clip.tracks(), clip.keypoints()
        gaps = np.linalg.norm(keypoints[tracks.start] - tracks.points[:, :1], axis=2).min(1)
        assert gaps.max() < 25  # pixels, of which a metre has 60
    clip, mirrored = training.clips[:2]
    np.testing.assert_allclose(
        clip.keypoints()[:, 1], mirrored.keypoints()[:, 7] * (-1, 1), atol=1e-3
    )
    np.testing.assert_allclose(clip.skeleton()[:, 0], small_corpus.joints(0, 0)[:, 4], atol=1e-5)


def test_training_has_views_and_class_names_and_a_protocol_can_give_boxes(tiny_ixmas):
    result, training, clip = spied(("boxes",), tiny_ixmas, "ixmas", test_clips_have=EVERYTHING)
    assert training.views.tolist() == [info.view for info in result.clips if info.view in (0, 2)]
    assert {training.classes[label] for label in training.labels} == {"sit-down", "get-up"}
    assert clip.boxes().shape == (len(clip.frames()), 4)


def test_a_method_is_skipped_if_test_clips_lack_what_it_reads(tiny_ixmas, tmp_path, refused):
    def statuses(part):
        (tmp_path / "p.toml").write_text(f'dataset="ixmas"\ncells="0|1"\ntest_clips_have="{part}"')
        results = evaluate(tmp_path / "p.toml", tiny_ixmas, methods=["dt", "dt-all", "clip-length"])
        return [result.status for result in results]

    assert statuses("Tracks") == ["finished", "skipped", "finished"]
    assert statuses("boxes") == ["skipped", "skipped", "finished"]
    with pytest.raises(InputError, match="a task holds only videos or tracks"):
        write_task(tmp_path / "p.toml", tiny_ixmas, out=tmp_path / "task")
    with pytest.raises(InputError, match=r"p\.toml: test_clips_have.*'skeleton'"):
        statuses("labels")


class ByLength:
    """Its score for the second label is the clip's length, and for the first always 0.82."""

    def __init__(self, every_class=False):
        self.every_class = every_class

    def fit(self, training):
        self.columns = np.eye(len(training.classes))[np.unique(training.labels)]

    def predict(self, clips):
        scores = np.array([[0.82, clip.seconds] for clip in clips])
        return scores @ self.columns if self.every_class else scores


@pytest.mark.parametrize("every_class", [False, True])
def test_scores_are_stored_by_clip_and_class(tiny_ixmas, tmp_path, every_class):
    protocol, settings = "ixmas-pairwise-unseen-actors", {"ByLength.every_class": every_class}
    evaluate(protocol, tiny_ixmas, methods=ByLength, settings=settings, out=tmp_path)
    (result,) = load_results(tmp_path)
    frames = {"alba": 19, "amel": 20, "andreas": 21, "chiara": 22}
    for cell, tested in result.tested().items():
        scores = result.scores()[cell]
        expected = [frames[result.clips[index].subject] / 25 for index in tested]
        np.testing.assert_allclose(scores[:, 3:5], [[0.82, each] for each in expected], 1e-6)
        assert np.isnan(scores[:, 0]).all() != every_class
        assert tuple(np.nanargmax(scores, 1)) == result.cells[cell].predictions


def test_scores_outlast_a_stop_and_are_sealed(tiny_ixmas, tmp_path):
    class Stopping(ByLength):
        def fit(self, training):
            if training.views[0] == 3 and (tmp_path / "stop").is_symlink():
                raise KeyboardInterrupt
            super().fit(training)

    (tmp_path / "stop").symlink_to("nothing")
    with pytest.raises(KeyboardInterrupt):
        evaluate("ixmas-pairwise", tiny_ixmas, methods=Stopping, out=tmp_path / "r")
    (tmp_path / "stop").unlink()
    (resumed,) = evaluate("ixmas-pairwise", tiny_ixmas, methods=Stopping, out=tmp_path / "r")
    whole, labelled = evaluate("ixmas-pairwise", tiny_ixmas, methods=[ByLength, "clip-length"])
    assert (resumed.class_scores, labelled.scores()) == (whole.class_scores, {})
    (path,) = (tmp_path / "r").iterdir()
    content = json.loads(path.read_text())
    content["class_scores"]["0|1"] = content["class_scores"]["0|1"][:-8]
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=path.name):
        load_results(path)
