"""Settings for any method: checked, used, recorded and shown."""

import json
import sys
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from fabricate import write_examples, write_takes
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from rnktm_bench import (
    Corpus,
    InputError,
    KCCASettings,
    Protocol,
    evaluate,
    fit,
    load_results,
    predict,
    table,
)
from rnktm_bench.methods.lookup import find_methods
from rnktm_bench.methods.registry import METHODS
from rnktm_bench.methods.settings import parse_settings
from rnktm_bench.recognition.recogniser import Recogniser

ONE_CELL = Protocol(name="one", dataset="ixmas", cells=["0|1"])


class Mine:
    """It reports what it was made with, and always gives the label `answer`."""

    def __init__(self, answer=3, rate=0.5, flip=False, note="", sizes=(1, 2), anything=None):
        self.answer, self.rate, self.flip, self.note = answer, rate, flip, note
        self.sizes, self.anything, self.fits = sizes, anything, 0

    def fit(self, training):
        self.fits += 1
        return {"fits": self.fits, "note": str(self.note)}

    def predict(self, clips):
        return [self.answer] * len(clips)


@dataclass
class Annotated:
    depth: int
    norm: Literal["l1", "l2"] | None = "l2"
    checkpoint: Path = Path("a.pt")

    fit = Mine.fit
    predict = Mine.predict


def chosen(method, *assignments):
    (choice,) = find_methods(method, parse_settings(assignments))
    return choice


def labels(result):
    return {label for cell in result.cells.values() for label in cell.predictions}


def test_a_setting_of_ours_is_used_recorded_shown_and_reproduced(tiny_ixmas, tmp_path, cli):
    command = ["evaluate", "--protocol", "ixmas-pairwise", "--data", tiny_ixmas, "--methods", "dt"]
    assert cli(*command, "--out", tmp_path, "--set", "dt.c_grid=1,10,100")[0] == 0
    assert cli(*command, "--out", tmp_path, "--set", "DT.C-grid = 0.25")[0] == 0
    usual, tuned = sorted(load_results(tmp_path), key=lambda result: result.name)
    assert (usual.name, usual.command[-1]) == ("dt", "dt")
    assert (tuned.changed_settings, tuned.method_settings["c_grid"]) == ({"c_grid": [0.25]}, [0.25])
    assert {cell.chosen[0]["c"] for cell in tuned.cells.values()} == {0.25}
    rows = [line.split(",")[0] for line in table([usual, tuned], "csv").splitlines()[1:]]
    assert rows == ["dt (incomplete)", "dt (c_grid=0.25) (incomplete)"]
    again = [tiny_ixmas if word == "DATA" else word for word in tuned.command]
    assert "kept from an earlier run" in cli(*again, "--out", tmp_path)[1]
    assert "61.7" not in table([tuned], by="summary", paper=True)  # the paper's, for plain dt


@pytest.mark.parametrize(
    "wanted",
    [
        {"methods": Mine, "settings": {"Mine.answer": 4}},
        {"methods": [Mine], "settings": {"mine": {"answer": "4", "rate": 0.5}}},
        {"methods": partial(Mine, answer=np.int64(4))},
        {"methods": partial(Mine, 4)},
        {"methods": partial(Mine, answer=9), "settings": {"Mine.answer": 4}},
        {"methods": Mine(answer=4)},
    ],
)
def test_every_way_to_set_your_own_gives_one_row(tiny_ixmas, wanted):
    (result,) = evaluate("ixmas-pairwise", tiny_ixmas, **wanted)
    assert (result.name, labels(result)) == ("Mine (answer=4)", {4})
    assert {cell.chosen[0]["fits"] for cell in result.cells.values()} == {1}
    assert result.command[-2:] == ("--set", "Mine.answer=4")
    (other,) = evaluate("ixmas-pairwise", tiny_ixmas, methods=partial(Mine, answer=4), seed=1)
    assert table([result, other], by="pairs").count("Mine") == 1


def test_a_sweep_has_a_row_and_a_record_for_each_value(tiny_ixmas, tmp_path):
    sweep = [partial(Mine, answer=answer) for answer in (99, 98, 3, 4)]
    evaluate(ONE_CELL, tiny_ixmas, methods=sweep, out=tmp_path)
    text = table(load_results(tmp_path), by="comparisons", against="Mine (answer=4)")
    assert "minus that of Mine (answer=4)" in text
    assert "Mine (answer=99) (failed)" in text
    assert "Mine (answer=98) (failed)" in text


