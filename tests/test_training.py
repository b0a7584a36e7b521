"""The training loop: what it streams, what it holds, and where it resumes."""

import shutil
import weakref
from collections import Counter
from itertools import count, islice
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnktm_bench import NKTM, RNKTM, Corpus, InputError, LiftSettings, TrainingSettings, train
from rnktm_bench._support.storage import read_arrays, write_bundle, write_document
from rnktm_bench.methods.motion_lift import trainer as lift
from rnktm_bench.methods.motion_lift.clip_set import CLIPS_FILE, ClipSet, ClipSettings, shard_path
from rnktm_bench.methods.rnktm import trainer as rnktm
from rnktm_bench.methods.train import CHECKPOINT_FILE
from rnktm_bench.training import loop
from rnktm_bench.training.checkpoint import Progress

STORED = Path(__file__).parent / "stored"


class Killed(Exception):
    pass


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(STORED / "version-1.zip", folder)
    return folder


@pytest.fixture
def many_clips(stored, tmp_path, monkeypatch):
    """A set of 2 shards for validation and 38 for training, each of the same two clips."""
    monkeypatch.setattr("rnktm_bench.methods.motion_lift.clip_set.CLIPS_IN_A_SHARD", 2)
    monkeypatch.setattr(lift.LiftTrainer, "shards_in_buffer", 4)
    monkeypatch.setattr(lift, "_CLIPS_AT_ONCE", 2)
    folder = shutil.copytree(stored / "clips", tmp_path / "clips")
    for number in range(2, 40):
        shutil.copy(shard_path(folder, number % 2), shard_path(folder, number))
    manifest = ClipSet(folder).manifest.model_copy(update={"settings": ClipSettings(clips=80)})
    write_document(folder / CLIPS_FILE, manifest)
    return folder


@pytest.fixture
def short_shards(monkeypatch):
    monkeypatch.setattr(rnktm, "_HISTOGRAMS_IN_A_SHARD", 32)
    monkeypatch.setattr(rnktm.HistogramTrainer, "shards_in_buffer", 2)


@pytest.fixture(params=["r-nktm", "motion-lift"])
def job(request, monkeypatch):
    """Two epochs on several times what the buffer holds: the trainer, and a call that trains."""
    if request.param == "r-nktm":
        request.getfixturevalue("short_shards")
        monkeypatch.setattr(RNKTM, "widths", lambda self: (16, 16, 500))
        kind, data = rnktm.HistogramTrainer, request.getfixturevalue("small_corpus").folder
        settings = TrainingSettings(epochs=2, batch=16)
    else:
        kind, data = lift.LiftTrainer, request.getfixturevalue("many_clips")
        settings = LiftSettings(epochs=2, batch=3, width=8)
    return kind, lambda out: train(data, out, settings, model=request.param, device="cpu")


def spy(monkeypatch, kind, calls, kill_at=None):
    """Note each shard that is read and each step that is begun."""
    read, loss, steps = kind.read, kind.loss, count()

    def step(self, batch, rng):
        if next(steps) == kill_at:
            raise Killed
        calls.append("step")
        return loss(self, batch, rng)

    monkeypatch.setattr(kind, "read", lambda self, n: calls.append(n) or read(self, n))
    monkeypatch.setattr(kind, "loss", step)


def numbered(shards, size, capacity):
    """Stands in for a trainer whose samples are the numbers from 0."""

    def read(shard):
        return list(range(shard * size, (shard + 1) * size))

    return SimpleNamespace(read=read, shards=shards, shards_in_buffer=capacity)


