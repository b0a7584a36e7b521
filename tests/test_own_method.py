import itertools
import sys

import numpy as np
import pytest
import torch

from rnktm_bench import InputError, check_method, evaluate, load_results
from rnktm_bench.evaluation import conformance
from rnktm_bench.loaders import Uniform

SOURCE = """
class Lengths:
    def fit(self, training):
        self.known = {clip.seconds: label for clip, label in zip(training.clips, training.labels)}

    def predict(self, clips):
        return [self.known[min(self.known, key=lambda s: abs(s - c.seconds))] for c in clips]
"""
exec(SOURCE, names := {"__name__": __name__})
Lengths = names["Lengths"]


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "code").mkdir()
    (tmp_path / "code/lab_method.py").write_text(SOURCE)
    yield tmp_path / "code/lab_method.py"
    sys.modules.pop("lab_method", None)


def test_a_method_is_found_by_file_module_or_entry_point(module, tiny_ixmas, cli, refused):
    run = ["evaluate", "--protocol", "ixmas-pairwise", "--data", tiny_ixmas, "--methods"]
    assert "No module named 'lab_method'" in refused(*run, "lab_method:Lengths")
    assert cli(*run, f"{module}:Lengths")[0] == 0
    assert "no attribute 'Other'" in refused(*run, "lab_method:Other")
    assert "both called 'Lengths'" in refused(*run, f"lab_method:Lengths,{module}:Lengths")
    (info := module.parent / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[rnktm_bench.methods]\nlab = lab_method:Lengths\n")
    assert "Installed: lab_method:Lengths" in cli("list", "methods")[1]
    assert cli(*run, "LAB", "--seed", 3, "--actors", "alba,amel")[0] == 0
    commands = {result.method: " ".join(result.command[3:]) for result in load_results("results")}
    assert commands == {
        "Lengths": "--data DATA --methods lab_method.py:Lengths",
        "lab": "--data DATA --actors alba,amel --methods lab --seed 3",
    }


def test_an_error_in_a_method_is_placed_in_its_file(module, tiny_ixmas):
    module.write_text(SOURCE.replace("clip.seconds:", "clip.name:"))
    (result,) = evaluate("ixmas-pairwise", tiny_ixmas, methods=f"{module}:Lengths")
    assert result.reason.startswith("lab_method.py, line 4: AttributeError")


def test_each_fit_has_a_new_instance_and_seeded_generators(tiny_ixmas, tmp_path):
    class Random:
        needs, shift = ("video",), 0

        def __init__(self, context):
            self.fits, self.features = 0, torch.nn.Linear(1, 1)

        def fit(self, training):
            self.fits += 1
            assert training.clips[0].frames(Uniform(3)).shape == (3, 64, 48, 3)
            return {"fits": np.int64(self.fits)}

        def predict(self, clips):
            return (torch.randint(2, [len(clips)]) + self.shift) % 2 + 3

    def run(**options):
        return evaluate("ixmas-pairwise", tiny_ixmas, methods=Random, out=tmp_path, **options)[0]

    first = run()
    assert {cell.chosen[0]["fits"] for cell in first.cells.values()} == {1}
    assert run().cells == first.cells != run(seed=1).cells
    Random.shift = 1  # as when its weights on disk have changed
    assert run().mean_accuracy() == 100 - first.mean_accuracy()


def test_a_method_cannot_pass_for_a_built_in_one(tiny_ixmas):
    with pytest.raises(InputError, match="'DT' is the name of a built-in"):
        evaluate("ixmas-pairwise", tiny_ixmas, methods=type("DT", (Lengths,), {}))
    with pytest.raises(InputError, match="not a class, nor an instance"):
        evaluate("ixmas-pairwise", tiny_ixmas, methods=[len])


class ScikitStyle(Lengths):
    def fit(self, clips, labels): ...


class Demanding(Lengths):
    def __init__(self, depth): ...


class Wishful(Lengths):
    needs = ("labels",)


class Scores(Lengths):
    def predict(self, clips):
        return np.eye(7)[super().predict(clips)]


class Argmax(Lengths):
    def predict(self, clips):
        return np.searchsorted([0, 2, 5], super().predict(clips))


class Constant(Lengths):
    def predict(self, clips):
        return [2] * len(clips)


class Transductive(Lengths):
    def predict(self, clips):
        return super().predict(clips) if len(clips) > 1 else [0]


class Fragile(Lengths):
    def predict(self, clips):
        return [x for x, c in zip(super().predict(clips), clips, strict=True) if c.seconds > 0.5]


class Remembering(Lengths):
    memory = {}

    def fit(self, training):
        super().fit(training)
        self.memory |= self.known
        self.known = self.memory


class Peeking(Lengths):
    def fit(self, training):
        training.clips[0].frames()
        super().fit(training)


@pytest.fixture(scope="module")
def filmed_once(tmp_path_factory):
    examples = conformance.film_examples(conformance._ACTIONS, tmp_path_factory.mktemp("clips"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(conformance, "film_examples", lambda *_: examples)
        yield


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        (object, "it has no fit"),
        (ScikitStyle, "fit must be callable as fit(self, training)"),
        (Demanding, "requires depth; add --set Demanding.depth="),
        (Wishful, "needs has 'labels'"),
        (Scores, "or scores (9, 3), not the shape (9, 7)"),
        (Argmax, "labels may have gaps"),
        (Constant, "only 3 of its 9"),
        (Transductive, "depends on the other test clips"),
        (Fragile, "copes with still, short"),
        (Remembering, "other predictions after another fit"),
        (Peeking, 'declare needs = ("video",)'),
    ],
)
def test_the_check_says_what_a_method_gets_wrong(filmed_once, kind, fault):
    findings = check_method(kind)
    assert fault in str(next(itertools.dropwhile(lambda finding: not finding.fault, findings)))


@pytest.mark.parametrize("method", [Lengths, "motion-lift", "dvv"])
def test_a_sound_method_passes_every_rule(filmed_once, method):
    assert [finding.fault for finding in check_method(method)] == [""] * 8


def test_the_check_command_fails_with_its_method(filmed_once, cli):
    status, output, _ = cli("check", f"{__name__}:Constant")
    assert (status, output.count("FAILED")) == (1, 1)