def test_an_instance_that_no_command_would_make_has_none(tiny_ixmas):
    class Renaming(Mine):
        def __init__(self, label=3):
            super().__init__(label)

    altered, trained = Mine(), Mine()
    altered.fits, trained.weights = 7, np.ones(3)
    methods = [altered, trained, Renaming(4), partial(Mine, anything=SVC(C=2))]
    results = evaluate(ONE_CELL, tiny_ixmas, methods=methods)
    names = ["Mine (fits=7)", "Mine", "Renaming (answer=4)", "Mine (anything=SVC(C=2))"]
    assert [(result.name, result.command) for result in results] == [(name, ()) for name in names]
    assert (altered.fits, results[0].cells["0|1"].chosen[0]["fits"]) == (7, 8)
    (locked,) = evaluate(ONE_CELL, tiny_ixmas, methods=Mine(anything=threading.Lock()))
    assert "each fit needs a copy" in locked.reason


def test_a_path_reaches_the_method_and_not_the_record(tiny_ixmas, tmp_path):
    class Quiet(Mine):
        def fit(self, training):
            assert Path(self.note).read_text() == "weights"

    (tmp_path / "best.pt").write_text("weights")
    (result,) = evaluate(ONE_CELL, tiny_ixmas, methods=partial(Quiet, note=tmp_path / "best.pt"))
    assert (result.name, bool(result.weights)) == ("Quiet (note=best.pt)", True)
    assert str(tmp_path) not in result.model_dump_json()
    (tmp_path / "copy.pt").write_text("weights")
    (tmp_path / "best.pt").write_text("others")
    (again,) = evaluate(ONE_CELL, tiny_ixmas, methods=partial(Quiet, note=tmp_path / "copy.pt"))
    assert again.weights == result.weights  # which owe nothing to the run before


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        (Mine, "answer=0.5", 0.5),
        (Mine, "rate=2", 2.0),
        (Mine, "rate=1e-3", 0.001),
        (Mine, "flip=TRUE", True),
        (Mine, "flip=no", False),
        (Mine, "note=007", "007"),
        (Mine, "note=none", "none"),
        (Mine, "note=a=b, c", "a=b, c"),
        (Mine, "sizes=8", (8,)),
        (Mine, "sizes=8, 16", (8, 16)),
        (Mine, "sizes=[rgb,flow]", ("rgb", "flow")),
        (Mine, "anything=3", 3),
        (Mine, "anything=rbf", "rbf"),
        (Annotated, "norm=L1", "l1"),
        (Annotated, "norm=None", None),
        (Annotated, "checkpoint=b.pt", Path("b.pt")),
    ],
)
def test_text_takes_the_type_of_the_annotation_or_of_the_default(kind, typed, value):
    (found,) = chosen(kind, f"{kind.__name__}.{typed}").values.values()
    assert (found, type(found)) == (value, type(value))


PLAIN = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
PLAIN |= st.text().filter(lambda text: not text.startswith("/"))


@given(PLAIN | st.lists(PLAIN, max_size=3))
def test_a_recorded_command_gives_the_same_value(value):
    (choice,) = find_methods(partial(Mine, anything=value))
    again = chosen(Mine, *choice.set_arguments()[1::2]).values.get("anything")
    assert json.dumps(again) == json.dumps(value)


