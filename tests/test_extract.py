import json
import os
import re
import shutil

import numpy as np
import pytest
from fabricate import moving_patch, write_video
from scipy.spatial import KDTree

from rnktm_bench import extract, extract_to_folder
from rnktm_bench.tracking.flow import expand
from rnktm_bench.tracking.settings import TrackerSettings

WIDTHS = {"header": 10, "trajectory": 30, "hog": 96, "hof": 108, "mbhx": 96, "mbhy": 96}


@pytest.fixture(scope="module")
def sliding(tmp_path_factory):
    """A patch that moves right by one pixel a frame."""
    frames = moving_patch(lambda t: ((t - 12) / 96, 0), range(25))
    return write_video(tmp_path_factory.mktemp("video") / "sliding.avi", frames)


def test_kth_matches_the_reference_tracker(real_data, tmp_path, cli):
    folder, out = real_data / "samples/dense-trajectories", tmp_path / "kth.npz"
    assert cli("extract", folder / "person01_boxing_d1_uncomp.avi", "--out", out)[0] == 0
    ours, reference = np.load(out), np.load(folder / "kth_person01_boxing_d1.npz")
    assert ours["frames_sha256"] == reference["frames_sha256"]
    identity = [0, 1, 2, 6]  # end frame, mean position and scale
    gap, match = KDTree(ours["header"][:, identity]).query(reference["header"][:, identity])
    same = gap < 0.05
    for name in WIDTHS:
        same &= np.abs(ours[name][match] - reference[name]).max(1) < 0.005
    assert same.mean() >= 0.98
    assert len(ours["header"]) - len(set(match[same])) < 0.02 * len(same)
    assert (np.diff(match[same]) > 0).all()


def test_level_sizes_are_the_reference_trackers():
    sizes = [(level.width, level.height) for level in TrackerSettings().levels(291, 390)]
    assert sizes == [(390, 291), (276, 206), (195, 146), (138, 103), (98, 73), (69, 51), (49, 36)]
    assert [len(TrackerSettings().levels(*s)) for s in [(120, 160), (480, 640), (64, 48)]] == [
        4,
        8,
        2,
    ]


def test_polynomial_expansion_recovers_a_quadratic():
    y, x = np.mgrid[-20:21, -20:21]
    image = 2 * x - 3 * y + 0.5 * x**2 + 0.25 * y**2 - 0.75 * x * y
    (polynomials,) = expand(image, TrackerSettings().levels(41, 41))
    found = [*polynomials[20, 80:84], polynomials[20, 4 * 48 + 20]]
    np.testing.assert_allclose(found, [2, -3, 0.5, 0.25, -0.75], atol=1e-4)


def test_a_sliding_patch_gives_its_true_motion(sliding):
    arrays = extract(sliding)
    assert {name: arrays[name].shape[1] for name in WIDTHS} == WIDTHS
    assert arrays["header"][0, 0] == 15
    assert len(set(arrays["header"][:, 6])) == 4
    assert np.median(arrays["header"][:, 5]) == pytest.approx(15, rel=0.03)
    np.testing.assert_allclose(np.median(arrays["trajectory"], 0), [1 / 15, 0] * 15, atol=0.003)
    assert arrays["hof"].reshape(-1, 9)[:, :8].mean(0).argmax() == 0


def test_file_workers_and_descriptor_choice_change_no_row(sliding, tmp_path, cli):
    expected = extract(sliding, workers=1)
    for descriptors, count in (("all", 6), ("shape", 2)):
        out = tmp_path / f"{descriptors}.npz"
        cli("extract", sliding, "--out", out, "--descriptors", descriptors, "--workers", 3)
        with np.load(out) as stored:
            assert set(stored) & set(WIDTHS) == set(list(WIDTHS)[:count])
            for name in stored:
                np.testing.assert_array_equal(stored[name], expected[name])


def test_a_video_too_short_for_a_track_gives_empty_arrays(tmp_path, cli):
    video = write_video(tmp_path / "short.avi", moving_patch(lambda t: (t / 96, 0), range(15)))
    assert cli("extract", video, "--out", tmp_path / "short.npz")[0] == 0
    assert np.load(tmp_path / "short.npz")["hof"].shape == (0, 108)


