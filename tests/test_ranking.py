"""Which results are ranked together, and which files are refused."""

import csv
import json
import shutil
from pathlib import Path

import av
import pytest
from fabricate import write_video
from made_up import result

from rnktm_bench import InputError, Result, build_leaderboard, evaluate, load_results, table
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.evaluation.published import PUBLISHED_COPIES
from rnktm_bench.evaluation.task import open_plan
from rnktm_bench.methods.baselines.backbones import ResNetMaps
from rnktm_bench.methods.lookup import find_methods
from rnktm_bench.methods.registry import METHODS

PUBLISHED = Path(__file__).parents[1] / "leaderboards/results"


def names(results):
    return [row[0] for row in csv.reader(table(results, "csv").splitlines())][1:]


def recode(path, frames=slice(None)):
    with av.open(path) as container:
        pixels = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    write_video(path.with_suffix(".mkv"), pixels[frames], 25).replace(path)


def test_a_copy_with_other_bytes_is_marked_and_one_with_other_lengths_stands_apart(
    tiny_ixmas, tmp_path
):
    copy = shutil.copytree(tiny_ixmas, tmp_path / "copy")
    ours = evaluate("ixmas-pairwise", tiny_ixmas, methods="clip-length", seeds=2)
    recode(clip := min(copy.glob("alba/*")))
    theirs = evaluate("ixmas-pairwise", copy, methods="clip-length")
    assert ["(other copy)" in name for name in names(theirs + ours)] == [False, True]
    recode(clip, slice(-1))
    shorter = evaluate("ixmas-pairwise", copy, methods="clip-length")
    assert table(ours + shorter, by="pairs").count("Mean") == 2


def test_the_published_copy_is_the_reference_and_keeps_the_main_page(tmp_path):
    ours, counts = next(iter(PUBLISHED_COPIES.items()))
    result(fingerprint=ours, frame_counts=counts).save(tmp_path)
    for method in ("a", "b"):
        result(method, fingerprint="0", frame_counts=counts).save(tmp_path)
    result("shorter", fingerprint="00", frame_counts="other").save(tmp_path)
    build_leaderboard(tmp_path, tmp_path / "site")
    page = (tmp_path / "site/ixmas-pairwise.md").read_text("utf-8")
    assert ("a (other copy)" in page, "dt (other" in page, "shorter" in page) == (1, 0, 0)


def test_descriptions_and_versions_do_not_split_a_row_and_code_or_weights_do():
    facts = {"pretraining": "said otherwise", "source": "elsewhere", "seed": 1}
    assert names([result("m"), result("m", facts=facts)]) == ["m"]
    renamed = [{"method_settings": {"mocap": name}, "seed": n} for n, name in enumerate("ab")]
    assert names([result("ncte", facts=each) for each in renamed]) == ["ncte"]
    for part in ("code", "weights"):
        rows = [result("m", facts={part: name, "seed": n}) for n, name in enumerate("ab")]
        assert names(rows) == [f"m ({part} a)", f"m ({part} b)"]


def test_our_method_is_shown_once_when_a_later_release_gives_the_same():
    assert names([result(facts={"code": code}) for code in "ab"]) == ["dt"]
    later = result(correct=[5] * 20, facts={"code": "b"})
    assert names([result(facts={"code": "a"}), later]) == ["dt (code a)", "dt (code b)"]


