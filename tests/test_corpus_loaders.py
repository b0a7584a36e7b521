import shutil
from collections import Counter

import h5py
import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from rnktm_bench import RNKTM, Camera, CorpusSettings, InputError, generate
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.generators.scene.cameras import project
from rnktm_bench.loaders import SyntheticCorpus, SyntheticStream, Uniform


def shots(items):
    return [(facts["id"], facts["view"]) for _, _, facts in items]


def test_items_are_what_hdf5_itself_reads(small_corpus):
    parts = []
    for path in sorted(small_corpus.folder.rglob("*.h5")):
        with h5py.File(path) as file:
            parts.append(file["histograms"][:, [3, 20]].reshape(-1, 100))
    dataset = SyntheticCorpus(small_corpus.folder, views=[20, 3])
    ((histograms, labels),) = DataLoader(dataset, 44, sampler=range(43, -1, -1))
    np.testing.assert_array_equal(histograms.flip(0), np.concatenate(parts))
    assert (histograms.dtype, labels.tolist()) == (
        torch.float32,
        [n // 2 for n in range(43, -1, -1)],
    )
    assert torch.equal(dataset[-1][0], histograms[0])
    assert len(list(dataset)) == 44


def test_splits_subjects_and_targets(small_corpus):
    def labels(**options):
        dataset = SyntheticCorpus(small_corpus.folder, views=5, **options)
        return [dataset.classes[label] for _, label in dataset]

    for split in ("train", "validation"):
        assert labels(split=split) == [s.id for s in small_corpus.sequences if s.split == split]
    assert labels(subjects=2, target="action") == [s.label for s in small_corpus.sequences[11:]]
    assert set(labels(target="view")) == {"5"}


def test_tracks_and_joints_are_in_the_frame_of_their_camera(small_corpus):
    tracks, joints = (
        SyntheticCorpus(small_corpus.folder, output=output)[6 * 24 + 7][0]
        for output in ("tracks", "skeleton")
    )
    stored = small_corpus.tracks(6, 7)
    np.testing.assert_array_equal(tracks[..., :2], stored.points)
    np.testing.assert_array_equal(tracks[:, 15, 2], stored.start + 15)
    world = small_corpus.joints(6)
    pixels = project(world, small_corpus.projections(6)[7])
    np.testing.assert_allclose(60 * 4.5 * joints[..., :2] / joints[..., 2:], pixels, atol=0.01)
    np.testing.assert_allclose(
        torch.pdist(joints[0]), torch.pdist(torch.tensor(world[0])), atol=1e-5
    )
    sampled = SyntheticCorpus(small_corpus.folder, output="skeleton", sampler=Uniform(5))
    assert next(iter(DataLoader(sampled, 30)))[0].shape == (30, 5, 17, 3)


def test_several_views_of_one_sequence_are_distinct_and_drawn_anew(small_corpus):
    dataset = SyntheticCorpus(small_corpus.folder, views=range(6), views_per_item=3, metadata=True)
    truth, drawn = small_corpus.histograms(), set()
    for _ in range(30):
        inputs, label, facts = dataset[4]
        np.testing.assert_array_equal(torch.stack(inputs), truth[label, list(facts["views"])])
        assert len(set(facts["views"])) == 3
        drawn.add(facts["views"])
    assert len(drawn) > 15
    assert {view for views in drawn for view in views} == set(range(6))
    assert len(dataset) == len(small_corpus)


def test_features_need_the_models_own_words(small_corpus, tmp_path):
    with pytest.raises(InputError, match="other words than the model"):
        SyntheticCorpus(small_corpus.folder, output="features")
    model, settings = RNKTM.pretrained(), CorpusSettings(cameras=[Camera(azimuth=0, zenith=80)])
    corpus = generate(
        builtin_source(1, 1),
        tmp_path,
        settings=settings,
        codebook=model.codebook,
        limit=2,
        workers=1,
    )
    features, _ = SyntheticCorpus(tmp_path, output="features")[1]
    np.testing.assert_allclose(
        features, model.encode_histograms(corpus.histograms()[1, 0]), atol=1e-6
    )


@pytest.mark.parametrize(("ranks", "workers"), [(1, 0), (1, 2), (4, 2), (5, 0)])
def test_a_stream_shares_every_item_out_evenly(small_corpus, monkeypatch, ranks, workers):
    monkeypatch.setenv("WORLD_SIZE", str(ranks))
    seen = Counter()
    for rank in range(ranks):
        monkeypatch.setenv("RANK", str(rank))
        stream = SyntheticStream(small_corpus.folder, metadata=True)
        loader = DataLoader(stream, None, num_workers=workers, timeout=workers and 60)
        first, second = shots(loader), shots(loader)
        assert len(first) == len(stream) == -(-22 * 24 // ranks)
        assert sorted(first) == sorted(second)
        assert first != second
        assert len({take for take, _ in first[:24]}) > 2
        seen.update(first)
    assert len(seen) == 22 * 24
    assert seen.total() - len(seen) < ranks


def test_an_unshuffled_stream_is_the_dataset_in_order(small_corpus):
    options = {"split": "validation", "views_per_item": 2, "transform": torch.sqrt}
    streamed = list(SyntheticStream(small_corpus.folder, shuffle=False, **options))
    torch.testing.assert_close(streamed, list(SyntheticCorpus(small_corpus.folder, **options)))


def test_a_shard_that_is_cut_short_later_is_named(small_corpus, tmp_path):
    dataset = SyntheticCorpus(shutil.copytree(small_corpus.folder, tmp_path / "c"))
    (tmp_path / "c/shards/shard-00000.h5").write_bytes(b"")
    with pytest.raises(InputError, match=r"shard-00000\.h5: missing or damaged"):
        dataset[0]
