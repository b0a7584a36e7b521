import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from fabricate import STILL_CLIP, counting, write_video
from sklearn.svm import LinearSVC

from rnktm_bench import InputError, Protocol, evaluate, load_results
from rnktm_bench.evaluation import runner
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.loaders import IXMAS
from rnktm_bench.methods.base import Method, Training
from rnktm_bench.methods.baselines import clip_length
from rnktm_bench.methods.own.held import bytes_held
from rnktm_bench.methods.registry import METHODS, MethodEntry
from rnktm_bench.methods.svm import fit_svm
from rnktm_bench.tracking.profile import VideoProfile


@pytest.fixture
def register(monkeypatch):
    """Add a method as one of ours is added: a class, and one line in the registry."""

    def add(kind, needs=()):
        monkeypatch.setattr(clip_length, name := kind.__name__, kind, raising=False)
        entry = MethodEntry(name.lower(), f"baselines.clip_length:{name}", "A test", needs=needs)
        monkeypatch.setitem(METHODS, entry.name, entry)
        return kind

    return add


@pytest.fixture
def who(tiny_ixmas):
    """What the runner hides: which clip of the dataset a method has been given."""
    catalog = IXMAS(tiny_ixmas).catalog
    infos = {catalog.footage(i).path: info for i, info in enumerate(catalog.clips)}
    return lambda clips: [infos[clip._video.footage.path] for clip in clips]


class Guess(Method):
    def fit(self, training):
        self.labels = np.unique(training.labels)
        return {}

    def predict(self, clips):
        return np.random.default_rng(self.seed).choice(self.labels, len(clips))


def test_every_prediction_is_saved_and_a_clip_without_tracks_counts(tiny_ixmas, tmp_path, cli):
    arguments = [
        "evaluate",
        "--protocol",
        "ixmas-pairwise",
        "--data",
        tiny_ixmas,
        "--out",
        tmp_path,
    ]
    status, output, errors = cli(*arguments)
    assert status == 0
    assert "1610 clips are missing" in errors
    assert "r-nktm (incomplete)" in output
    results = load_results(tmp_path)
    assert [result.method for result in results] == ["dt", "r-nktm"]
    for result in results:
        assert result.clips_without_tracks == ("amel1_05_cam2",)
        assert result.features["tracks"]["name"] == "recognition-2"
        assert [len(cell.predictions) for cell in result.cells.values()] == [8] * 20
        assert result.accuracies()["0|1"] == 100
        assert result.accuracies()["0|2"] in (87.5, 100)


@pytest.mark.parametrize("needs", [(), ("target view", "boxes")])
@pytest.mark.parametrize("protocol", ["ixmas-pairwise", "ixmas-pairwise-unseen-actors"])
def test_a_method_sees_only_what_the_protocol_allows_and_it_declares(
    tiny_ixmas, register, who, protocol, needs
):
    fits = []

    class Spy(Method):
        def __init__(self, context):
            super().__init__(context)
            assert context.mocap is None

        def fit(self, training):
            self.trained, self.target = who(training.clips), who(training.target_clips)
            assert list(training.labels) == [info.label for info in self.trained]
            assert (len(training.boxes), len(training.poses)) == (
                len(self.trained) if needs else 0,
                0,
            )
            return {}

        def predict(self, clips):
            public = "boxes feature fps frames keypoints parts seconds skeleton tracks window"
            assert [name for name in dir(clips[0]) if name[0] != "_"] == public.split()
            assert clips[0].parts == {"frames", "tracks"}
            fits.append((self.trained, self.target, who(clips)))
            return [info.label if info.view else 0 for info in who(clips)]

    register(Spy, needs)
    (result,) = evaluate(protocol, tiny_ixmas, methods=["spy"], mocap=builtin_source(1, 1))
    assert result.accuracies() == {cell: 0 if cell[-1] == "0" else 100 for cell in result.cells}
    unseen = protocol.endswith("unseen-actors")
    assert len(fits) == (20 if needs else 5) * (2 if unseen else 1)
    for trained, target, tested in fits:
        (source,) = {info.view for info in trained}
        views = {info.view for info in tested}
        assert source not in views
        assert len(views) == (1 if needs else 4)
        assert {info.view for info in target} == (views if needs else set())
        seen = {info.subject for info in trained + target}
        assert seen.isdisjoint(info.subject for info in tested) == unseen
    for part in (1, 2) if needs else (2,):
        assert any(fit[part] != sorted(fit[part], key=lambda info: info.id) for fit in fits)


