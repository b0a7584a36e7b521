"""Each dataset's files, written here by hand as its descriptions give them."""

import json
import re
import shutil
from itertools import product, starmap

import numpy as np
import pytest
from fabricate import STILL_CLIP, counting, levels_of, touch, write_pictures, write_video

from rnktm_bench import InputError, verify
from rnktm_bench.loaders import IXMAS, NTU60, NTU120, NUCLA, UWA3DII, UCFSports, Uniform
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.registry import LAYOUTS


def ids(dataset):
    return [clip.id for clip in dataset.clips]


@pytest.mark.parametrize("labels_at", ["", "alba1_png", "elsewhere/truth"])
def test_inria_recordings_are_cut_by_their_label_files(tmp_path, labels_at):
    for camera in (0, 4):
        names = [f"img{n:04}.png" for n in range(1, 13)]
        write_pictures(tmp_path / f"alba1_png/cam{camera}", names)
    touch(tmp_path, ["alba1_pbm/cam0/img0001.pbm", f"{labels_at or '.'}/alba1_truth.txt"])
    labels = "0 8 0 1.0 1.0 1.0 8 8 11 11 12 12 12"  # one line more than there are frames
    (tmp_path / labels_at / "alba1_truth.txt").write_bytes(labels.replace(" ", "\r\n").encode())
    dataset = IXMAS(tmp_path, views=4)
    assert [(dataset.classes[label], levels_of(clip)) for clip, label in dataset] == [
        ("check-watch", [3, 4, 5]),
        ("wave", [6, 7]),
        ("pick-up", [10, 11]),
    ]
    assert dataset.catalog.footage(0).fps == 23


def test_inrias_real_labels_give_the_frames_that_epfl_cut(real_data, tmp_path):
    shutil.copytree(real_data / "samples/ixmas-truth", tmp_path / "truth")
    for truth in (tmp_path / "truth").iterdir():
        take, frames = truth.name.split("_")[0], len(truth.read_text().split())
        touch(tmp_path / f"{take}_png/cam2", [f"img{n:04}.png" for n in range(frames)])
    cut = {entry.id: (entry.first, entry.stop - 1) for entry in IXMAS(tmp_path).catalog.entries}
    crops = IXMAS(real_data / "ixmas", views=2).catalog.entries
    assert len(cut) == 330
    assert cut == {e.id: tuple(map(int, re.findall(r"_(\d{4})", e.path)[-2:])) for e in crops}


def test_inria_recordings_are_never_cut_by_doubtful_labels(tmp_path, caplog):
    touch(tmp_path, [f"alba1_png/cam{c}/img{n:04}.png" for c in (0, 1) for n in range(20 - 9 * c)])
    with pytest.raises(InputError, match=r"needs its labels, alba1_truth\.txt"):
        IXMAS(tmp_path)
    (tmp_path / "alba1_truth.txt").write_text("1\n" * 20)
    assert ids(IXMAS(tmp_path)) == ["alba1_01_cam0"]
    assert "11 frames for 20 labels" in caplog.text
    (tmp_path / "alba1_png/alba1_truth.txt").write_text("2\n" * 20)
    with pytest.raises(InputError, match="other labels"):
        IXMAS(tmp_path)


def test_two_different_copies_of_a_clip_are_refused(tiny_ixmas, tmp_path):
    root = shutil.copytree(tiny_ixmas, tmp_path / "ixmas")
    shutil.copy(root / "amel" / STILL_CLIP, root)
    assert len(IXMAS(root)) == 40
    (root / STILL_CLIP).write_bytes(b"other")
    with pytest.raises(InputError, match="keep one"):
        IXMAS(root)


