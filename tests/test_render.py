import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from fabricate import source, write_takes

from rnktm_bench import InputError, preview, render, verify
from rnktm_bench.generators.labelled_video import layouts
from rnktm_bench.generators.renderers import opengl as renderer
from rnktm_bench.loaders import (
    IXMAS,
    NTU60,
    NTU120,
    NUCLA,
    UWA3DII,
    ClipCSV,
    ClipFolder,
    StereoPairs,
    UCFSports,
)
from rnktm_bench.video.decode import Video


@pytest.fixture
def small(opengl, tmp_path):
    def run(layout, actions=("kick", "punch"), performers=1, **options):
        options = {"size": (64, 48), "workers": 1} | options
        return render(source(actions, performers), tmp_path / layout, layout=layout, **options)

    return run


@pytest.mark.parametrize(
    ("layout", "kind", "views"),
    [
        ("folders", lambda root, **o: ClipFolder(root, "{label}/cam{view}/{subject}/*", **o), 5),
        ("ixmas", IXMAS, 5),
        ("ixmas-frames", IXMAS, 5),
        ("uwa3dii", UWA3DII, 4),
        ("nucla", NUCLA, 3),
        ("nucla-frames", NUCLA, 3),
        ("ucf-sports", UCFSports, 1),
        ("ntu60", NTU60, 3),
        ("ntu120", NTU120, 3),
    ],
)
def test_each_loader_reads_its_rendered_layout(small, layout, kind, views):
    root = small(layout)
    dataset, skeletons = kind(root, output="frames-and-boxes"), kind(root, output="skeleton")
    assert "rendered" in repr(dataset)
    assert dataset.catalog.summary().origin == "synthetic"
    assert (
        sorted(dataset.classes[label] for _, label in dataset)
        == ["kick"] * views + ["punch"] * views
    )
    for index, ((frames, boxes), label) in enumerate(dataset):
        truth = dataset.truth(index)
        assert len(frames) == len(truth["boxes"]) == len(skeletons[index][0])
        np.testing.assert_allclose(boxes, truth["boxes"], atol=0.5)
        ankles = truth["world_joints"][:, [13, 16], 1]
        assert (ankles.max() > 0.4) == (dataset.classes[label] == "kick")
        # Nothing moves but the body.
        rows, columns = np.nonzero((frames.amax(0) - frames.amin(0)).amax(0).numpy() > 70)
        low, high = boxes[:, :2].amin(0).numpy() - 2, boxes[:, 2:].amax(0).numpy() + 2
        assert ((low < np.c_[columns, rows]) & (np.c_[columns, rows] < high)).all()
        assert len(rows) > 5
    if layout != "folders":
        verification = verify(dataset.layout.name, root, workers=1)
        assert (verification.extra, verification.corrupt) == ([], [])


def test_boxes_and_calibration_match_the_pixels(small, monkeypatch):
    monkeypatch.setattr("rnktm_bench.generators.renderers.opengl.random_room", lambda *a: [])
    dataset = IXMAS(small("ixmas-frames", ["kick"], size=(200, 150)))
    for index, (frames, _) in enumerate(dataset):
        truth, body = dataset.truth(index), (frames != frames[0, :, :1, :1]).any(1).numpy()
        for mask, box, keypoints in zip(body, truth["boxes"], truth["keypoints"], strict=True):
            rows, columns = np.nonzero(mask)
            seen = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
            np.testing.assert_allclose(seen, box, atol=2.5)  # a fingertip can be under a pixel
            assert mask[tuple(np.rint(keypoints).astype(int).T[::-1])].all()
        in_camera = truth["world_joints"] @ truth["rotation"].T + truth["translation"]
        pixels = in_camera @ truth["intrinsics"].T
        np.testing.assert_allclose(in_camera, truth["skeleton"], atol=1e-5)
        np.testing.assert_allclose(pixels[..., :2] / pixels[..., 2:], truth["keypoints"], atol=1e-3)


def test_rendered_kinect_skeletons_have_the_axes_and_order_of_real_ones(small, real_data):
    def stance(root):
        dataset = NUCLA(root, output="skeleton", views=2)
        poses = torch.stack([dataset[i][0][0] for i in range(min(50, len(dataset)))])
        return (poses - poses[:, :1]).median(0)[0]

    ours, real = stance(small("nucla-skeletons", ["kick"])), stance(real_data / "nucla-skeletons")
    for axis in (0, 1):
        assert np.corrcoef(ours[:, axis], real[:, axis])[0, 1] > 0.9


def test_every_stereo_layout_holds_the_same_pair(small):
    packings = {"stereo": None, "side-by-side": "side-by-side", "top-and-bottom": "top-and-bottom"}
    pairs = [
        StereoPairs(small(name, ["kick"]), packing=packing) for name, packing in packings.items()
    ]
    pairs.append(StereoPairs(small("stereo-frames", ["kick"])))
    left, right = (side[0].float() for side in pairs[0][0][0])
    for dataset in pairs:
        (((one, other), _),) = dataset
        assert max((one[0] - left).abs().mean(), (other[0] - right).abs().mean()) < 5
        assert (one[0] - right).abs().mean() > 7
        assert dataset.is_rendered