def test_bad_videos_get_one_line_and_spare_the_old_output(sliding, tmp_path, refused):
    out = tmp_path / "out/old.npz"
    out.parent.mkdir()
    out.write_bytes(b"earlier work")
    (tmp_path / "empty.avi").touch()
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "cut.avi").write_bytes(sliding.read_bytes()[:-9000])
    write_video(tmp_path / "tiny.avi", [np.zeros((16, 16), np.uint8)] * 20)
    for name in ("absent.avi", "empty.avi", "text.mp4", "cut.avi", "tiny.avi"):
        assert name in refused("extract", tmp_path / name, "--out", out)
    assert ".npz" in refused("extract", sliding, "--out", sliding)
    assert [path.read_bytes() for path in out.parent.iterdir()] == [b"earlier work"]


def test_text_is_what_printf_makes_of_the_arrays(sliding, tmp_path, cli):
    arrays = extract(sliding)
    rows = np.hstack([arrays[name] for name in WIDTHS])
    style = "{:.0f}\t" + "{:f}\t" * 39 + "{:.7f}\t" * 396 + "\n"
    expected = "".join(style.format(*row) for row in rows.tolist())
    assert cli("extract", sliding)[1] == expected
    cli("extract", sliding, "--out", tmp_path / "rows.txt")
    assert (tmp_path / "rows.txt").read_text() == expected


def test_the_reference_trackers_flags(sliding, cli):
    def rows(*flags):
        return np.loadtxt(cli("extract", sliding, *flags)[1].splitlines())

    usual = rows("-A", 1)
    assert set(usual[:, 6]) == {1}
    assert rows("-L", 8, "-N", 24, "-s", 3, "-t", 2).shape[1] == 10 + 2 * 8 + 33 * 3**2 * 2
    assert len(rows("-A", 1, "-W", 10)) / len(usual) == pytest.approx(1 / 4, abs=0.1)
    assert set(rows("-I", 4)[:, 0]) == {15, 19, 23}
    part = rows("-S", 3, "-E", 22)
    assert set(part[:, 0]) == {18, 19, 20, 21, 22}
    np.testing.assert_allclose(part[:, 9], (part[:, 0] - 7.5 - 3) / 20, atol=1e-6)


def test_bad_flags_get_one_line(sliding, refused):
    assert "has frames 0 to 24" in refused("extract", sliding, "-S", 25)
    assert "has frames 0 to 24" in refused("extract", sliding, "-S", 5, "-E", 4)
    assert "more cells than `-L/--steps`" in refused("extract", sliding, "-L", 2)
    assert "-W/--grid-step: " in refused("extract", sliding, "-W", 0)
    assert re.fullmatch("error: -L/--steps: .* 250", refused("extract", sliding, "-L", 251))
    assert "need a folder" in refused("extract", sliding, sliding)


def test_a_folder_of_videos_is_mirrored_and_resumed(sliding, tmp_path, cli, refused):
    for action in ("a01", "a02"):
        (tmp_path / "videos" / action).mkdir(parents=True)
    shutil.copy(sliding, tmp_path / "videos/a01/v.avi")
    (tmp_path / "videos/a02/v.avi").touch()
    command = ["extract", tmp_path / "videos", "--out", tmp_path / "rows", "--workers", 1]
    assert "1 of 2 videos were not extracted" in refused(*command)
    done = (tmp_path / "rows/a01/v.avi.npz").stat()
    shutil.copy(sliding, tmp_path / "videos/a02/v.avi")
    assert cli(*command)[0] == 0
    assert (tmp_path / "rows/a01/v.avi.npz").stat().st_ino == done.st_ino
    np.testing.assert_array_equal(
        np.load(tmp_path / "rows/a02/v.avi.npz")["hof"], extract(sliding)["hof"]
    )
    assert "different settings" in refused(*command, "-L", 9)


def test_a_folder_from_an_earlier_reader_is_extracted_again(sliding, tmp_path):
    (file,) = extract_to_folder([sliding], tmp_path / "rows", "shape", workers=1)
    expected, run = file.read_bytes(), json.loads((tmp_path / "rows/extraction.json").read_text())
    del run["cache_version"]
    (tmp_path / "rows/extraction.json").write_text(json.dumps(run | {"format_version": 1}))
    file.write_bytes(b"rows of a mirrored picture")
    os.utime(file, (sliding.stat().st_ctime + 1e-3,) * 2)
    extract_to_folder([sliding], tmp_path / "rows", "shape", workers=1)
    assert file.read_bytes() == expected
