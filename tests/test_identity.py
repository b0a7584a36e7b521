"""A row's identity is its code, settings and weights, and nothing else."""

import csv
import subprocess
import sys
from functools import cache, lru_cache
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from sklearn.tree import DecisionTreeClassifier

from rnktm_bench import Protocol, evaluate, load_results, table
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.own.code import OwnCode
from rnktm_bench.methods.own.held import bytes_held

ONE_CELL = Protocol(name="one", dataset="ixmas", cells=["0|1"])
METHOD = '''
"""A method."""
import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from lab_helper import scale

HERE = Path(__file__).parent
RATE = 2
{module}

def unused():
    return 1

class Mine:
    needs = ("video",)

    def __init__(self, context):
        self.seed, self.started, self.head = context.seed, time.time(), torch.nn.Linear(2, 2)
        {init}

    def fit(self, training):
        self.label = training.labels[scale(RATE)]  # any
        training.clips[0].frames()
        {fit}

    def predict(self, clips):
        return [self.label] * len(clips)
'''


@pytest.fixture
def lab(tmp_path, tiny_ixmas, monkeypatch):
    """A folder with a method, whose `run` imports it afresh as a new command would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("lab_helper.py").write_text("def scale(x):\n    return x - 1\n")

    def forget():
        for name in ("lab_method", "lab_helper"):
            sys.modules.pop(name, None)

    def write(module="", init="", fit=""):
        Path("lab_method.py").write_text(METHOD.format(module=module, init=init, fit=fit))

    def run(seed, afresh=True, **options):
        if afresh:
            forget()
        options |= {"methods": "lab_method.py:Mine", "seed": seed, "out": "results"}
        results = evaluate(ONE_CELL, tiny_ixmas, **options)
        assert [result.reason for result in results] == [""] * len(results)
        return results[0]

    write()
    yield SimpleNamespace(write=write, run=run)
    forget()


def seeds_by_row():
    rows = csv.DictReader(table(load_results("results"), "csv", by="summary").splitlines())
    return sorted(int(row["seeds"]) for row in rows)


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def save_checkpoints(value):
    weights = np.full(3, value, np.float32)
    np.save("w.npy", weights)
    torch.save(torch.from_numpy(weights), "w.pt")
    Path("hub").mkdir(exist_ok=True)
    save_file({"w": weights}, "hub/w.safetensors")


@pytest.mark.parametrize(
    "parts",
    [
        {"module": "W = np.load('w' + os.extsep + 'npy')", "fit": "W.sum()"},
        {"init": "self.w = load_file(HERE.joinpath(*'hub w.safetensors'.split()))"},
        {"fit": "torch.load(next(HERE.glob('*.pt')))"},
        {"fit": "load_file(HERE / 'hub' / 'w.safetensors')"},
        {"fit": "load_file(os.environ['LAB_WEIGHTS'])"},
        {"module": "@cache\ndef net(): return np.load(min(HERE.glob('*.npy')))", "fit": "net()"},
    ],
)
def test_an_overwritten_checkpoint_makes_another_row(lab, parts, monkeypatch):
    monkeypatch.setenv("LAB_WEIGHTS", "hub/w.safetensors")
    lab.write(**parts)
    save_checkpoints(1)
    lab.run(0, seeds=2)
    lab.run(2)
    assert seeds_by_row() == [3]
    save_checkpoints(2)
    lab.run(3)
    assert seeds_by_row() == [1, 3]


@pytest.mark.parametrize(
    "parts",
    [
        {"fit": "torch.save(self.head.weight, 'best.pt'); torch.load('best.pt')"},
        {"fit": "with open('train.log', 'a+') as log: print(self.seed, file=log)"},
        {"module": "NET = None", "fit": "global NET; NET = np.ones(3)"},
        {"module": "SEEN = {}", "fit": "SEEN[id(training)] = np.random.rand(3)"},
    ],
)
def test_what_a_method_makes_as_it_runs_is_not_its_identity(lab, parts):
    lab.write(**parts)
    lab.run(0, seeds=2)
    lab.run(2, afresh=False, workers=1)
    lab.run(3)
    assert seeds_by_row() == [4]


def test_only_the_code_that_it_runs_counts(lab):
    lab.run(0)
    Path("plot.py").write_text("print('unrelated')")
    edit("lab_method.py", "return 1", "return 2")
    edit("lab_method.py", "# any", "# any of them")
    edit("lab_method.py", "import time", "import json, time")
    edit("lab_helper.py", "def scale(x):", 'def other(): ...\ndef scale(x):\n    """Less one."""')
    lab.run(1)
    assert seeds_by_row() == [2]
    for seed, change in enumerate(
        [("lab_helper.py", "- 1", "- 2"), ("lab_method.py", "= 2", "= 3")]
    ):
        edit(*change)
        lab.run(2 + seed)
    assert seeds_by_row() == [1, 1, 2]


def test_the_code_that_was_imported_counts_and_not_a_later_edit(lab):
    lab.run(0)
    edit("lab_helper.py", "- 1", "- 2")
    stale, fresh = lab.run(1, afresh=False), lab.run(2)
    assert stale.code != fresh.code


def test_a_script_is_the_same_method_with_any_seed_and_in_any_folder(lab, tiny_ixmas):
    lab.run(0)
    Path("moved").mkdir()
    Path("moved/lab_helper.py").write_text(Path("lab_helper.py").read_text())
    ending = f"""
