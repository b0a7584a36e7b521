"""CPU milliseconds a frame of extraction on one thread, and the gain from a second worker.

python benchmarks/extraction.py VIDEO... [--peer "COMMAND {}"]

Ratios are to the peer, or without one to OpenCV's Farnebäck flow alone.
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
from tabulate import tabulate

from rnktm_bench import TrackerSettings, extract
from rnktm_bench.video.decode import Video
from rnktm_bench.video.encode import write_video


def opencv_flow(path):
    for earlier, later in pairwise(Video(path, threads=1).grey_frames()):
        levels = len(TrackerSettings().levels(*earlier.shape))
        flags = cv2.OPTFLOW_FARNEBACK_GAUSSIAN
        cv2.calcOpticalFlowFarneback(earlier, later, None, 0.5**0.5, levels, 10, 2, 7, 1.5, flags)


def seconds(job, clock=time.process_time):
    """The best of three runs, so that compiling is not counted."""
    times = []
    for _ in range(3):
        started = clock()
        job()
        times.append(clock() - started)
    return min(times)


def peer_seconds(command, path):
    """Less its time on one frame, which is what it takes to start."""

    def run(video):
        words = [word.replace("{}", str(video)) for word in shlex.split(command)]
        job = partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)
        return seconds(job, lambda: os.times().children_user + os.times().children_system)

    with tempfile.TemporaryDirectory() as folder:
        write_video(Path(folder, "one.avi"), islice(Video(path).rgb_frames(), 1), 25)
        return run(path) - run(Path(folder, "one.avi"))


def measure(path, peer):
    frames, (_, height, width, _) = len(Video(path).times()), Video(path).read([0]).shape
    yardstick = peer_seconds(peer, path) if peer else seconds(partial(opencv_flow, path))
    row = [f"{path.name}, {width}x{height}", f"{1000 * yardstick / frames:.1f}"]
    for descriptors in ("all", "shape"):
        one, two = (partial(extract, path, descriptors, workers=count) for count in (1, 2))
        own = seconds(one)
        gain = seconds(one, time.perf_counter) / seconds(two, time.perf_counter)
        row += [f"{1000 * own / frames:.1f} ({yardstick / own:.1f}x)", f"{gain:.2f}x"]
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--peer", help="a command, with {} for the video")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    os.environ |= {"OPENCV_FOR_THREADS_NUM": "1", "OMP_NUM_THREADS": "1"}
    rows = [measure(path, arguments.peer) for path in arguments.videos]
    yardstick = "peer" if arguments.peer else "OpenCV's flow alone"
    headers = ["video", yardstick, "all descriptors", "two workers", "shape", "two workers"]
    print(tabulate(rows, headers, "pipe", disable_numparse=True))


if __name__ == "__main__":
    main()
