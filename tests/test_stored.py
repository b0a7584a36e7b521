"""Files that a release wrote still open whole. `stored/write.py` made them, and noted the facts."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pyarrow import parquet

import rnktm_bench as rb
from rnktm_bench.loaders import ClipCSV
from rnktm_bench.methods.motion_lift.clip_set import ClipSet
from rnktm_bench.tracking.profile import VideoProfile

OWN = {"protocol": "own-pairwise", "data": "own", "pattern": "{label}/{view}/{subject}"}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("stored/*.zip")), ids=lambda p: p.stem)
def facts(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("facts.json").read_text())


def test_a_corpus_and_training_clips(facts):
    corpus = rb.Corpus("corpus")
    assert corpus.histograms().tolist() == facts["histograms"]
    assert corpus.tracks(0, 1).points.tolist() == facts["tracks"]
    np.testing.assert_allclose(corpus.joints(0)[0], facts["joints"], atol=1e-6)
    clips = ClipSet("clips")
    assert [len(clips.read(shard)) for shard in (0, 1)] == clips.manifest.shard_sizes()


@pytest.mark.parametrize("kind", [rb.RNKTM, rb.NKTM, rb.MotionLift])
def test_a_network(facts, kind):
    descriptor = kind.load(kind.name).encode("clip.avi")
    np.testing.assert_allclose(descriptor[:24], facts[kind.name], atol=2e-3)


def test_a_fit_folder(facts):
    assert rb.predict("fit", "clip.avi")[0].scores == pytest.approx(facts["scores"], abs=0.02)


def test_a_fit_folder_is_given_the_tracks_that_it_was_fitted_on(facts, home, monkeypatch):
    used, tracks = [], VideoProfile.tracks
    monkeypatch.setattr(VideoProfile, "tracks", lambda *a: used.append(a[0].framing) or tracks(*a))
    rb.predict("fit", "clip.avi")
    assert used == [None]


def test_results_and_their_site(facts):
    results = {result.method: result for result in rb.load_results("results")}
    assert results["dt"].accuracies() == facts["accuracies"]
    assert results["dt"].cost.tested_clips == 4
    assert results["aog"].status == "skipped"
    pages = rb.build_leaderboard("results", "site")
    assert "guess (external)" in Path("site/own-pairwise.md").read_text("utf-8")
    assert len(pages) == 4


def test_a_task_is_scored_and_ranked_with_the_results_of_its_time(facts):
    scored = rb.score("predictions.csv", **OWN, method="again", out="results")
    assert {n: list(cell.predictions) for n, cell in scored.cells.items()} == facts["predictions"]
    _, *rows = csv.reader(rb.table(rb.load_results("results"), "csv").splitlines())
    assert {row[0].split()[0] for row in rows} == {"dt", "guess", "again", "aog"}


def test_a_study(facts):
    def grids(report):
        return [line for line in report.splitlines() if line.startswith(("linear", "gaussian"))]

    assert grids(rb.report_study("study")) == grids(facts["study"]) != []


def test_a_kcca_map(facts):
    moved = rb.KCCA.load("map.safetensors").predict(np.eye(3))
    np.testing.assert_allclose(moved, facts["moved"], atol=1e-5)


def test_a_rendering(facts):
    clips = ClipCSV("rendering/clips.csv")
    assert clips.truth(0)["keypoints"][0].tolist() == facts["keypoints"]
    assert clips[0][0].shape[1:] == (3, 32, 32)


def test_an_extraction_is_added_to(facts):
    stored = dict(np.load("extraction/clip.avi.npz"))
    record = Path("extraction/extraction.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"source": str(Path.cwd())}))
    shutil.copy("clip.avi", "more.avi")
    for file in rb.extract_to_folder(["clip.avi", "more.avi"], "extraction", "shape", workers=1):
        np.testing.assert_allclose(np.load(file)["trajectory"], stored["trajectory"], atol=1e-3)


def test_exports(facts):
    files = sorted(Path("corpus-export/histograms").iterdir())
    rows = [row for file in files for row in parquet.read_table(file).to_pylist()]
    assert len(rows) == 16
    assert all(r["histogram"] == facts["histograms"][r["sequence"]][r["view"]] for r in rows)
    stored = parquet.read_table("features-export/features/view0-00000.parquet").to_pylist()
    again = rb.RNKTM.load("r-nktm").encode("examples/right/0.avi")
    np.testing.assert_allclose(stored[0]["features"], again, atol=2e-3)