from rnktm_bench import Protocol, evaluate
one = Protocol(name="one", dataset="ixmas", cells=["0|1"])
clips = evaluate(one, {str(tiny_ixmas)!r}, methods=Mine, seed=1, out="results")
"""
    Path("moved/script.py").write_text(Path("lab_method.py").read_text() + ending)
    subprocess.run([sys.executable, "moved/script.py"], check=True)
    assert seeds_by_row() == [2]


def test_classes_from_one_factory_or_a_notebook_differ_by_their_values(tiny_ixmas):
    cell = """
def make(index):
    class Nth:
        def fit(self, training): self.label = training.labels[index]
        def predict(self, clips): return [self.label] * len(clips)
    return Nth
"""

    def code(text, index):
        exec(text, names := {"__name__": "notebook"})
        return evaluate(ONE_CELL, tiny_ixmas, methods=names["make"](index))[0].code

    edited = cell.replace("[index]", "[-index]")
    assert code(cell, 1) == code(cell, 1)
    assert len({code(cell, 1), code(cell, 2), code(edited, 1)}) == 3


def test_a_stopped_run_is_not_resumed_with_another_checkpoint(lab, tiny_ixmas):
    stop = "if len(FITS) == 1 and Path('stop').is_symlink(): raise KeyboardInterrupt"
    load = "self.label = 3 + int(np.load(min(HERE.glob('*.npy')))[0])"
    lab.write(
        module="FITS = []",
        fit=f"{stop}\n        FITS.append({load.split(' = ')[1]})\n        {load}",
    )
    options = {"methods": "lab_method.py:Mine", "out": "results"}
    save_checkpoints(0)
    Path("stop").symlink_to("nothing")
    with pytest.raises(KeyboardInterrupt):
        evaluate("ixmas-pairwise", tiny_ixmas, **options)
    assert len(list(Path("results").glob(".unfinished-*/*.json"))) == 1
    Path("stop").unlink()
    save_checkpoints(1)
    del sys.modules["lab_method"]
    (result,) = evaluate("ixmas-pairwise", tiny_ixmas, **options)
    assert {label for cell in result.cells.values() for label in cell.predictions} == {4}


BACKBONE = torch.nn.Linear(1000, 100, bias=False)


@lru_cache(1)
def lazy_backbone():
    return np.zeros(5000, np.float32)


@cache
def described(clip):
    return np.zeros(10**6)


class Holder:
    def predict(self, clips):
        return BACKBONE, lazy_backbone(), list(map(described, clips))


def test_the_size_has_a_backbone_wherever_it_is_held_and_no_clips_features():
    method, own = Holder(), OwnCode(Holder)
    method.predict([Clip(None)])
    assert bytes_held(method, own) == 400_000 + 20_000
    method.tree = DecisionTreeClassifier().fit(np.eye(50).repeat(2, 0), np.arange(100) // 2)
    assert bytes_held(method, own) > 420_000 + 99 * 50 * 8  # a count of each class at each node
    method.net = cv2.dnn.Net()
    assert bytes_held(method, own) is None


def test_the_cost_table_says_when_a_size_is_not_measured(lab):
    lab.write(module="import cv2\nNET = cv2.dnn.Net()", fit="NET.empty()")
    assert "not measured" in table([lab.run(0, cost=True)], by="cost")
