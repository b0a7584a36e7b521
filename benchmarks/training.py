"""The arithmetic rate of an R-NKTM epoch, beside that of large matrix products on the same device.

python benchmarks/training.py CORPUS
"""

import sys
import tempfile
import time
from itertools import pairwise

import numpy as np
import torch

from rnktm_bench import Corpus, TrainingSettings, train
from rnktm_bench.methods.rnktm.network import HIDDEN_UNITS
from rnktm_bench.training.device import choose_device


def product_rate(size):
    """The best of several products, in operations a second."""
    a, b = torch.rand(2, size, size, device=choose_device())
    seconds = []
    for _ in range(8):
        started = time.perf_counter()
        (a @ b)[0, 0].item()
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / min(seconds)


def timed_training(folder, epochs):
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        card = train(folder, out, TrainingSettings(epochs=epochs)).card
        return time.perf_counter() - started, card


def main(folder):
    corpus = Corpus(folder)
    # The difference leaves out starting and saving, and keeps reading, validation and checkpoints.
    (one, card), (two, _) = (timed_training(folder, epochs) for epochs in (1, 2))
    trained = np.isin([entry.id for entry in corpus.sequences], card.sequences)
    views = range(len(corpus.cameras))
    shots = [[(row, view) for view in views] for row in np.flatnonzero(trained)]
    moving = np.array([corpus.histograms_of(some).any(1) for some in shots])
    held_out = moving[:, card.held_out_views].sum()
    layers = [a * b for a, b in pairwise((len(corpus.codebook), *HIDDEN_UNITS, trained.sum()))]
    # A layer takes one product forward and two backward, but the input needs no gradient.
    operations = 2 * (
        (moving.sum() - held_out) * (3 * sum(layers) - layers[0]) + held_out * sum(layers)
    )
    rate, best = operations / (two - one), max(map(product_rate, (1024, 2048, 4096)))
    print(f"An epoch takes {two - one:.1f} s on {choose_device()}: {rate / 1e9:.0f} GFLOP/s,")
    print(f"which is {rate / best:.0%} of the {best / 1e9:.0f} GFLOP/s of a large product.")


if __name__ == "__main__":
    main(*sys.argv[1:])
