import threading
import time

import numpy as np
import pytest
import torch
from fabricate import gliding, write_video
from scipy.spatial.distance import cdist

from rnktm_bench import RNKTM, InputError, MotionLift, TrainingSettings, train
from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.methods.baselines.backbones import ResNetMaps
from rnktm_bench.methods.rnktm import network
from rnktm_bench.training import device
from rnktm_bench.training.device import choose_device
from rnktm_bench.video.decode import Video

on_a_gpu = pytest.mark.skipif(choose_device().type == "cpu", reason="there is no GPU")


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_a_gpu_is_chosen_when_there_is_one(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert (choose_device().type, choose_device("cpu").type) == (expected, "cpu")


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta"])
def test_a_device_that_cannot_be_used_is_named(name):
    with pytest.raises(InputError, match=f"'{name}' cannot be used; this machine has .*cpu"):
        RNKTM.pretrained(name)


def test_the_search_meant_for_gpus_finds_the_nearest_words(small_corpus, monkeypatch):
    monkeypatch.setattr(network, "_TRACKS_AT_ONCE", 50)
    model, shapes = RNKTM.pretrained(), small_corpus.tracks(6, 0).shapes()
    words = torch.tensor(model.codebook.words).float()
    for count in (0, len(shapes)):
        found = network.nearest_by_product(torch.from_numpy(shapes[:count]), words)
        assert found.tolist() == cdist(shapes, model.codebook.words).argmin(1)[:count].tolist()


@on_a_gpu
def test_a_gpu_encodes_and_trains_as_the_cpu_does(small_corpus, tmp_path):
    tracks = small_corpus.tracks(6, 0)
    descriptors = [RNKTM.pretrained(name).encode_tracks(tracks) for name in ("cpu", None)]
    np.testing.assert_allclose(*descriptors, atol=1e-4)
    lifted = [MotionLift.pretrained(name).encode_tracks(tracks) for name in ("cpu", None)]
    np.testing.assert_allclose(*lifted, atol=1e-3)
    settings = TrainingSettings(epochs=2, batch=32)
    models = [
        train(small_corpus.folder, tmp_path / str(d), settings, device=d) for d in ("cpu", None)
    ]
    assert models[1].card.epochs[-1].loss == pytest.approx(models[0].card.epochs[-1].loss, rel=0.05)


class Overlaps:
    """Stands in for a network, and counts the most threads that were in it at once."""

    def __init__(self, forward):
        self.forward, self.inside, self.most = forward, set(), 0

    def __call__(self, *inputs):
        self.inside.add(threading.get_ident())
        time.sleep(0.02)
        self.most = max(self.most, len(self.inside))
        self.inside.remove(threading.get_ident())
        return self.forward(*inputs)


@pytest.mark.parametrize("kind", [RNKTM, MotionLift, ResNetMaps])
def test_one_thread_at_a_time_uses_mps(kind, tmp_path, monkeypatch):
    monkeypatch.setitem(device._LOCKS, "cpu", device._LOCKS["mps"])  # the CPU stands in for it
    video = Video(write_video(tmp_path / "v.avi", gliding("up", np.arange(20) / 24)))
    if kind is ResNetMaps:
        watched, given, use = Overlaps(lambda images: [images]), video, ResNetMaps().compute
        monkeypatch.setattr(ResNetMaps, "network", lambda self: watched)
    else:
        model = kind.pretrained("cpu")
        model.forward = watched = Overlaps(model.forward)
        given, use = model.profile.tracks(video), model.encode_tracks
    with thread_mapper(4) as mapper:
        list(mapper(use, [given] * 4))
    assert watched.most == 1
