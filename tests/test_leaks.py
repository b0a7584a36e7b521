"""No label reaches a method through a copied clip or a task's files."""

import json
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from fabricate import gliding, set_rotation, write_pictures, write_video
from PIL import Image, PngImagePlugin

from rnktm_bench import InputError, Protocol, evaluate, score, table, verify, write_task
from rnktm_bench.data.clip import Clip, Projection
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.evaluation.task import clip_ids, open_plan
from rnktm_bench.tracking.appearance import TrackDescriptors
from rnktm_bench.tracking.tracks import Tracks
from rnktm_bench.video.anonymous import write_anonymous
from rnktm_bench.video.files import open_footage

PATTERN = "{label}/{view}/{subject}"
SECRET = "cartwheel"


def frames_of(label, view, subject):
    return list(gliding(label, np.arange(6) / 24, 48, 64, 0.3 + 0.2 * view + 0.1 * subject))


@pytest.fixture
def own(tmp_path):
    for label in ("right", "up"):
        for view in (0, 1):
            for subject in (0, 1):
                frames = frames_of(label, view, subject)
                write_video(tmp_path / f"own/{label}/{view}/s{subject}.avi", frames)
    return tmp_path / "own"


def run(own, protocol="own-pairwise", **options):
    return evaluate(protocol, own, pattern=PATTERN, methods="clip-length", workers=1, **options)


@pytest.mark.parametrize("form", ["bytes", "another container", "frames"])
def test_a_test_clip_that_is_a_training_clip_is_refused(own, form, refused, tmp_path):
    assert verify(own, pattern=PATTERN, workers=1).ok
    original, copy = own / "up/0/s0.avi", own / "up/1/s7"
    if form == "bytes":
        copy = shutil.copy(original, copy.with_suffix(".avi"))
    elif form == "frames":
        write_pictures(copy, [f"{n}.png" for n in range(6)], frames_of("up", 0, 0))
    else:
        copy = write_video(copy.with_suffix(".mov"), frames_of("up", 0, 0), 30)
    options = ["--protocol", "own-pairwise", "--data", own, "--pattern", PATTERN, "--fps", 25]
    for command in ("evaluate", "task"):
        line = refused(command, *options, "--out", tmp_path / "out")
        assert f"{copy}: the same clip as {original}" in line
    verification = verify(own, pattern=PATTERN, workers=1)
    assert not verification.ok
    assert f"copy: {copy} is the same clip as {original}" in str(verification)


def test_clips_that_only_start_alike_or_stay_on_one_side_are_no_leak(own):
    write_video(own / "up/1/s7.avi", [*frames_of("up", 0, 0)[:5], frames_of("up", 1, 1)[5]])
    shutil.copy(own / "up/0/s1.avi", own / "up/0/s8.avi")
    assert run(own)[0].status == "finished"


def test_a_tested_class_without_training_clips_is_said_and_marked(own, caplog):
    assert "untrained" not in table(run(own))
    write_video(own / "down/1/s0.avi", frames_of("down", 1, 0))
    assert "clip-length (untrained class)" in table(run(own), "csv")
    assert "'down' with no such training clip" in caplog.text
    write_video(own / "down/0/s0.avi", frames_of("down", 0, 0))
    assert run(own)[0].untrained_classes() == []
    folds = Protocol(name="folds", dataset="own", cells=["0|1"], subjects_per_fold=1)
    assert "Tested without training clips: down." in table(run(own, folds))


def test_frame_folders_are_played_at_the_rate_given_and_an_assumed_one_is_said(own, caplog):
    write_pictures(own / "up/1/s7", [f"{n}.png" for n in range(20)])
    (assumed,) = run(own)
    assert "25 fps" in caplog.text
    (told,) = run(own, fps=80)  # as long as every other clip
    assert (told.data.variant[-9:], told.command[-4:-2]) == ("at 80 fps", ("--fps", "80"))
    assert told.data.variant != assumed.data.variant
    write_task("own-pairwise", own, pattern=PATTERN, fps=80, out=own.parent / "task")
    assert json.loads((own.parent / "task/task.json").read_text())["fps"] == 80


