"""The method kcca: where its pairs come from, its kernels between clips, and its studies."""

import json
import shutil

import numpy as np
import pytest
from fabricate import moving_patch, source, write_video
from scipy.spatial.distance import cdist, pdist

from rnktm_bench import (
    KCCA,
    CorpusSettings,
    KCCASettings,
    Protocol,
    evaluate,
    generate,
    load_results,
    render,
    table,
)
from rnktm_bench.data.clip import Clip, Projection
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.runner import Runner
from rnktm_bench.generators.scene.cameras import cameras_at
from rnktm_bench.loaders.rendered import RENDER_FILE
from rnktm_bench.methods.kcca.descriptors import descriptors_of
from rnktm_bench.methods.kcca.enriched_svm import EnrichedSVM
from rnktm_bench.methods.kcca.study import sweep as study
from rnktm_bench.methods.kcca.study.file import load_studies
from rnktm_bench.tracking.tracks import Tracks

SMALL = KCCASettings(p=32, landmarks=200)
UNSEEN = Protocol(name="unseen", dataset="own", cells=["0|1"], subjects_per_fold=2)


@pytest.fixture(scope="module")
def clips(opengl, tmp_path_factory):
    options = {"cameras": cameras_at((0, 80), (30, 80)), "size": (48, 64), "workers": 2}
    folder = tmp_path_factory.mktemp("clips")
    return render(source(["pick-up", "kick", "wave"], 4), folder, **options) / "clips.csv"


@pytest.fixture(scope="module")
def stereo(opengl, tmp_path_factory):
    folder, takes = tmp_path_factory.mktemp("stereo"), source(["walk", "punch"])
    return render(takes, folder, layout="side-by-side", size=(96, 96), workers=1)


def test_enrichment_undoes_a_camera_on_its_side_and_shuffled_pairs_do_not(tmp_path):
    upright, fallen = ({"azimuth": 40, "zenith": 80, "roll": roll} for roll in (0, 180))
    settings = CorpusSettings(cameras=[upright, fallen], words=10, stored_tracks=None, density=100)
    takes = source(["sit-down", "get-up", "kick", "walk"], 4)
    corpus = generate(takes, tmp_path, settings=settings, workers=1)
    protocol = Protocol(name="fallen", dataset="synthetic", cells=["0|1"], subjects_per_fold=2)
    methods = ["kpca", "kcca-shuffled", "kcca"]
    results = evaluate(protocol, corpus.folder, methods=methods, stereo="training", kcca=SMALL)
    plain, shuffled, enriched = (result.mean_accuracy() for result in results)
    assert enriched >= max(plain, shuffled) + 15
    assert results[2].method_settings["descriptors"] == "shape"
    assert "landmarks=200) (target-camera pairs) (synthetic)" in table(results)


def test_pairs_of_the_training_subjects_hold_no_tested_performance(clips):
    runner = Runner(DataRequest(UNSEEN, clips), None, "training", None, 1)
    infos = runner.data.infos
    for fit in runner.plan.fits_by_target:
        pairs = runner._pairs.of(runner.plan, fit, infos.__getitem__)
        assert len(pairs) == 6
        assert all(
            (a.view, b.view, a.label, a.subject) == (0, 1, b.label, b.subject) for a, b in pairs
        )
        assert {a.subject for a, _ in pairs}.isdisjoint(infos[i].subject for i in fit.test)
    (result,) = evaluate("own-pairwise", clips, methods="kcca", stereo="training")
    assert (result.status, "not tested" in result.reason) == ("skipped", True)


def test_stereo_videos_of_tested_performances_are_not_used(clips, tmp_path):
    for view in (0, 1):
        shutil.copy(
            next(clips.parent.glob(f"kick/cam{view}/p0/*.mp4")), tmp_path / f"cam{view}.mp4"
        )
    (result,) = evaluate(UNSEEN, clips, methods="kcca", stereo=tmp_path)
    assert (result.status, "cam0.mp4 is part of the dataset" in result.reason) == ("skipped", True)
    again = render(source(["kick"]), tmp_path / "again", layout="stereo", size=(32, 32), workers=1)
    (result,) = evaluate(UNSEEN, clips, methods="kcca", stereo=again)
    assert (result.status, "takes that are tested" in result.reason) == ("skipped", True)


def test_rendered_pairs_leave_out_the_tested_takes(clips, home):
    mocap = source(["kick", "punch"])
    (result,) = evaluate(UNSEEN, clips, methods="kcca", mocap=mocap, kcca=SMALL, workers=1)
    (record,) = home.rglob(RENDER_FILE)
    assert [take["id"] for take in json.loads(record.read_text())["takes"]] == [mocap.takes[1].id]
    assert result.needs == ("rendered pairs",)


