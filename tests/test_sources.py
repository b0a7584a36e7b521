import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fabricate import bvh_text, find_takes, performance
from rigs import rig_text, with_cmu_legs

from rnktm_bench import InputError
from rnktm_bench.generators.mocap import cmu
from rnktm_bench.generators.mocap.repeats import find_repeats, signature
from rnktm_bench.generators.mocap.sources import find_source, read_take_ids


def test_takes_are_found_at_any_depth_in_natural_order(tmp_path):
    for name in ["b/10_1.BVH", "2_1.bvh", "a/walk.bvh", "b/walk.bvh", "._2_1.bvh", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [take.id for take in find_takes(tmp_path)] == ["2_1", "10_1", "a/walk.bvh", "b/walk.bvh"]


@pytest.mark.parametrize(
    ("name", "header", "override", "expected"),
    [
        ("79_01", 120, None, 60),  # the conversions write 120 into every file
        ("79_01", 12, None, 12),
        ("74_09", 120, None, 120),
        ("90_08", 120, None, 60),
        ("dance", 120, None, 120),
        ("dance", 30, 50.0, 50),
    ],
)
def test_true_rates(tmp_path, name, header, override, expected):
    text = rig_text(replace(performance(), fps=header), with_cmu_legs())
    (tmp_path / f"{name}.bvh").write_text(text)
    (take,) = find_source(tmp_path, {name: override} if override else None).takes
    assert take.motion().fps == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("up", "message"), [("w", "up axis 'w'"), ({"run": "z"}, "has no take 'run'")]
)
def test_an_unknown_up_axis_or_take_is_refused(tmp_path, up, message):
    (tmp_path / "walk.bvh").touch()
    with pytest.raises(InputError, match=message):
        find_source(tmp_path).with_up(up)


def test_a_folder_of_other_formats_says_what_it_holds(tmp_path):
    (tmp_path / "walk.fbx").touch()
    with pytest.raises(InputError, match=r"only 1 \.fbx; convert other formats to BVH"):
        find_takes(tmp_path)


def test_cmus_rates_do_not_apply_to_another_skeleton_with_such_a_name(tmp_path):
    (tmp_path / "60_01.bvh").write_text(bvh_text(performance(), fps=120))
    assert find_takes(tmp_path)[0].motion().fps == 120


@pytest.mark.parametrize("name", ["cgspeed_12_02", "daz_02_01"])
def test_cmus_rates_apply_to_each_real_conversion(real_data, tmp_path, name):
    shutil.copy(real_data / f"samples/bvh/{name}.bvh", tmp_path / "60_01.bvh")
    assert find_takes(tmp_path)[0].motion().fps == 60


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_list_of_takes_may_have_comments_and_blank_lines(tmp_path, encoding):
    (tmp_path / "skip.txt").write_text("01_02 # bâclé\r\n\r\n kick \r\n", encoding)
    assert read_take_ids(tmp_path / "skip.txt") == {"01_02", "kick"}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_list_of_takes_in_utf_16_is_refused_as_such(tmp_path, encoding):
    (tmp_path / "skip.txt").write_text("kick\n", encoding)
    with pytest.raises(InputError, match=r"skip\.txt: UTF-16.*save it as UTF-8"):
        read_take_ids(tmp_path / "skip.txt")


def test_the_table_of_rates_matches_cmus_index(real_data):
    with (real_data / "samples/cmu-index/index.tsv").open(encoding="utf-8") as file:
        rates = {
            row["id"]: float(row["capture_fps"]) for row in csv.DictReader(file, delimiter="\t")
        }
    assert {take: cmu.capture_rate(take) for take in rates} == rates


def test_the_official_zip_reads_like_its_folder(real_data, tmp_path):
    folder = real_data / "samples/cmu-asfamc"
    shutil.copytree(folder, tmp_path / "all_asfamc")
    archive = Path(shutil.make_archive(tmp_path / "allasfamc", "zip", tmp_path, "all_asfamc"))
    loose, zipped = find_takes(folder), find_takes(archive)
    assert [take.id for take in zipped] == [take.id for take in loose]
    assert len(zipped) == 73
    np.testing.assert_array_equal(zipped[-1].motion().rotations, loose[-1].motion().rotations)


def test_an_amc_never_borrows_another_subjects_skeleton(tmp_path):
    (tmp_path / "86.asf").touch()
    (tmp_path / "09_01.amc").touch()
    with pytest.raises(InputError, match=r"09_01\.amc: .* put 09\.asf beside it"):
        find_takes(tmp_path)[0].motion()


def test_repeats_in_cmu_are_found_by_motion_and_similar_walks_are_not(real_data):
    subjects = ("35", "39", "70", "73", "93", "103", "123")
    takes = [t for t in find_takes(real_data / "cmu-bvh") if t.id.split("_")[0] in subjects]
    repeats = find_repeats([signature(take.motion()) for take in takes])
    with (real_data / "samples/cmu-index/index.tsv").open(encoding="utf-8") as file:
        truth = {row["id"]: row["duplicate_of"] for row in csv.DictReader(file, delimiter="\t")}
    expected = {take.id: truth[take.id] for take in takes if truth[take.id]}
    assert len(expected) > 30
    assert {takes[a].id: takes[b].id for a, b in repeats.items()} == expected