def test_mirror_images_are_trained_on_but_never_those_of_a_test_clip(tiny_ixmas, register, who):
    @register
    class Spy(Guess):
        def fit(self, training):
            self.trained = who(training.clips)
            assert self.trained[::2] == self.trained[1::2]
            original, mirrored = (clip._video.footage.read([3]) for clip in training.clips[:2])
            assert (original != mirrored).any()
            assert (original == mirrored[:, :, ::-1]).all()
            return super().fit(training)

        def predict(self, clips):
            assert not set(who(clips)) & set(self.trained)
            return super().predict(clips)

    loo = Protocol(name="loo", dataset="ixmas", cells=["0|0"], subjects_per_fold=1, mirror=True)
    (result,) = evaluate(loo, tiny_ixmas, methods="spy")
    assert (result.reason, len(result.cells["0|0"].chosen)) == ("", 4)


def test_a_failure_or_a_skip_is_recorded_and_the_others_still_run(
    home, tiny_ixmas, tmp_path, register, cli
):
    @register
    class Broken(Guess):
        def predict(self, clips):
            return [99] * len(clips)

    command = ["evaluate", "--protocol", "ixmas-pairwise", "--data", tiny_ixmas, "--out", tmp_path]
    status, output, errors = cli(*command, "--methods", "broken,aog,ncte,clip-length")
    assert status == 1
    assert "broken failed: predict must give one of the labels" in errors
    assert "aog (skipped): it trains on skeletons, and this copy of IXMAS has none" in output
    assert "ncte (skipped): it searches motion capture; give --mocap" in output
    stored = {result.method: result for result in load_results(tmp_path)}
    assert stored["clip-length"].mean_accuracy() == 50
    with pytest.raises(InputError, match="broken has no score"):
        stored["broken"].mean_accuracy()

    Broken.predict = Guess.predict
    assert cli(*command, "--methods", "broken,aog")[0] == 0
    assert [r.status for r in load_results(tmp_path) if r.method == "broken"] == ["finished"]
    assert cli(*command, "--methods", "aog")[0] == 1


def test_a_run_resumes_fit_by_fit_and_only_if_nothing_has_changed(
    tiny_ixmas, tmp_path, register, monkeypatch
):
    fits = []

    @register
    class Counted(Guess):
        def fit(self, training):
            fits.append(self.seed)
            if len(fits) == 3:
                raise KeyboardInterrupt
            return super().fit(training)

    def run(data=tiny_ixmas, **options):
        before = len(fits)
        results = evaluate("ixmas-pairwise", data, methods="counted", out=tmp_path / "r", **options)
        return results, len(fits) - before

    with pytest.raises(KeyboardInterrupt):
        run()
    (resumed,), count = run()
    assert count == 3
    assert resumed.cells == evaluate("ixmas-pairwise", tiny_ixmas, methods="counted")[0].cells
    assert run() == ([resumed], 0)
    (path,) = (tmp_path / "r").iterdir()
    path.write_text("{")
    assert run()[1] == 5
    assert len(load_results(tmp_path / "r")) == 1

    assert run(seeds=2)[1] == 5
    assert run(actors=["alba", "amel"])[1] == 5
    other = shutil.copytree(tiny_ixmas, tmp_path / "other")
    write_video(next((other / "alba").iterdir()), counting(range(20), 64, 48))
    assert run(other)[1] == 5
    Counted.facts = {"depth": 2}
    assert run()[1] == 5
    monkeypatch.setattr(runner, "code_fingerprint", lambda: "edited")
    assert run()[1] == 5