@pytest.fixture
def skeletons(tmp_path):
    """N-UCLA's, in which view 3 of a02 repeats view 2."""
    for action in (1, 2, 4):
        for view in (1, 2, 3):
            rng = np.random.default_rng([action, min(view, 2) if action == 2 else view])
            joints = rng.normal([0, 0, 3], 0.2, (12, 20, 3)).tolist()
            name = f"a{action:02}_s01_e00_v{view:02}"
            content = json.dumps({"file_name": name, "skeletons": joints})
            (tmp_path / f"{name}.json").write_text(content)
    return tmp_path


def test_the_copies_that_nucla_comes_with_are_not_tested(skeletons):
    (result,) = evaluate("nucla-skeleton-tracks", skeletons, methods="clip-length")
    assert [result.clips[i].id[:3] for i in result.tested()["1,2|3"]] == ["a01", "a04"]
    assert "1 clips that repeat others are left out" in table([result])
    shutil.copy(skeletons / "a04_s01_e00_v01.json", skeletons / "a04_s01_e00_v03.json")
    with pytest.raises(InputError, match="the same clip as"):
        evaluate("nucla-skeleton-tracks", skeletons, methods="clip-length")


def test_a_version_1_task_that_has_those_copies_is_still_scored(skeletons):
    plan = open_plan(DataRequest(PROTOCOLS["nucla-skeleton-tracks"], skeletons))
    ids = clip_ids(plan, 0, [i for i, clip in enumerate(plan.data.infos) if clip.view == 3])
    (skeletons / "p.csv").write_text("\n".join(["id,label", *(f"{i},walk around" for i in ids)]))
    result = score(skeletons / "p.csv", "nucla-skeleton-tracks", skeletons, method="m")
    assert (len(ids), result.mean_accuracy()) == (3, 50)


def test_projected_tracks_give_what_is_declared_or_skip(skeletons, small_corpus):
    class Posed:
        needs = ("skeletons",)

        def fit(self, training):
            return {"shapes": [poses.joints.shape for poses in training.poses]}

        def predict(self, clips):
            return [0] * len(clips)

    class Boxed(Posed):
        needs = ("boxes",)

    posed, boxed = evaluate("nucla-skeleton-tracks", skeletons, methods=[Posed, Boxed])
    assert posed.cells["1,2|3"].chosen[0]["shapes"] == [[12, 13, 3]] * 6
    assert boxed.status == "skipped"
    assert evaluate("demo-pairwise", small_corpus.folder, methods=Boxed)[0].status == "skipped"
    with pytest.raises(InputError, match="has only tracks"):
        Clip(Projection(lambda: Tracks.join([]), 24, 24)).feature(TrackDescriptors())


def titled(path, codec, pixels, times=range(12), user_data=b""):
    """A video that says SECRET wherever its format lets it."""
    rng = np.random.default_rng(0)
    with av.open(path, "w") as container:
        container.metadata.update(title=SECRET, comment=SECRET)
        options = {"x265-params": "log-level=0"} if codec == "libx265" else {}
        stream = container.add_stream(codec, 24, options, width=64, height=48, pix_fmt=pixels)
        stream.metadata.update(title=SECRET, handler_name=SECRET)
        packets = []
        for time, grey in zip(times, gliding("up", np.arange(12) / 24, 48, 64), strict=True):
            rgb = (grey[..., None] * rng.uniform(0.5, 1, 3)).astype(np.uint8)
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 24)
            packets += stream.encode(frame)
        for packet in [*packets, *stream.encode()]:
            noted = av.Packet(user_data + bytes(packet))
            for field in ("pts", "dts", "time_base", "is_keyframe", "stream"):
                setattr(noted, field, getattr(packet, field))
            container.mux(noted)
    return path


