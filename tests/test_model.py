import math
import shutil

import numpy as np
import pytest
import torch
from fabricate import moving_patch, write_takes, write_video

from rnktm_bench import NKTM, RNKTM, Corpus, InputError, TrainingSettings, evaluate, train
from rnktm_bench._support.paths import ASSETS, SHIPPED_CODEBOOK
from rnktm_bench.generators.corpus.manifest import CYLINDER_CORPUS, CorpusSettings
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.mocap.sources import builtin_source, read_take_ids
from rnktm_bench.generators.scene.cameras import PAPER_CAMERAS
from rnktm_bench.methods.registry import NETWORKS, load
from rnktm_bench.methods.rnktm.objectives import sparsity_penalty
from rnktm_bench.tracking.codebook import root_normalised

QUICK = TrainingSettings(epochs=4, batch=32)


@pytest.fixture(scope="module")
def trained(small_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train(small_corpus.folder, folder, QUICK)
    return folder


def test_sparsity_is_equation_9_and_survives_dead_and_loud_units():
    activations = [torch.tensor([[0.0, 0.2], [0.1, 0.8]])]  # means 0.05 and 0.5
    expected = (0 + 0.05 * math.log(0.1) + 0.95 * math.log(1.9)) / 2
    assert sparsity_penalty(activations, 0.05).item() == pytest.approx(expected, rel=1e-5)
    assert sparsity_penalty([torch.tensor([[0.0, 7.0]])], 0.05).isfinite()


def test_the_descriptor_is_equations_2_and_3_joined(trained, small_corpus):
    model, tracks = RNKTM.load(trained), small_corpus.tracks(3, 0)
    blocks = [root_normalised(model.codebook.histogram(tracks)) * QUICK.input_scale]
    for layer in model.layers:
        weight, bias = layer.weight.detach().numpy(), layer.bias.detach().numpy()
        blocks.append(np.maximum(0, weight @ blocks[-1] + bias))
    assert [len(block) for block in blocks] == [100, 2000, 1000, 500]
    expected = np.concatenate([block / np.linalg.norm(block) for block in blocks])
    np.testing.assert_allclose(model.encode_tracks(tracks), expected, atol=1e-5)


def test_training_recognises_held_out_views_and_spares_validation_sequences(trained, small_corpus):
    card = RNKTM.load(trained).card
    assert card.epochs[-1].held_out_view_accuracy > 5 * 100 / len(card.sequences)
    assert card.epochs[-1].loss < card.epochs[0].loss
    assert list(card.sequences) == [s.id for s in small_corpus.sequences if s.split == "train"]
    assert len(card.sequences) < len(small_corpus)


def test_bad_training_input_gets_one_line(trained, small_corpus, tmp_path, refused):
    corpus = small_corpus.folder
    assert "not a corpus" in refused("train", "--corpus", tmp_path, "--out", tmp_path / "m")
    assert "different epochs" in refused("train", "--corpus", corpus, "--out", trained)
    assert "holds other files" in refused("train", "--corpus", corpus, "--out", corpus)


@pytest.mark.parametrize("name", ["weights.safetensors", "codebook.safetensors", "model.json"])
def test_a_truncated_model_is_refused(trained, tmp_path, name):
    path = shutil.copytree(trained, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match=name):
        RNKTM.load(path.parent)


def test_the_shipped_model_encodes_video_and_leaves_the_users_seed_alone(tmp_path):
    video = write_video(tmp_path / "v.avi", moving_patch(lambda t: (t / 96, 0), range(20)))
    state = torch.get_rng_state()
    descriptor = RNKTM.pretrained().encode(video)
    assert (descriptor.shape, descriptor.dtype) == ((5500,), np.float32)
    assert np.linalg.norm(descriptor) == pytest.approx(2, rel=1e-4)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(("kind", "corpus"), [(RNKTM, CorpusSettings()), (NKTM, CYLINDER_CORPUS)])
def test_the_shipped_models_were_made_from_cmu_with_the_default_settings(kind, corpus):
    card = kind.pretrained().card
    assert card.corpus.settings == corpus
    assert card.training == load(NETWORKS[kind.name].settings).model_copy(
        update={"all_sequences": True}
    )
    assert len(card.sequences) > 2000
    assert not read_take_ids(SHIPPED_CODEBOOK / "left-out.txt") & set(card.sequences)
    assert sum(path.stat().st_size for path in ASSETS.rglob("*")) < 40e6


def test_nktm_learns_to_reach_the_canonical_view(small_corpus, tiny_ixmas, tmp_path, cli, refused):
    mocap = write_takes(tmp_path / "mocap", ["kick", "punch", "sit-down", "get-up", "wave"])
    corpus, out = tmp_path / "corpus", tmp_path / "model"
    options = ["--for", "nktm", "--words", 50, "--workers", 1]
    assert cli("generate", "--mocap", mocap, "--out", corpus, *options)[0] == 0
    options = ["--model", "nktm", "--epochs", 20, "--all-sequences"]
    assert cli("train", "--corpus", corpus, "--out", out, *options)[0] == 0
    model, counts = NKTM.load(out), Corpus(corpus).histograms()
    reached, views = model.encode_histograms(counts)[..., -50:], root_normalised(counts)
    canonical = views[:, 12:13]
    assert (reached * canonical).sum(-1).mean() > (views * canonical).sum(-1).mean() + 0.1

    (result,) = evaluate("ixmas-pairwise", tiny_ixmas, methods="nktm", model=out)
    assert result.method_settings["model"] == model.fingerprint()
    with pytest.raises(InputError, match="holds a model of nktm"):
        RNKTM.load(out)
    command = ["train", "--corpus", small_corpus.folder, "--out", tmp_path / "other", *options]
    assert "has no canonical view" in refused(*command)


def test_the_shipped_network_brings_views_of_unseen_motions_together():
    model, settings = RNKTM.pretrained(), CorpusSettings(cameras=PAPER_CAMERAS[40::9], density=100)
    scenes = [SequenceRenderer(t, "male-tall-slim", settings) for t in builtin_source(1, 1).takes]
    views = range(len(settings.cameras))
    descriptors = np.array([model.encode_tracks(s.tracks(view)) for s in scenes for view in views])
    motion = np.arange(len(descriptors)) // len(views)

    def neighbours_from_the_same_motion(block):
        neighbours = np.argsort(-block @ block.T)[:, 1 : len(views)]
        return (motion[neighbours] == motion[:, None]).mean()

    histogram, shared_view = descriptors[:, :2000], descriptors[:, -500:]
    assert neighbours_from_the_same_motion(shared_view) > 0.1 + neighbours_from_the_same_motion(
        histogram
    )