def test_uwa3dii_takes_colour_folders_or_videos_and_never_depth(tmp_path):
    names = ["9,.jpg", "10,.jpg", "011,.jpg"]
    write_pictures(tmp_path / "UWA3DII_RGB/UWA3D-RGB/a30_s02_v04_e01", names)
    write_pictures(tmp_path / "UWA3D-Depth/WholeFrames/a30_s02_v04_e00", ["001.png"])
    write_video(tmp_path / "UWA3DII_Depth/a01_s01_e01_v01.avi", counting([7]))
    write_video(tmp_path / "avi/A02_S10_E01_V03.AVI", counting([5, 6]))
    frames, videos = UWA3DII(tmp_path), UWA3DII(tmp_path, variant="videos")
    assert ids(frames) + ids(videos) == ["a30_s02_v04_e01", "a02_s10_v03_e01"]
    assert [(levels_of(clip), label) for clip, label in frames + videos] == [
        ([0, 1, 2], 29),
        ([5, 6], 1),
    ]
    assert ids(UWA3DII(tmp_path, protocol="1,2|4", split="test")) == ids(frames)
    assert verify("uwa3dii", tmp_path, workers=1).extra == []


def kinect_person(depth):
    return "1\n" + "".join(f"{joint},0.5,{depth},2\n" for joint in range(20))


def test_nucla_frame_folders_join_colour_and_skeleton_by_frame_number(tmp_path):
    folder = tmp_path / "multiview_action/view_2/a11_s03_e00"
    write_pictures(folder, [f"frame_{n}_tc_{9000 - n}_rgb.jpg" for n in (98, 99, 100, 101)])
    write_pictures(folder, ["frame_98_tc_1_depth_vis.jpg", "frame_98_tc_1_depth.png"])
    people = {98: kinect_person(3), 99: "", 101: kinect_person(4) + kinect_person(2)}
    for number, text in people.items():
        (folder / f"frame_{number}_tc_77_skeletons.txt").write_text(text)
    ((frames, label),), ((joints, _),) = NUCLA(tmp_path), NUCLA(tmp_path, output="skeleton")
    assert (levels_of(frames), label) == ([0, 1, 2, 3], 8)
    assert joints[:, 19].tolist() == [[19, 0.5, 3], [0, 0, 0], [0, 0, 0], [19, 0.5, 2]]
    (folder / "frame_99_tc_77_skeletons.txt").write_text("1\n1,2,3,2\n")
    with pytest.raises(InputError, match=r"frame_99_tc_77_skeletons\.txt: expected 20"):
        NUCLA(tmp_path, output="skeleton")[0]


def test_nucla_variants_are_told_apart_and_never_mixed(tmp_path):
    for action in (1, 12):
        write_video(
            tmp_path / f"multiview_action_videos/a{action:02}/v03_s01_e00.avi", counting([action])
        )
    write_pictures(tmp_path / "view_1/a01_s01_e00", ["frame_1_tc_1_rgb.jpg"])
    for view in (1, 2):
        path = tmp_path / f"a05_s04_e02_v0{view}.json"
        path.write_text(json.dumps({"skeletons": np.ones((view + 1, 20, 3)).tolist()}))
    assert [(levels_of(clip), label) for clip, label in NUCLA(tmp_path)] == [([1], 0), ([12], 9)]
    assert ids(NUCLA(tmp_path, variant="frames")) == ["a01_s01_e00_v01"]
    assert [len(joints) for joints, _ in NUCLA(tmp_path, output="skeleton")] == [2, 3]
    assert NUCLA(tmp_path, split="test").catalog.missing_clips == 460 - 2
    with pytest.raises(InputError, match="no pixels in skeletons"):
        NUCLA(tmp_path, variant="skeletons")