@given(*[st.integers(1, 12)] * 3, st.integers(1, 40), st.integers(0, 300))
def test_an_epoch_has_every_sample_once_and_can_start_anywhere(
    shards, size, capacity, batch, start
):
    data, steps = numbered(shards, size, capacity), max(1, shards * size // batch)
    batches = list(islice(loop.shuffled_batches(data, steps, 0, 0), 3 * steps))
    for epoch in range(3):
        samples = [n for some in batches[epoch * steps : (epoch + 1) * steps] for n in some]
        assert sorted(samples) == list(range(shards * size))
    start %= len(batches)
    later = loop.shuffled_batches(data, steps, 0, start)
    assert list(islice(later, len(batches) - start)) == batches[start:]


def test_shards_meet_others_in_each_epoch_and_with_each_seed():
    data = numbered(64, 50, 8)
    firsts = [next(loop.shuffled_batches(data, 32, *at)) for at in ((0, 0), (0, 32), (1, 0))]
    groups = {frozenset(n // 50 for n in batch) for batch in firsts}
    assert [len(group) for group in groups] == [8, 8, 8]


def test_no_batch_is_empty_when_shards_give_less_than_was_planned():
    assert all(islice(loop.shuffled_batches(numbered(4, 1, 2), 20, 0, 0), 40))


def test_a_run_killed_within_an_epoch_goes_on_from_its_checkpoint(job, tmp_path, monkeypatch):
    kind, run = job
    unbroken, resumed = [], []
    with monkeypatch.context() as patch:
        spy(patch, kind, unbroken)
        whole = run(tmp_path / "whole")
    steps = unbroken.count("step") // 2
    # Each step takes 10 seconds by this clock, so every third is followed by a checkpoint.
    with monkeypatch.context() as patch, pytest.raises(Killed):
        spy(patch, kind, cut := [], kill_at=steps + 11)
        patch.setattr(loop, "monotonic", lambda: 10 * cut.count("step"))
        run(tmp_path / "cut")
    with pytest.raises(InputError, match="unfinished"):
        type(whole).load(tmp_path / "cut")
    spy(monkeypatch, kind, resumed)
    assert run(tmp_path / "cut").card == whole.card  # which has the weights' hash, and the epochs
    assert resumed.count("step") == steps - 9
    # One buffer is filled, and from then on it does just what the unbroken run did.
    filled = resumed.index("step")
    assert 0 < filled <= kind.shards_in_buffer
    assert resumed[filled:] == unbroken[filled - len(resumed) :]
    assert not (tmp_path / "cut" / CHECKPOINT_FILE).exists()


def test_training_validation_and_whitening_hold_a_few_shards(job, tmp_path, monkeypatch):
    kind, run = job
    alive, held = [], []

    def watched(read, array_of):
        def watch(*arguments):
            samples = read(*arguments)
            array = array_of(samples)
            alive.append(weakref.ref(array.base if isinstance(array.base, np.ndarray) else array))
            held.append(sum(reference() is not None for reference in alive))
            return samples

        return watch

    monkeypatch.setattr(Corpus, "histograms", None)
    monkeypatch.setattr(Corpus, "histograms_of", watched(Corpus.histograms_of, lambda rows: rows))
    monkeypatch.setattr(ClipSet, "read", watched(ClipSet.read, lambda clips: clips[0][0]))
    run(tmp_path / "model")
    assert len(held) > 10 * kind.shards_in_buffer
    # Validation and whitening read one shard while they still have the last.
    assert kind.shards_in_buffer <= max(held) <= kind.shards_in_buffer + 2


def test_histogram_shards_mix_the_whole_corpus_and_spare_held_out_views(small_corpus, short_shards):
    trainer = rnktm.HistogramTrainer(small_corpus.folder, RNKTM, TrainingSettings())
    card, counts = trainer.model.card, small_corpus.histograms()
    rows = {sequence.id: row for row, sequence in enumerate(small_corpus.sequences)}
    wanted = [
        (label, histogram.tobytes())
        for label, name in enumerate(card.sequences)
        for histogram in np.delete(counts[rows[name]], card.held_out_views, 0)
        if histogram.any()
    ]
    shards = [trainer.read(shard) for shard in range(trainer.shards)]
    assert Counter((n, h.tobytes()) for shard in shards for n, h in shard) == Counter(wanted)
    assert len(shards) > 5
    assert all(len({label for label, _ in shard}) == len(card.sequences) for shard in shards)


def test_a_corpus_in_which_nothing_moves_is_refused(stored, tmp_path):
    for path in shutil.copytree(stored / "corpus", tmp_path / "corpus").glob("shards/*"):
        with h5py.File(path, "r+") as file:
            file["histograms"][...] = 0
    with pytest.raises(InputError, match="too few of its views have any moving tracks"):
        train(tmp_path / "corpus", tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_loss_that_diverges_is_never_saved(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(NKTM, "widths", lambda self: (4, 4, 8))
    with pytest.raises(InputError, match="diverged"):
        train(stored / "corpus", tmp_path, TrainingSettings(input_scale=1e30), model="nktm")
    assert not (tmp_path / CHECKPOINT_FILE).exists()


@pytest.fixture
def unfinished(stored, tmp_path):
    """What commit 1cbd04e left when stopped before the last of 40 epochs, each of one step.

    `finished.safetensors` has the weights that it reached when run again.
    """
    shutil.unpack_archive(STORED / "unversioned-checkpoint.tar.xz", tmp_path, filter="data")
    settings = LiftSettings(epochs=40, width=8)
    return lambda: train(stored / "clips", tmp_path / "model", settings, model="motion-lift")


def test_a_checkpoint_from_before_it_had_a_version_resumes(unfinished, tmp_path):
    history = read_arrays(tmp_path / "model" / CHECKPOINT_FILE)["history"].tolist()
    model, expected = unfinished(), read_arrays(tmp_path / "finished.safetensors")
    assert [[e.loss, e.held_out_view_accuracy] for e in model.card.epochs[:-1]] == history
    for name, weights in model.state_dict().items():
        if not name.startswith("whiten"):  # the last step's batch differs, but its rate is tiny
            np.testing.assert_allclose(weights.cpu(), expected[name], rtol=2e-3, atol=1e-5)


def test_a_checkpoint_that_cannot_be_used_is_named(unfinished, tmp_path):
    path = tmp_path / "model" / CHECKPOINT_FILE
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=f"{CHECKPOINT_FILE}: not a complete .* starts anew"):
        unfinished()
    for version, cause in ((1, "damaged"), (2, "format version 2")):
        write_bundle(path, Progress(format_version=version), {})
        with pytest.raises(InputError, match=f"{CHECKPOINT_FILE}: {cause}"):
            unfinished()
