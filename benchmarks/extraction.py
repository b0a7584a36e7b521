"""CPU milliseconds a frame of extraction on one thread, and the gain from a second worker.

python benchmarks/extraction.py VIDEO... [--peer "COMMAND {}"]

Ratios are to the peer, or without one to OpenCV's Farnebäck flow alone. The gain is given for
two workers on one video, and then on a video each.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
import time
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from tabulate import tabulate

from rnktm_bench import TrackerSettings, extract
from rnktm_bench._support.parallel import map_processes
from rnktm_bench.video.decode import Video
from rnktm_bench.video.encode import write_video


def opencv_flow(path):
    for earlier, later in pairwise(Video(path, threads=1).grey_frames()):
        levels = len(TrackerSettings().levels(*earlier.shape))
        flags = cv2.OPTFLOW_FARNEBACK_GAUSSIAN
        cv2.calcOpticalFlowFarneback(earlier, later, None, 0.5**0.5, levels, 10, 2, 7, 1.5, flags)


def seconds(job):
    """By the clock, and of CPU in this process and those that it waited for."""
    started, before = time.perf_counter(), sum(os.times()[:4])
    job()
    return time.perf_counter() - started, sum(os.times()[:4]) - before


def run_peer(command, video):
    words = [word.replace("{}", str(video)) for word in shlex.split(command)]
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def measure(path, peer, scratch):
    frames, (_, height, width, _) = len(Video(path).times()), Video(path).read([0]).shape
    yardstick = partial(run_peer, peer) if peer else opencv_flow
    # The yardstick's time on one frame is what it takes to start, and is taken off.
    write_video(scratch / "one.avi", islice(Video(path).rgb_frames(), 1), 25)
    jobs = {"whole": partial(yardstick, path), "start": partial(yardstick, scratch / "one.avi")}
    for descriptors in ("all", "shape"):
        one, two = (partial(extract, path, descriptors, workers=count) for count in (1, 2))
        both = partial(map_processes, lambda job: len(job()), [one, one], 2, "Timing")
        jobs |= {(descriptors, 1): one, (descriptors, 2): two, (descriptors, "each"): both}
    improved = TrackerSettings(improved=True)
    jobs["improved"] = partial(extract, path, settings=improved, workers=1)
    # The best of three rounds, so that neither compiling nor a slow spell favours one job.
    best = np.min([list(map(seconds, jobs.values())) for _ in range(3)], axis=0)
    wall, cpu = (dict(zip(jobs, column, strict=True)) for column in best.T)

    other = cpu["whole"] - cpu["start"]
    row = [f"{path.name}, {width}x{height}", f"{1000 * other / frames:.1f}"]
    for kind in ("all", "shape"):
        row.append(f"{1000 * cpu[kind, 1] / frames:.1f} ({other / cpu[kind, 1]:.1f}x)")
        row.append(
            f"{wall[kind, 1] / wall[kind, 2]:.2f}; {2 * wall[kind, 1] / wall[kind, 'each']:.2f}"
        )
    return [*row, f"{cpu['improved'] / cpu['all', 1]:.2f}x"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--peer", help="a command, with {} for the video")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    os.environ |= {"OPENCV_FOR_THREADS_NUM": "1", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        rows = [measure(path, arguments.peer, Path(scratch)) for path in arguments.videos]
    yardstick = "peer" if arguments.peer else "OpenCV's flow alone"
    headers = ["video", yardstick, "all descriptors", "two workers", "shape", "two workers"]
    print(tabulate(rows, [*headers, "cost of --improved"], "pipe", disable_numparse=True))


if __name__ == "__main__":
    main()