def test_ucf_sports_falls_back_on_frames_and_finds_each_frames_box(tmp_path):
    names = [f"3206-12_7000{n}" for n in range(3)]
    pictures = [f"{name}.jpg" for name in names]
    write_pictures(tmp_path / "Diving-Side/008", pictures)
    write_pictures(tmp_path / "Golf-Swing-Back/001/jpeg", ["1.jpg", "2.jpg", "10.jpg"])
    write_video(write_pictures(tmp_path / "Lifting/001", pictures) / "x.avi", counting([5, 6, 7]))
    for clip, boxed in (("Diving-Side/008", names[1:]), ("Golf-Swing-Back/001", names[:2])):
        for n, name in enumerate(boxed):
            path = touch(tmp_path / clip, [f"gt/{name}.tif.txt"]) / f"gt/{name}.tif.txt"
            path.write_text(f"{n}\t2\t10\t20\tdive\r\n")
    items = [inputs for inputs, _ in UCFSports(tmp_path, output="frames-and-boxes")]
    assert [levels_of(frames) for frames, _ in items] == [[0, 1, 2], [0, 1, 2], [5, 6, 7]]
    first, second, none = [0, 2, 10, 22], [1, 2, 11, 22], [0, 0, 0, 0]
    assert [boxes.tolist() for _, boxes in items] == [
        [none, first, second],
        [first, second, none],
        [none] * 3,
    ]
    assert verify("ucf-sports", tmp_path, workers=1).extra == []


def test_ntu_has_its_four_published_splits(tmp_path):
    shots = list(product((1, 2, 18, 19), (1, 2, 3), (1, 3, 45, 106)))
    names = [f"S{s:03}C{c:03}P{p:03}R001A{1 if s < 18 else 120:03}" for s, c, p in shots]
    names = [name for name, (s, _, p) in zip(names, shots, strict=True) if (s < 18) == (p < 41)]
    touch(tmp_path / "nturgb+d_rgb", [f"{name}_rgb.avi" for name in names])

    def fields(kind, start, **options):
        return [
            {clip[start : start + 4] for clip in ids(kind(tmp_path, split=split, **options))}
            for split in ("train", "test")
        ]

    assert fields(NTU60, 4) == [{"C002", "C003"}, {"C001"}]
    assert fields(NTU60, 8, protocol="cross-subject") == [{"P001"}, {"P003"}]
    assert fields(NTU120, 8, protocol="cross-subject") == [{"P001", "P045"}, {"P003", "P106"}]
    assert fields(NTU120, 0) == [{"S002", "S018"}, {"S001", "S019"}]
    assert (len(NTU60(tmp_path).classes), NTU120(tmp_path).clips[-1].label) == (60, 119)
    assert NTU60(tmp_path).catalog.missing_clips == 56_880 - 12
    assert NTU120(tmp_path).catalog.missing_clips == 114_480 - 24


def test_ntu_skeletons_keep_the_two_who_move_and_follow_their_ids(tmp_path):
    def body(identity, x):
        return f"{identity} 0 1 1 1 1 0 0.1 0.2 2\n25\n" + f"{x} 2 3 4 5 6 7 8 9 10 11 2\n" * 25

    chair = body(72057594037931100, 9)
    one, two = (lambda x, n=n: body(72057594037931100 + n, x) for n in (1, 2))
    frames = [[chair, one(1), two(5)], [], [two(6), chair, one(4)]]
    path = tmp_path / "S001C001P001R001A050.skeleton"
    path.write_text("3\n" + "".join(f"{len(bodies)}\n" + "".join(bodies) for bodies in frames))
    joints, label = NTU60(tmp_path, output="skeleton")[0]
    assert (joints.shape, label, joints[0, 0, 24].tolist()) == ((3, 2, 25, 3), 49, [1, 2, 3])
    assert joints[:, :, 0, 0].tolist() == [[1, 5], [0, 0], [4, 6]]
    assert len(NTU60(tmp_path, output="skeleton", sampler=Uniform(8))[0][0]) == 8
    path.write_text(path.read_text()[:-50])
    with pytest.raises(InputError, match="not a complete NTU skeleton"):
        NTU60(tmp_path, output="skeleton")[0]
    with pytest.raises(InputError, match="only skeletons"):
        NTU60(tmp_path)


