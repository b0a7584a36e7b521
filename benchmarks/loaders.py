"""Our Datasets beside the ones that a researcher would write, and memory as a dataset grows.

python benchmarks/loaders.py corpus CORPUS
python benchmarks/loaders.py clips VIDEO...
python benchmarks/loaders.py memory CORPUS VIDEO
"""

import json
import multiprocessing
import re
import shutil
import sys
import tempfile
import time
from itertools import islice, product
from pathlib import Path

import av
import h5py
import numpy as np
import torch
from tabulate import tabulate
from torch.utils.data import DataLoader, Dataset

from rnktm_bench import Corpus
from rnktm_bench.generators.corpus.shard import shard_path
from rnktm_bench.loaders import NTU60, ClipFolder, SyntheticCorpus, SyntheticStream, Uniform, Window

BATCH = 256


class OpenEachTime(Dataset):
    def __init__(self, folder):
        self.items = []
        for path in sorted(Path(folder).glob("shards/*.h5")):
            with h5py.File(path) as file:
                self.items += [(path, *at) for at in np.ndindex(file["histograms"].shape[:2])]

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        path, sequence, view = self.items[index]
        with h5py.File(path) as file:
            return torch.from_numpy(file["histograms"][sequence, view].astype(np.float32)), sequence


class DecodeThenSample(Dataset):
    """With `frugal`, only the sampled frames are converted to RGB."""

    def __init__(self, paths, sampler, frugal):
        self.paths, self.sampler, self.frugal = paths, sampler, frugal

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        with av.open(self.paths[index]) as container:
            frames = [f if self.frugal else rgb(f) for f in container.decode(video=0)]
        chosen = self.sampler(np.arange(len(frames)) / 25, np.random.default_rng(index))
        clip = np.stack([rgb(frames[n]) if self.frugal else frames[n] for n in chosen])
        return torch.from_numpy(clip).permute(0, 3, 1, 2), 0


def rgb(frame):
    return frame.to_ndarray(format="rgb24")


def rate(dataset, batch, batches, workers=0):
    """Items a second, over whole batches."""
    shuffle = not isinstance(dataset, SyntheticStream) or None
    start = "fork" if workers else None  # any other way would time the import of torch
    loader = DataLoader(dataset, batch, shuffle, num_workers=workers, multiprocessing_context=start)
    started = time.perf_counter()
    count = sum(len(labels) for _, labels in islice(loader, batches))
    return count / (time.perf_counter() - started)


def corpus(folder):
    datasets = {
        "h5py, opened for each item": (OpenEachTime(folder), 40),
        "SyntheticCorpus": (SyntheticCorpus(folder), 800),
        "SyntheticStream": (SyntheticStream(folder), 800),
    }
    Corpus(folder).histograms()  # so that the system's cache is warm for all
    rates = {
        name: [rate(dataset, BATCH, batches, workers) for workers in (0, 2)]
        for name, (dataset, batches) in datasets.items()
    }
    plain = next(iter(rates.values()))
    rows = [
        [name, *(f"{r:,.0f} ({r / p:.1f}x)" for r, p in zip(found, plain, strict=True))]
        for name, found in rates.items()
    ]
    print(tabulate(rows, ["loader", "no workers", "two workers"], "pipe"))


def clips(*videos):
    rows = []
    for video, sampler in product(videos, (Window(16, 2, random=True), Uniform(16))):
        with tempfile.TemporaryDirectory() as root:
            # Copies, so that nothing learnt about one file helps with the next.
            Path(root, "a").mkdir()
            paths = [shutil.copy(video, f"{root}/a/{n}{Path(video).suffix}") for n in range(6)]
            ours = ClipFolder(root, sampler=sampler)
            loaders = [DecodeThenSample(paths[:3], sampler, frugal) for frugal in (False, True)]
            *others, own = (1000 / rate(dataset, 1, None) for dataset in (*loaders, ours))
        ratios = [f"{other:.0f} ({other / own:.1f}x)" for other in others]
        rows.append([Path(video).name, type(sampler).__name__, *ratios, f"{own:.0f}"])
    print(tabulate(rows, ["video", "sampler", "decode all", "convert only 16", "ours"], "pipe"))


def repeated_corpus(source, folder, times):
    """The same shards under new numbers, as links."""
    manifest = json.loads(Path(source, "manifest.json").read_text())
    shards = manifest["sequences"][-1]["shard"] + 1
    (folder / "shards").mkdir()
    for number in range(times * shards):
        shard_path(folder, number).symlink_to(shard_path(Path(source).absolute(), number % shards))
    manifest["sequences"] = [
        entry | {"id": f"{entry['id']}-{copy}", "shard": entry["shard"] + copy * shards}
        for copy in range(times)
        for entry in manifest["sequences"]
    ]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.copy(Path(source, "codebook.safetensors"), folder)


def repeated_video(video, folder, times):
    shots = product(range(1, 18), range(1, 41), (1, 2, 3), (1, 2), range(1, 61))
    for setup, performer, camera, take, action in islice(shots, times * 5688):
        name = f"S{setup:03}C{camera:03}P{performer:03}R{take:03}A{action:03}_rgb.avi"
        (folder / name).symlink_to(Path(video).absolute())


def peak_megabytes(kind, folder):
    """Of a new process that opens the dataset and reads from it."""
    if kind is NTU60:
        dataset = kind(folder, sampler=Uniform(16))
        rate(dataset, 8, 50)
    else:
        dataset = kind(folder)
        rate(dataset, BATCH, 800)
    return len(dataset), int(
        re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    ) / 1024


def memory(folder, video):
    rows = []
    for kind in (SyntheticCorpus, SyntheticStream, NTU60):
        rows.append([kind.__name__])
        for times in (1, 10):
            with (
                tempfile.TemporaryDirectory() as root,
                multiprocessing.get_context("spawn").Pool(1) as pool,
            ):
                repeat, source = (
                    (repeated_video, video) if kind is NTU60 else (repeated_corpus, folder)
                )
                repeat(source, Path(root), times)
                rows[-1] += pool.apply(peak_megabytes, (kind, root))
    print(tabulate(rows, ["loader", "items", "MB", "items", "MB"], "pipe", floatfmt=".0f"))


if __name__ == "__main__":
    {"corpus": corpus, "clips": clips, "memory": memory}[sys.argv[1]](*sys.argv[2:])
