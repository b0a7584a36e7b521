import json
import shutil

import numpy as np
import pytest
from fabricate import STILL_CLIP
from sklearn.svm import LinearSVC

from rnktm_bench import InputError, evaluate, load_results
from rnktm_bench.features.profile import RECOGNITION
from rnktm_bench.loaders import IXMAS
from rnktm_bench.methods import METHODS
from rnktm_bench.methods.base import Clip
from rnktm_bench.methods.svm import DescriptorSVM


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
        assert result.profile.name == "recognition-1"
        assert [len(cell.predictions) for cell in result.cells.values()] == [8] * 20
        assert result.accuracies()["0|1"] == 100
        assert result.accuracies()["0|2"] in (87.5, 100)

    cli(*arguments)
    assert len(load_results(tmp_path)) == 2
    cli(*arguments, "--seed", 1, "--methods", "dt")
    assert "dt (seed 1)" in cli("table", tmp_path)[1]


@pytest.mark.parametrize("protocol", ["ixmas-pairwise", "ixmas-pairwise-unseen-actors"])
def test_a_method_sees_only_what_the_protocol_allows(tiny_ixmas, monkeypatch, protocol):
    dataset = IXMAS(tiny_ixmas)
    tracks = dataset.catalog.all_tracks(RECOGNITION, None)
    who = {t.points.tobytes(): c for t, c in zip(tracks, dataset.clips, strict=True)}
    fits = []

    class Spy:
        def __init__(self, model, seed):
            self.settings = {}

        def fit(self, clips, labels, subjects):
            self.trained = [who[clip.tracks.points.tobytes()] for clip in clips]
            assert list(labels) == [info.label for info in self.trained]
            return {}

        def predict(self, clips):
            assert all(list(vars(clip)) == ["tracks", "_histograms"] for clip in clips)
            tested = [who[clip.tracks.points.tobytes()] for clip in clips]
            fits.append((self.trained, tested))
            return [info.label if info.view else 0 for info in tested]

    monkeypatch.setitem(METHODS, "spy", Spy)
    (result,) = evaluate(protocol, tiny_ixmas, methods=["spy"])
    assert result.accuracies() == {cell: 0 if cell[-1] == "0" else 100 for cell in result.cells}
    unseen = protocol.endswith("unseen-actors")
    assert len(fits) == (10 if unseen else 5)
    for trained, tested in fits:
        (source,) = {info.view for info in trained}
        assert {info.view for info in tested} == set(range(5)) - {source}
        assert {info.subject for info in trained}.isdisjoint(i.subject for i in tested) == unseen
        assert tested != sorted(tested, key=lambda info: info.id)


def test_the_svm_equals_one_solved_in_the_full_space():
    rng = np.random.default_rng(0)
    labels = np.arange(260) % 4
    descriptors = (rng.normal(size=(260, 300)) + 2 * np.eye(300)[labels]) / 17
    clips, method = (
        [Clip(row) for row in descriptors],
        DescriptorSVM(lambda new: np.array([clip.tracks for clip in new]), seed=0),
    )
    c = method.fit(clips[:60], labels[:60], np.arange(60) // 20)["c"]
    direct = LinearSVC(C=c, dual=True, random_state=0).fit(descriptors[:60], labels[:60])
    assert method.predict(clips[60:]).tolist() == direct.predict(descriptors[60:]).tolist()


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
    assert "choose from dt, r-nktm" in fault("--methods", "dt,svm")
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
    results = evaluate("ixmas-pairwise", real_data / "ixmas", actors="development")
    dt, r_nktm = (result.mean_accuracy() for result in results)
    assert (len(results[0].clips), results[0].data.missing_clips) == (660, 0)
    assert dt > 64
    assert r_nktm > max(68, dt + 2)