@pytest.mark.parametrize("version", [1, 2])
def test_an_edited_file_is_refused_under_any_name(tmp_path, refused, version):
    path = Path(shutil.copy(min(PUBLISHED.glob("ixmas-pairwise/*.motion-lift.*")), tmp_path))
    assert json.loads(path.read_text())["format_version"] == 1
    if version == 2:
        (loaded,) = load_results(path)
        path.unlink()
        path = loaded.save(tmp_path)
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content, indent=2), newline="\r\n")  # only its layout
    assert load_results(tmp_path)[0].mean_accuracy() > 80

    wrong = path.rename(tmp_path / "x.0123abcd.result.json")
    assert f"{wrong}: edited" in refused("table", tmp_path)
    wrong.unlink()
    for cell in content["cells"].values():
        cell["predictions"] = [0] * len(cell["predictions"])
    for forged in (path, tmp_path / "copy.result.json"):
        forged.write_text(json.dumps(content | {"seed": 1}))
        assert f"{forged}: edited" in refused("leaderboard", "build", tmp_path, "--out", "site")
        forged.unlink()


def test_every_field_is_sealed_and_a_file_may_be_renamed(tmp_path):
    path = result().save(tmp_path).rename(tmp_path / "mine.result.json")
    assert load_results(path) == [result()]
    path.write_text(path.read_text().replace('"seconds":0.0', '"seconds":1.0'))
    with pytest.raises(InputError, match="edited after it was written"):
        load_results(path)


def test_a_run_cannot_be_saved_again_under_another_seed(tmp_path):
    for seed in (0, 1):
        result(facts={"run": "same", "seed": seed}).save(tmp_path)
    with pytest.raises(InputError, match="with another seed"):
        load_results(tmp_path)


def test_version_1_rows_say_what_was_learnt_from_what():
    said = {r.method: r.pretraining for r in load_results(PUBLISHED / "ixmas-pairwise")}
    assert said["dt"] == said["dvv"] == "mocap (cmu-bvh), for the codebook alone"
    assert said["r-nktm"] == "mocap (cmu-bvh), for the network and codebook"
    assert said["kcca"] == "rendered cmu-bvh, for kernel PCA and CCA"
    assert said["hankelets"] == ""


def test_an_earlier_version_s_rows_have_the_settings_and_features_of_a_new_run():
    stored = {r.method: r for r in load_results(PUBLISHED / "ixmas-pairwise")}
    assert (
        ResNetMaps().model_dump(mode="json").keys() == stored["lrcn"].features["resnet-maps"].keys()
    )
    for name in METHODS.keys() & stored.keys():
        settings = find_methods(name)[0].settings.model_dump(mode="json")
        if stored[name].status == "finished":
            assert {key: stored[name].method_settings[key] for key in settings} == settings
    content = json.loads(min(PUBLISHED.glob("ixmas-pairwise/*.kpca.*")).read_text())
    content["command"] += ["--kcca", "p=64,fraction=0.5"]
    content["method_settings"]["options"]["p"] = 64
    assert Result(**Result.upgraded(content)).name == "kpca (p=64)"


def test_ixmas_with_a_file_as_distributed_lands_on_the_published_board(real_data, tmp_path):
    copy = shutil.copytree(real_data / "ixmas", tmp_path / "ixmas")
    for raw in (real_data / "samples/ixmas-raw").rglob("*.avi"):
        for ours in list(copy.rglob(raw.name)):  # one of them is outside the protocol
            shutil.copy(raw, ours)
    evaluate("ixmas-pairwise", copy, methods="clip-length", seed=1, out=tmp_path / "mine")
    build_leaderboard([PUBLISHED / "ixmas-pairwise", tmp_path / "mine"], tmp_path / "site")
    (page,) = (tmp_path / "site").glob("ixmas*.md")
    assert page.name == "ixmas-pairwise.md"
    assert "(other copy)" in page.read_text("utf-8")


def test_the_published_frame_counts_are_those_of_the_data(real_data):
    ixmas = ("ixmas-pairwise", real_data / "ixmas")
    copies = [(*ixmas, actors) for actors in (None, "development", "held-out")]
    copies += [("nucla-skeleton-tracks", real_data / "nucla-skeletons", None)]
    for name, *copy in copies:
        data = open_plan(DataRequest(PROTOCOLS[name], *copy)).data.summary
        assert PUBLISHED_COPIES[data.fingerprint] == data.frame_counts
