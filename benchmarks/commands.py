"""Seconds and peak memory of each command, at one size and at ten times that. Needs psutil.

python benchmarks/commands.py MOCAP IXMAS VIDEO

MOCAP holds at least 200 takes. Kernels are compiled before anything is timed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psutil
from tabulate import tabulate

from rnktm_bench._support.paths import cache_dir
from rnktm_bench.loaders.datasets.ixmas import ACTORS
from rnktm_bench.video.decode import Video
from rnktm_bench.video.encode import write_video

LOADER = """
import sys
from torch.utils.data import DataLoader
from rnktm_bench.loaders import IXMAS, StereoPairs, Uniform
clips = IXMAS(sys.argv[1], {options})
dataset = {dataset}
workers = dict(num_workers=2, multiprocessing_context="fork")
for _ in DataLoader(dataset, 16, shuffle=True, collate_fn=dataset.collate, **workers): pass
"""


def measure(*arguments):
    """Memory is summed over all processes, with shared pages counted once."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    for tick in cycle(range(25)):
        if process.poll() is not None:
            break
        try:
            if tick == 5:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
        except psutil.Error:
            pass  # it has just ended
        time.sleep(0.02)
    if process.returncode not in (0, 1 if "verify" in arguments else 0):
        sys.exit(f"failed: {arguments}")
    return [time.perf_counter() - started, peak / 2**20]


def run_all(mocap, ixmas, video, times):
    frames = list(islice(Video(video).rgb_frames(), 100))
    write_video(Path("video.mp4"), islice(cycle(frames + frames[::-1]), 200 * times), 30)
    Path("clips").mkdir()
    for path in (path for actor in ACTORS[:times] for path in ixmas.rglob(f"{actor}[123]_*.avi")):
        Path("clips", path.name).symlink_to(path)
        if "_cam0_" in path.name:
            (folder := Path("examples", path.name.split("_")[2])).mkdir(parents=True, exist_ok=True)
            (folder / path.name).symlink_to(path)
    data = "--protocol ixmas-pairwise --data clips"
    evaluate = f"evaluate {data}"
    commands = {
        "generate": f"generate --mocap {mocap} --limit {20 * times} --out corpus",
        "train": "train --corpus corpus --out model",
        "export, a corpus": "export corpus --out corpus-export",
        "extract": "extract video.mp4 --out rows.npz",
        "extract, as text": "extract video.mp4 --out rows.txt",
        "preview": "preview video.mp4",
        "extract, a folder": "extract clips --out rows",
        "datasets verify": "datasets verify ixmas --data clips",
        "evaluate": evaluate,
        "evaluate, tracks cached": f"{evaluate} --out again",
        "evaluate, results kept": evaluate,
        "table": "table results --by all",
        "figures": "figures results",
        "leaderboard build": "leaderboard build results",
        "task": f"task {data}",
        "fit": "fit examples --out actions",
        "predict": "predict actions clips",
        "export, features": "export ixmas --data clips --out clips-export",
        "render": f"render --limit {2 * times} --out rendered",
    }
    figures = {name: measure("-m", "rnktm_bench", *line.split()) for name, line in commands.items()}
    tests = (path.read_text().split()[1:] for path in Path("task").glob("*/test.csv"))
    guesses = (f"{row.split(',')[0]},walk" for rows in tests for row in rows)
    Path("guesses.csv").write_text("\n".join(["id,label", *guesses]))
    figures["score"] = measure("-m", "rnktm_bench", *f"score guesses.csv {data} --method m".split())
    for name, options, dataset in (
        ("16 frames", "sampler=Uniform(16)", "clips"),
        ("16 of flow", "sampler=Uniform(16), output='flow'", "clips"),
        ("features, tracks cached", "output='features'", "clips"),
        ("stereo pairs", "", "StereoPairs(clips, sampler=Uniform(16))"),
    ):
        figures[f"an epoch of {name}"] = measure(
            "-c", LOADER.format(options=options, dataset=dataset), "clips"
        )
    return figures


def main(*paths):
    inputs, runs = [Path(path).absolute() for path in paths], []
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_dir().absolute() / "kernels"))
    for times in (1, 1, 10):  # the first run compiles
        folder = tempfile.mkdtemp()
        os.chdir(folder)
        os.environ["RNKTM_BENCH_HOME"] = folder
        runs.append(run_all(*inputs, times))
        shutil.rmtree(folder)
    rows = [[name, *runs[1][name], *runs[2][name]] for name in runs[1]]
    print(
        tabulate(
            rows,
            ["command", "s", "MB", "s, ten times", "MB"],
            "pipe",
            floatfmt=("", ".1f", ".0f", ".1f", ".0f"),
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