@pytest.mark.parametrize(
    ("methods", "assignments", "message"),
    [
        ("dt", "dt.c=1", "dt has no setting 'c'; it has c_grid"),
        ("dt", "dt.c_grid=1,x", "dt.c_grid: Input should be a valid number"),
        ("dt", "dt.c_grid=0", "greater than 0"),
        ("dt", "dt.c_grid=inf", "finite number"),
        ("dt", "dt.c_grid", "needs = and a value"),
        ("dt", "c_grid=1", "expected NAME.key, where NAME is dt"),
        ("dt,nktm", "r-nktm.c_grid=1", "where NAME is dt or nktm"),
        ("dt", "dt.c_grid=1 DT.C_GRID=2", "set twice"),
        ("clip-length", "clip-length.c_grid=1", "it has none"),
        ("kcca", "kcca.d=999", "d cannot exceed p"),
        ("kpca", "kpca.fraction=1", "kpca.fraction cannot be changed"),
        (f"{__name__}:Mine", "Mine.answer=many", "Mine.answer: Input should be a valid"),
        (f"{__name__}:Mine", "Mine.depth=1", "it has answer, rate"),
        (f"{__name__}:Annotated", "Annotated.depth=1.5", "Annotated.depth: Input should be"),
    ],
)
def test_a_slip_stops_the_run_before_it_begins(methods, assignments, message, refused, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    options = [word for each in assignments.split() for word in ("--set", each)]
    command = ["evaluate", "--protocol", "ixmas-pairwise", "--data", "nowhere"]
    assert message in refused(*command, "--methods", methods, *options)


def test_an_annotation_may_name_what_only_a_type_checker_knows(tiny_ixmas):
    class Hinted(Mine):
        def __init__(self, answer: Label = 3):  # noqa: F821
            super().__init__(answer)

        def predict(self, clips: list[Clip]):  # noqa: F821
            return super().predict(clips)

    (result,) = evaluate(ONE_CELL, tiny_ixmas, methods=Hinted, settings={"Hinted.answer": "4"})
    assert labels(result) == {4}


def test_a_partial_is_checked_and_an_instance_takes_no_more():
    with pytest.raises(InputError, match="no setting 'answr'"):
        find_methods(partial(Mine, answr=1))
    with pytest.raises(InputError, match="is an instance"):
        find_methods(Mine(), {"Mine.answer": 1})


def test_kcca_settings_reach_their_three_methods_under_those_of_set():
    shared = KCCASettings(p=64, fraction=0.5)
    choices = find_methods(["dt", "kpca", "kcca"], {"kcca.p": 32}, shared)
    assert [choice.changed for choice in choices] == [{}, {"p": 64}, {"p": 32, "fraction": 0.5}]


def test_the_list_has_the_settings_of_every_method_and_network(cli):
    rows = {line[:28].strip(): line[28:] for line in cli("list", "settings")[1].splitlines()}
    assert rows.keys() > METHODS.keys()
    assert "epochs=12" in rows["train --model nktm"]
    for name in METHODS.keys() - {"clip-length"}:  # typed back, they are the defaults
        assert chosen(name, *(f"{name}.{each}" for each in rows[name].split())).changed == {}


def test_a_fit_keeps_its_settings(tmp_path):
    examples, join = write_examples(tmp_path / "examples"), "motion-lift+r-nktm"
    fit(examples, tmp_path / "m", method=join, settings={f"{join}.weight": 2})
    fit(examples, tmp_path / "m")
    stored = Recogniser.load(tmp_path / "m")
    np.testing.assert_allclose(np.square(stored.descriptors).sum(1), 1 + 2**2, rtol=1e-3)
    first = predict(tmp_path / "m", examples)[0]
    assert first.scores in [pytest.approx(stored.scores(row)) for row in stored.descriptors]
    with pytest.raises(InputError, match="c_grid is for an SVM"):
        fit(examples, tmp_path / "n", settings={"motion-lift.c_grid": 1})


def test_generate_and_train_take_a_network_s_settings(tmp_path, cli, refused):
    write_takes(tmp_path / "takes", ["kick", "walk", "wave"])
    corpus, model = tmp_path / "corpus", tmp_path / "model"
    generate = ["generate", "--for", "nktm", "--mocap", tmp_path / "takes", "--out", corpus]
    assert "nktm.words is set twice" in refused(*generate, "--words", 9, "--set", "nktm.words=8")
    assert cli(*generate, "--set", "nktm.words=8", "--all-tracks", "--workers", 1)[0] == 0
    settings = Corpus(corpus).manifest.settings
    assert (settings.words, settings.bodies, settings.stored_tracks) == (8, "cylinders", None)
    train = ["train", "--corpus", corpus, "--model", "nktm", "--out", model, "--epochs", 1]
    assert cli(*train, "--all-sequences", "--set", "nktm.batch=16")[0] == 0
    training = json.loads((model / "model.json").read_text())["training"]
    assert (training["batch"], training["epochs"], training["learning_rate"]) == (16, 1, 0.002)
