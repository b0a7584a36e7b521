"""Accuracy of `fit` and `predict` from a few examples, and the time to add a class.

python benchmarks/few_examples.py IXMAS

For each development actor and camera, the examples are the other three actors' from that camera.
"""

import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from tabulate import tabulate

from rnktm_bench import fit, predict
from rnktm_bench.loaders import IXMAS

BANDS = (0.5, 0.8)


def link(entries, folder):
    for entry in entries:
        (folder / entry.label).mkdir(parents=True, exist_ok=True)
        (folder / entry.label / Path(entry.path).name).symlink_to(entry.path)


def accuracy(entries, count, scratch):
    rng, outcomes = np.random.default_rng(0), []
    for actor, view in sorted({(entry.subject, entry.view) for entry in entries}):
        by_class = defaultdict(list)
        for entry in entries:
            by_class[entry.label] += [entry] * (entry.subject != actor and entry.view == view)
        folder = Path(tempfile.mkdtemp(dir=scratch))
        link(
            (own[i] for own in by_class.values() for i in rng.permutation(9)[:count]), folder / "x"
        )
        fit(folder / "x", folder / "model")
        tested = [entry for entry in entries if entry.subject == actor and entry.view != view]
        answers = predict(folder / "model", [entry.path for entry in tested])
        outcomes += [(a.score, a.label == e.label) for a, e in zip(answers, tested, strict=True)]
        shutil.rmtree(folder)
    scores, right = np.array(outcomes).T
    bands = (right[np.digitize(scores, BANDS) == band] for band in range(len(BANDS) + 1))
    return [count, *(100 * part.mean() for part in (right, *bands))]


def seconds_to_add_a_class(entries, scratch):
    """From an empty cache, so the new videos are read for the first time."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    os.environ["RNKTM_BENCH_HOME"] = str(folder)
    link((entry for entry in entries if entry.label != "pick-up"), folder / "x")
    fit(folder / "x", folder / "model")
    link(added := [entry for entry in entries if entry.label == "pick-up"], folder / "x")
    started = time.perf_counter()
    fit(folder / "x", folder / "model")
    return [len(added), len(entries) - len(added), time.perf_counter() - started]


def main(root):
    entries = list(IXMAS(root, subjects="development").catalog.entries)
    with tempfile.TemporaryDirectory() as scratch:
        rows = [accuracy(entries, count, scratch) for count in (1, 3, 9)]
        header = ["examples a class", "right (%)", "scored under 0.5", "0.5 to 0.8", "over 0.8"]
        print(tabulate(rows, header, "pipe", floatfmt=".1f"))
        sizes = (IXMAS(root, subjects=who, views=0).catalog.entries for who in ("alba", None))
        rows = [seconds_to_add_a_class(list(size), scratch) for size in sizes]
        print(tabulate(rows, ["new videos", "known videos", "s"], "pipe", floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