@pytest.mark.parametrize("settings", ["svm=rck,kernel=ghi", "svm=rbf-means,descriptors=motion"])
def test_the_command_takes_packed_videos_and_settings(clips, stereo, cli, tmp_path, settings):
    command = ["evaluate", "--protocol", "own-pairwise", "--data", clips, "--out", tmp_path]
    command += ["--methods", "kcca", "--stereo", stereo, "--packing", "side-by-side"]
    for fraction in (0.5, 1):
        assert cli(*command, "--kcca", f"p=32,landmarks=200,{settings},fraction={fraction}")[0] == 0
    results = load_results(tmp_path)
    assert min(result.mean_accuracy() for result in results) > 80
    assert ", fraction=0.5) (rendered pairs)" in table(results)


def test_pairs_with_no_common_motion_fail_with_the_cause(tiny_ixmas, tmp_path):
    write_video(tmp_path / "a_left.avi", moving_patch(lambda t: (t / 96, 0), range(20)))
    write_video(tmp_path / "a_right.avi", moving_patch(lambda t: (0, 0), range(20)))
    (result,) = evaluate("ixmas-pairwise", tiny_ixmas, methods="kcca", stereo=tmp_path)
    assert (result.status, "no common motion" in result.reason) == ("failed", True)


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("svm", ["lck", "rck"])
def test_a_convolution_kernel_is_the_mean_over_all_pairs_of_tracks(svm, moved):
    rng, settings = np.random.default_rng(0), SMALL.but(descriptors="shape", svm=svm)
    walks = [np.cumsum(rng.normal(drift, 1, (60, 16, 2)), 1, np.float32) for drift in (0, 1, 2)]
    clips = [Clip(Projection(lambda w=w: Tracks(w, np.zeros(60, np.int32)), 24, 24)) for w in walks]
    rows = [descriptors_of(clip, settings, 60) for clip in clips]
    mapping = KCCA(p=8).fit(np.vstack(rows[:2])[:90], -np.vstack(rows[:2])[:90])
    psi = list(map(mapping.predict if moved else mapping.transform, rows))
    gamma = np.median(pdist(mapping.transform(mapping.pca_.landmarks), "sqeuclidean"))
    local = np.inner if svm == "lck" else lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / gamma)
    videos = EnrichedSVM(mapping, settings, 0, 1)._describe(clips, moved)
    exact = [[local(a, b).mean() for b in psi] for a in psi]
    np.testing.assert_allclose(videos @ videos.T, exact, atol=1e-5 if svm == "lck" else 0.04)


def test_a_study_resumes_and_is_shown_from_its_file_alone(
    clips, stereo, cli, refused, tmp_path, monkeypatch
):
    data = ["--protocol", "own-pairwise", "--data", clips, "--stereo", stereo, "--packing", "sbsl"]
    data += ["--kcca", "p=64,landmarks=160"]
    command = ["study", tmp_path / "s", *data, "--largest-p", 128, "--runs", 3]
    stages, run = [], study._Sweep.run

    def interrupted(self, stage, state):
        stages.append(stage)
        if len(stages) == 3:
            raise OSError("stopped")
        return run(self, stage, state)

    monkeypatch.setattr(study._Sweep, "run", interrupted)
    assert cli(*command)[0] == 1
    assert "Unfinished; still to run: the negdist kernel" in cli("study", tmp_path / "s")[1]
    status, output, _ = cli(*command)
    assert (status, len(stages), len(set(stages)), "Unfinished" in output) == (0, 9, 8, False)
    status, shown, _ = cli("study", tmp_path / "s")
    assert output.endswith(shown)
    assert all(words in shown for words in ("with RCK", "d=128", "laplacian", "p=64, enriched"))
    assert len(list((tmp_path / "s").glob("*.png"))) == 3

    ((path, stored),) = load_studies(tmp_path / "s").items()
    assert sum(0 < trial.settings.fraction < 1 for trial in stored.trials) == 4 * 3
    same = next(t for t in stored.trials if t.settings == stored.base.but(d=64))
    assert stored.result_of(same).accuracies() == stored.result.accuracies()
    path.write_text(path.read_text().replace('"run":0,"predictions":[', '"predictions":[0,', 1))
    assert "does not predict" in refused("study", tmp_path / "s")
    assert "no *.study.json" in refused("study", tmp_path / "empty")
    assert "one set of pairs" in refused("study", tmp_path, *data[:4], "--stereo", "training")
