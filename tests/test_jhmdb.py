"""JHMDB's names and split files, and the protocols whose cells have clips of their own."""

import csv
import shutil
from collections import Counter

import numpy as np
import pytest
from fabricate import gliding, touch, write_video

from rnktm_bench import (
    InputError,
    Protocol,
    build_leaderboard,
    evaluate,
    load_results,
    score,
    write_task,
)
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.evaluation.task import open_plan
from rnktm_bench.loaders import JHMDB

# Each source video's class, the side of each of its clips, and the split that tests it.
SOURCES = {
    "Ann_Smith_(waves!)": ("wave", "fr fr le", 1),
    "b": ("wave", "fr fr fr", 2),
    "c": ("wave", "ri ri le", 3),
    "d": ("wave", "ba", None),
    "jump_film": ("kick_ball", "fr fr ri", 1),
    "f": ("kick_ball", "fr fr fr", 2),
    "g": ("kick_ball", "le le le le ba", 3),
    "h": ("kick_ball", "ba", None),
    "i": ("clap", "fr fr fr fr fr", None),
    "j": ("clap", "le le", None),
}
FRAMES = {"wave": 4, "kick_ball": 6, "clap": 8}
FRONT_TO_SIDE = PROTOCOLS["jhmdb-cross-view"].model_copy(
    update={"name": "mine", "cells": ("front|side",)}
)


@pytest.fixture(scope="module")
def jhmdb(tmp_path_factory):
    root, count = tmp_path_factory.mktemp("jhmdb"), 0
    (root / "splits").mkdir()
    for source, (action, sides, tested) in SOURCES.items():
        for number, side in enumerate(sides.split()):
            name, count = f"{source}_{action}_u_cm_np1_{side}_med_{number}.avi", count + 1
            frames = gliding("up", np.arange(FRAMES[action]) / 24, speed=count / 20)
            write_video(root / "ReCompress_Videos" / action / name, frames)
            for split in (1, 2, 3):
                with (root / f"splits/{action}_test_split{split}.txt").open("a") as file:
                    print(name, 2 if split == tested else 1, file=file)
    return root


def sizes(name, root, actors=None):
    plan = open_plan(DataRequest(PROTOCOLS.get(name, name), root, actors))
    return {fit.cells[0]: (len(fit.train), len(fit.test)) for fit in plan.fits}, plan


def test_a_name_gives_the_class_view_source_and_tags(jhmdb):
    clips = JHMDB(jhmdb, split="test", views="side", metadata=True)
    facts = {clips.classes[label]: facts for _, label, facts in map(clips.__getitem__, (0, 1))}
    assert (len(clips), clips.views) == (2, {"front": 0, "side": 1, "back": 2})
    assert (facts["wave"]["side"], facts["kick_ball"]["side"]) == ("left", "right")
    expected = {"body": "upper", "camera": "moving", "split1": "test", "split2": "train"}
    assert expected.items() < clips.tags(0).items()
    assert len({clip.subject for clip in JHMDB(jhmdb).clips}) == len(SOURCES)
    assert [len(JHMDB(jhmdb, subjects=group)) for group in ("development", "held-out")] == [9, 20]


def test_frame_folders_are_the_same_clips(jhmdb, tmp_path):
    touch(tmp_path, [f"Frames/x/{path.stem}/00001.png" for path in jhmdb.rglob("*.avi")])
    assert list(JHMDB(tmp_path).clips) == list(JHMDB(jhmdb).clips)
    with pytest.raises(InputError, match=r"not in any \w+_test_split1.txt; put JHMDB's splits/"):
        JHMDB(tmp_path, subjects="development")
    touch(tmp_path, [f"v{n}_wave_u_cm_np1_fr_med_0.avi" for n in range(900)])
    with pytest.raises(InputError, match="is it HMDB51"):
        JHMDB(tmp_path)


def test_split_files_as_they_are_saved(jhmdb, tmp_path):
    root = shutil.copytree(jhmdb, tmp_path / "copy")
    path = root / "splits/wave_test_split1.txt"
    clean = path.read_text()
    path.write_text("\ufeff" + clean.upper().replace(" ", "\t").replace("\n", " \r\n\r\n"))
    assert list(JHMDB(root, split="test").clips) == list(JHMDB(jhmdb, split="test").clips)
    first = clean.split()[0]
    for line, fault in ((f"{first} 0", "is not a clip's name"), (f"{first} 1", "on both sides")):
        path.write_text(clean + line)
        with pytest.raises(InputError, match=rf"wave_test_split1.txt: line 11 .*{fault}"):
            JHMDB(root)


