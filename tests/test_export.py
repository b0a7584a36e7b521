import numpy as np
import pytest

from rnktm_bench import InputError, export
from rnktm_bench.loaders import IXMAS
from rnktm_bench.reports import hub


@pytest.fixture
def load(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda *a: datasets.load_dataset(*map(str, a), cache_dir=tmp_path / "cache")


def test_a_corpus_opens_in_hugging_face_datasets(small_corpus, tmp_path, cli, load, monkeypatch):
    monkeypatch.setattr(hub, "_ROW_GROUP_BYTES", 500_000)
    monkeypatch.setattr(hub, "_FILE_BYTES", 1_000_000)
    out = tmp_path / "out"
    assert cli("export", small_corpus.folder, "--out", out)[0] == 0
    assert len(list(out.glob("tracks/train-*"))) > 1
    histograms, tracks, joints = load(out), load(out, "tracks"), load(out, "joints")
    for split in ("train", "validation"):
        chosen = [n for n, entry in enumerate(small_corpus.sequences) if entry.split == split]
        expected = small_corpus.histograms()[chosen].reshape(-1, 100)
        np.testing.assert_array_equal(histograms[split][:]["histogram"], expected)
        row = tracks[split][-1]
        assert (row["sequence"], row["view"], row["azimuth"]) == (chosen[-1], 23, 330)
        np.testing.assert_array_equal(row["points"], small_corpus.tracks(chosen[-1], 23).points)
        np.testing.assert_array_equal(joints[split][0]["joints"], small_corpus.joints(chosen[0]))
    assert "Synthetic data: 22 motions" in (out / "README.md").read_text()


def test_features_open_with_their_class_names_and_splits(tiny_ixmas, tmp_path, load):
    by_view = load(export("ixmas", tmp_path / "a", data=tiny_ixmas, workers=1))
    assert list(by_view) == [f"view{view}" for view in range(5)]
    assert "1610 clips are missing" in (tmp_path / "a/README.md").read_text()
    split = load(export("ixmas", tmp_path / "b", data=tiny_ixmas, protocol="0,1|4", workers=1))
    assert (len(split["train"]), len(split["test"])) == (16, 8)
    features, label = IXMAS(tiny_ixmas, views=4, output="features")[3]
    np.testing.assert_allclose(split["test"][3]["features"], features, atol=1e-6)
    assert split["test"].features["label"].int2str(split["test"][3]["label"]) == "get-up"
    assert label == 4


def test_an_export_overwrites_nothing_and_a_failed_one_leaves_nothing(tiny_ixmas, tmp_path):
    (tmp_path / "mine").touch()
    with pytest.raises(InputError, match="holds other files"):
        export("ixmas", tmp_path, data=tiny_ixmas)
    with pytest.raises(InputError, match="unknown protocol"):
        export("ixmas", tmp_path / "out", data=tiny_ixmas, protocol="best")
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_a_name_stays_text_in_the_card():
    assert hub.code("<b>`a``\n# b") == "``` <b>`a`` # b ```"