def test_features_are_extracted_once_and_again_only_to_be_timed(
    home, tiny_ixmas, tmp_path, monkeypatch, cli
):
    tracked, track = [], VideoProfile.tracks
    monkeypatch.setattr(VideoProfile, "tracks", lambda *a: tracked.append(a) or track(*a))
    options = {"methods": ["dt", "r-nktm"], "actors": ["alba", "chiara"], "workers": 1}
    plain = evaluate("ixmas-pairwise", tiny_ixmas, **options, out=tmp_path / "r")
    assert len(tracked) == 20
    dt, r_nktm = evaluate("ixmas-pairwise", tiny_ixmas, **options, out=tmp_path / "r", cost=True)
    assert len(tracked) == 20 + 2 + 4
    assert (dt.cells, dt.cost.added_clips, dt.cost.tested_clips) == (plain[0].cells, 2, 4)
    weights = 2001 * 2000 + 2001 * 1000 + 1001 * 500
    assert r_nktm.cost.model_bytes - dt.cost.model_bytes == pytest.approx(4 * weights, rel=0.05)
    assert len(load_results(tmp_path / "r")) == 2
    assert "add a class of 2 clips and to test 4" in cli("table", tmp_path / "r", "--by", "cost")[1]
    assert not list(home.glob("cache/cost-*"))


def test_an_array_that_is_held_twice_counts_once():
    shared = np.zeros(10)
    assert bytes_held(SimpleNamespace(a=[shared, {"b": shared}], c=np.zeros(3, "i1"))) == 83


def test_the_svm_equals_one_solved_in_the_full_space():
    rng = np.random.default_rng(0)
    labels = np.arange(260) % 4
    descriptors = (rng.normal(size=(260, 300)) + 2 * np.eye(300)[labels]) / 17
    svm = fit_svm(descriptors[:60], Training((), labels[:60], np.arange(60) // 20), 0, [1, 10])
    direct = LinearSVC(C=svm.C, dual=True, random_state=0).fit(descriptors[:60], labels[:60])
    assert svm.predict(descriptors[60:]).tolist() == direct.predict(descriptors[60:]).tolist()


def test_missing_data_says_where_to_get_it_and_where_to_put_it(home, refused):
    line = refused("evaluate", "--protocol", "ixmas-pairwise")
    assert "https://www.epfl.ch/" in line
    assert str(home / "datasets" / "ixmas") in line


def test_bad_evaluation_input_gets_one_line(tiny_ixmas, tmp_path, refused):
    def fault(*arguments, protocol="ixmas-pairwise", data=tiny_ixmas):
        return refused(
            "evaluate", "--protocol", protocol, "--data", data, "--out", tmp_path, *arguments
        )

    assert "choose from ixmas-pairwise" in fault(protocol="ixmas")
    assert "choose from dt, dt-all" in fault("--methods", "dt,svm")
    assert "seeds must be" in fault("--seeds", 0)
    assert "--pattern is for your own" in fault("--pattern", "{label}/*")
    assert "nowhere" in fault("--mocap", tmp_path / "nowhere")
    assert "'bob'" in fault("--actors", "alba,bob")
    assert "not a model" in fault("--model", tmp_path)
    assert "too few actors" in fault("--actors", "alba", protocol="ixmas-pairwise-unseen-actors")
    partial = shutil.copytree(tiny_ixmas, tmp_path / "p", ignore=shutil.ignore_patterns("*cam4*"))
    assert "no clips from camera 4" in fault(data=partial)


def test_a_damaged_video_stops_the_run_by_name(tiny_ixmas, tmp_path):
    root = shutil.copytree(tiny_ixmas, tmp_path / "ixmas")
    (root / "amel" / STILL_CLIP).write_bytes(b"")
    with pytest.raises(InputError, match=STILL_CLIP):
        evaluate("ixmas-pairwise", root)


def test_a_result_with_a_prediction_missing_is_refused(tiny_ixmas, tmp_path):
    evaluate("ixmas-pairwise", tiny_ixmas, methods=["dt"], out=tmp_path)
    (path,) = tmp_path.iterdir()
    content = json.loads(path.read_text())
    content["cells"]["2|3"]["predictions"].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"result\.json: cell 2\|3"):
        load_results(tmp_path)


def test_accuracy_on_the_real_development_actors(real_data):
    methods = ["dt", "nktm", "r-nktm"]
    results = evaluate("ixmas-pairwise", real_data / "ixmas", methods=methods, actors="development")
    dt, nktm, r_nktm = (result.mean_accuracy() for result in results)
    assert (len(results[0].clips), results[0].data.missing_clips) == (660, 0)
    assert dt > 64
    assert nktm > dt + 2
    assert r_nktm > max(68, dt + 2)