SEI = b"\0\0\0\1\6\5\x19" + b"0123456789abcdef" + SECRET.encode() + b"\x80"


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "options", "is_copied"),
    [
        ("a.mp4", "libx264", "yuv420p", {"user_data": SEI}, True),
        ("a.mov", "libx264", "yuv420p", {}, True),
        ("a.mkv", "libx265", "yuv420p", {}, True),
        ("a.webm", "libvpx-vp9", "yuv420p", {}, True),
        ("a.avi", "mpeg4", "yuv420p", {}, True),
        ("a.avi", "mpeg4", "yuv420p", {"user_data": b"\0\0\1\xb2" + SECRET.encode()}, False),
        ("a.avi", "rawvideo", "gray", {}, False),
        ("a.avi", "mjpeg", "yuvj420p", {}, False),
        ("a.mkv", "ffv1", "bgr0", {"times": [n * n for n in range(12)]}, False),
    ],
)
def test_an_exported_video_has_its_frames_and_no_text(
    tmp_path, name, codec, pixels, options, is_copied
):
    path = titled(tmp_path / name, codec, pixels, **options)
    if path.suffix == ".mov":
        set_rotation(path, 0, 1)
    assert SECRET.encode() in path.read_bytes()
    original = open_footage(path)
    copy = open_footage(write_anonymous(original, tmp_path / "c0"))
    assert SECRET.encode() not in copy.path.read_bytes()
    np.testing.assert_array_equal(copy.read(range(12)), original.read(range(12)))
    np.testing.assert_allclose(copy.times(), original.times(), atol=1e-3)
    with av.open(copy.path) as container:
        assert (container.streams.video[0].codec_context.pix_fmt != "gbrp") == is_copied


@pytest.mark.parametrize(("suffix", "turn", "kept"), [("jpg", 1, 1), ("jpg", 6, 0), ("png", 1, 0)])
def test_exported_pictures_have_their_pixels_and_no_text(tmp_path, suffix, turn, kept):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({0x010E: SECRET, 0x0112: turn})
    text.add_text("Title", SECRET)
    for number, frame in enumerate(frames_of("up", 0, 0)):
        path = tmp_path / f"{number}.{suffix}"
        Image.fromarray(frame).convert("RGB").save(path, exif=exif, pnginfo=text, comment=SECRET)
        path.write_bytes(path.read_bytes() + SECRET.encode())
    original = open_footage(tmp_path)
    copy = open_footage(write_anonymous(original, tmp_path / "c0"))
    assert not any(SECRET.encode() in file.read_bytes() for file in copy.path.iterdir())
    assert {Path(name).suffix for name in copy.names} == {".jpg" if kept else ".png"}
    np.testing.assert_array_equal(copy.read(range(6)), original.read(range(6)))


def test_real_files_lose_their_names(real_data, tmp_path):
    files = [*real_data.glob("samples/ixmas-raw/**/*.avi"), *real_data.glob("jhmdb-extra/**/*.avi")]
    assert len(files) == 4
    for original in map(open_footage, files):
        copy = open_footage(write_anonymous(original, tmp_path / "c0"))
        assert original.path.stem[:12].encode() not in copy.path.read_bytes()
        everything = range(len(original.times()))
        np.testing.assert_array_equal(copy.read(everything), original.read(everything))


def test_real_nucla_is_tested_on_no_copy(real_data, tmp_path):
    arguments = "nucla-skeleton-tracks", real_data / "nucla-skeletons"
    (fit,) = write_task(*arguments, out=tmp_path / "task")
    ids = [line.split(",")[0] for line in (fit / "test.csv").read_text().splitlines()[1:]]
    assert len(ids) == 464 - 50 - 45
    (tmp_path / "p.csv").write_text("\n".join(["id,label", *(f"{i},carry" for i in ids)]))
    result = score(tmp_path / "p.csv", *arguments, method="guess")
    assert result.mean_accuracy() == pytest.approx(100 * 45 / 369)