def ntu_file(folder, frames, colour="7 8"):
    """Each frame is a dict of x by body id."""

    def body(identity, x):
        return f"{identity} 0 1 1 1 1 0 0.1 0.2 2\n25\n" + f"{x} 2 3 4 5 {colour} 1 0 0 0 2\n" * 25

    rows = (f"{len(bodies)}\n" + "".join(starmap(body, bodies.items())) for bodies in frames)
    (folder / "S001C001P001R001A050.skeleton").write_text(f"{len(frames)}\n" + "".join(rows))
    return NTU60(folder, output="skeleton")


def test_an_ntu_body_keeps_its_place_when_its_id_changes(tmp_path):
    alone = ntu_file(tmp_path, [{1: 1}, {1: 2}, {}, {2: 3}, {3: 4}])
    assert alone[0][0][:, :, 0, 0].T.tolist() == [[1, 2, 0, 3, 4], [0] * 5]
    both = ntu_file(tmp_path, [{1: 1, 2: 20}, {1: 3, 2: 21}, {4: 22, 3: 5}, {4: 23, 3: 7}])
    assert both[0][0][:, :, 0, 0].T.tolist() == [[1, 3, 5, 7], [20, 21, 22, 23]]


def test_ntu_joints_are_placed_at_the_files_own_colour_coordinates(tmp_path):
    size = np.array([960, 540])
    poses = ntu_file(tmp_path, [{1: 1}], "1036.5 519.5").catalog.kinect_poses(0, size)
    assert poses.places[0, 0] * size == pytest.approx([518.5, 260])
    poses = ntu_file(tmp_path, [{1: 1}], "NaN NaN").catalog.kinect_poses(0, size)
    assert poses.places[0, 0] * size == pytest.approx([480 + 530 / 3, 270 - 530 * 2 / 3])


@pytest.mark.parametrize(
    ("name", "protocol", "videos", "skeletons"),
    [
        ("ntu60", "cross-subject", 16_560, 16_487),
        ("ntu60", "cross-view", 18_960, 18_932),
        ("ntu120", "cross-subject", 51_120, 50_919),
        ("ntu120", "cross-setup", 59_760, 59_477),
    ],
)
def test_ntus_skeleton_test_sets_have_their_published_sizes(
    tmp_path, name, protocol, videos, skeletons
):
    layout = LAYOUTS[name]
    bad = sorted(layout.left_out("skeletons"))
    entries = layout.clips_in(tmp_path, [], [f"{clip}.skeleton" for clip in bad])
    assert videos - sum(map(layout.splits[protocol], entries)) == skeletons
    touch(tmp_path, ["S001C001P001R001A001.skeleton", f"{bad[0]}.skeleton", f"{bad[0]}_rgb.avi"])
    catalog = Catalog(layout, tmp_path, needs="skeletons")
    assert (len(catalog), catalog.missing_clips + 1) == (1, {"ntu60": 56_578}.get(name, 113_945))
    assert Catalog(layout, tmp_path).clips[0].id == bad[0]


def test_verify_lists_missing_extra_and_corrupt_clips(tiny_ixmas, tmp_path, cli):
    root = shutil.copytree(tiny_ixmas, tmp_path / "ixmas")
    damaged = root / "amel" / STILL_CLIP
    damaged.write_bytes(damaged.read_bytes()[:7000])
    touch(root, ["holiday.mp4", "._holiday.mp4"])
    status, output, _ = cli("datasets", "verify", "ixmas", "--data", root, "--workers", 1)
    lines = output.splitlines()
    assert status == 1
    assert sum(line.startswith("missing: ") for line in lines) == 1610
    assert "missing: alba1_01_cam0" in lines
    assert [line for line in lines if line.startswith("extra")] == [f"extra: {root}/holiday.mp4"]
    (corrupt,) = (line for line in lines if line.startswith("corrupt"))
    assert STILL_CLIP in corrupt


def test_the_real_crops_verify(real_data, cli):
    status, output, _ = cli("datasets", "verify", "ixmas", "--data", real_data / "ixmas")
    assert (status, len(output.splitlines())) == (0, 2)
    assert "1650 clips (330 in view 0" in output