def test_torch_can_still_be_used_in_a_process_that_has_rendered(opengl):
    code = f"import {renderer.__name__} as s; s._trial(); import torch._dynamo"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_mocap_is_labelled_by_its_folders_or_by_a_file(opengl, tmp_path, cli):
    write_takes(tmp_path / "mocap/legs", ["kick"])
    (write_takes(tmp_path / "mocap/arms", ["punch"]) / "broken.bvh").write_text("ROOT")
    (tmp_path / "cameras.json").write_text('[{"azimuth": 0, "zenith": 80}]')
    (tmp_path / "labels.csv").write_text("Take;Label;Start;End\nKICK.bvh;high kick;0,5;1\n")
    common = ["render", "--mocap", tmp_path / "mocap", "--size", "32x32", "--workers", 1]
    common += ["--cameras", tmp_path / "cameras.json"]
    status, _, errors = cli(*common, "--out", tmp_path / "a")
    assert (status, ClipCSV(tmp_path / "a/clips.csv").classes) == (0, ("arms", "legs"))
    assert "Skipped arms/broken.bvh" in errors
    cli(*common, "--out", tmp_path / "b", "--labels", tmp_path / "labels.csv")
    dataset = ClipCSV(tmp_path / "b/clips.csv")
    assert (dataset.classes, len(dataset[0][0])) == (("high kick",), 13)


def test_an_up_axis_is_obeyed(opengl, tmp_path, cli):
    (tmp_path / "cameras.json").write_text('[{"azimuth": 0, "zenith": 80}]')
    cli(
        "render", "--mocap", write_takes(tmp_path / "mocap", ["kick"]), "--up", "-y", "--size",
        "32x32", "--cameras", tmp_path / "cameras.json", "--workers", 1, "--out", tmp_path / "a",
    )  # fmt: skip
    pelvis, head = ClipCSV(tmp_path / "a/clips.csv").truth(0)["world_joints"][0, [0, 4], 1]
    assert head < pelvis - 0.3


def test_an_interrupted_render_is_refused_by_loaders_and_resumes(small, tmp_path, monkeypatch):
    def contents(root):
        return {p.relative_to(root): p.read_bytes() for p in root.rglob("[!.]*") if p.is_file()}

    whole = contents(small("nucla"))
    shutil.rmtree(tmp_path / "nucla")
    written, write = [], layouts.write_video

    def failing(path, *arguments):
        written.append(path)
        if len(written) == 5:
            raise KeyboardInterrupt
        write(path, *arguments)

    monkeypatch.setattr(layouts, "write_video", failing)
    with pytest.raises(KeyboardInterrupt):
        small("nucla")
    with pytest.raises(InputError, match="unfinished"):
        NUCLA(tmp_path / "nucla/multiview_action_videos")
    assert contents(small("nucla")) == whole
    assert len(written) == 5 + 3
    with pytest.raises(InputError, match="different seed"):
        small("nucla", seed=1)


def test_without_opengl_it_says_what_to_install(tmp_path, monkeypatch, refused):
    renderer.require_opengl.cache_clear()
    monkeypatch.setenv("PYOPENGL_PLATFORM", "egl")
    monkeypatch.setenv("EGL_DEVICE_ID", "99")
    assert "apt install libegl1" in refused("render", "--out", tmp_path / "out")
    monkeypatch.setitem(sys.modules, "pyrender", None)
    assert '".[render]"' in refused("render", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_bad_render_input_gets_one_line(tmp_path, refused):
    labels = tmp_path / "labels.csv"
    labels.write_text("take,label\nperformer01_kick_1,../up\n")
    for arguments, message in [
        (["--layout", "kth"], "choose from folders, ixmas"),
        (["--size", "big"], "320x240"),
        (["--size", "8x8"], "width"),
        (["--actions", "fly"], "unknown action 'fly'"),
        (["--labels", labels], "line 2: '../up' cannot be a folder's name"),
    ]:
        assert message in refused("render", "--out", tmp_path / "out", *arguments)


def test_a_preview_draws_the_tracks_where_the_motion_is(tiny_ixmas, small_corpus, tmp_path, cli):
    def coloured(path, frame):
        pixels = Video.open(path).read([frame])[0].astype(int)
        return np.nonzero(np.ptp(pixels, axis=2) > 60)

    out = tmp_path / "p.mp4"
    assert (
        cli("preview", "ixmas", "--data", tiny_ixmas, "--clip", "alba1_04_cam0", "--out", out)[0]
        == 0
    )
    rows, columns = coloured(out, 9)
    assert np.median([columns, rows], axis=1) == pytest.approx([240, 320], abs=40)
    assert not len(coloured(preview("ixmas", out, data=tiny_ixmas, clip="amel1_05_cam2"), 9)[0])
    gif = preview(small_corpus.folder, tmp_path / "p.gif", clip="performer01_walk_1", view=12)
    assert len(Video.open(gif).times()) == small_corpus.sequences[6].frames
    assert len(coloured(gif, 40)[0]) > 200
    with pytest.raises(InputError, match="is the clip itself"):
        preview(out, out)