def test_each_split_is_a_cell_and_results_hold_no_name(jhmdb, tmp_path):
    found, _ = sizes("jhmdb-splits", jhmdb)
    assert found == {"split1": (23, 6), "split2": (23, 6), "split3": (21, 8)}
    evaluate("jhmdb-splits", jhmdb, methods="clip-length", out=tmp_path / "r")
    (result,) = load_results(tmp_path / "r")
    assert result.accuracies() == dict.fromkeys(found, 100)
    assert "smith" not in result.model_dump_json().lower()
    build_leaderboard(tmp_path / "r", tmp_path / "site")
    assert "## By split" in (tmp_path / "site/jhmdb-splits.md").read_text("utf-8")

    cells = dict(result.cells)
    cells["split1"] = cells["split2"]
    result.model_copy(update={"cells": cells, "run": ""}).save(tmp_path / "r")
    with pytest.raises(InputError, match="other clips, labels or test clips"):
        build_leaderboard(tmp_path / "r", tmp_path / "site")


def test_across_views_a_trained_source_is_not_tested_and_a_rare_class_goes(jhmdb, tmp_path):
    found, plan = sizes(FRONT_TO_SIDE, jhmdb)
    # The side clips of the first source of each class are out, and clap has only two others.
    assert found == {"front|side": (10, 7)}
    (fit,), infos = plan.fits, plan.data.infos
    seen = {infos[index].subject for index in fit.train + fit.target}
    assert seen.isdisjoint(infos[index].subject for index in fit.test)
    with pytest.raises(InputError, match=r"no clips to test for back\|front"):
        sizes("jhmdb-cross-view", jhmdb)

    (folder,) = write_task(FRONT_TO_SIDE, jhmdb, out=tmp_path / "task")
    rows = csv.DictReader((folder / "test.csv").read_text().splitlines())
    (tmp_path / "p.csv").write_text("id,label\n" + "".join(f"{r['id']},wave\n" for r in rows))
    result = score(tmp_path / "p.csv", FRONT_TO_SIDE, jhmdb, method="waves")
    assert (result.mean_accuracy(), result.untrained_classes()) == (50, [])


def test_a_class_that_a_cell_cannot_learn_is_named(jhmdb):
    protocol = Protocol(name="p", dataset="jhmdb", cells=["back|front"], unseen_subjects=True)
    assert evaluate(protocol, jhmdb, methods="clip-length")[0].untrained_classes() == ["clap"]


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ('cells = "pairwise"\nsplits = "Split1"', "`cells` can have only one"),
        ('cells = "front|side"\nsplits = ["split4"]', "unknown split 'split4'"),
        ('cells = "front|side"\nsplits = ["split1", "split1"]', "twice"),
        ('cells = "front|side"\nsplit = "split1"\nunseen_subjects = true', "only one of"),
        ('cells = "front|side"\nsplit = "split1"\nfewest_clips = [1, 1]', "cannot go with split"),
        ('cells = "front|front"\nfewest_clips = [1, 1]', "would test on training clips"),
    ],
)
def test_a_protocol_that_cannot_be_meant_is_refused(jhmdb, tmp_path, refused, fields, fault):
    (tmp_path / "p.toml").write_text(f'dataset = "jhmdb"\n{fields}')
    assert fault in refused("task", "--protocol", tmp_path / "p.toml", "--data", jhmdb)


def test_the_real_copy_has_the_published_counts(real_data):
    root = real_data / "jhmdb"
    clips = JHMDB(root)
    tags = Counter(value for i in range(len(clips)) for value in clips.tags(i).values())
    assert [tags[body] for body in ("full", "upper", "lower", "head")] == [524, 379, 18, 7]
    assert [tags[name] for name in ("moving", "front", "back", "right")] == [471, 401, 236, 175]
    assert list(sizes("jhmdb-splits", root)[0].values()) == [(660, 268), (658, 270), (663, 265)]
    _, plan = sizes("jhmdb-cross-view", root)
    classes = [len({plan.data.infos[i].label for i in fit.test}) for fit in plan.fits]
    assert (len(classes), min(classes), max(classes)) == (6, 11, 14)
    _, plan = sizes("jhmdb-folds", root, "development")
    assert (len(plan.data.infos), len(plan.fits)) == (364, 5)
