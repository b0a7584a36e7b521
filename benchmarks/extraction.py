"""CPU milliseconds a frame of extraction on one thread, beside OpenCV's Farnebäck flow alone.

python benchmarks/extraction.py VIDEO...
"""

import sys
import time
from functools import partial
from itertools import pairwise

import cv2
from tabulate import tabulate

from rnktm_bench import extract
from rnktm_bench.features.profile import RECOGNITION
from rnktm_bench.features.settings import TrackerSettings
from rnktm_bench.video.decode import Video


def opencv_flow(path):
    for earlier, later in pairwise(Video.open(path).grey_frames()):
        levels = len(TrackerSettings().levels(*earlier.shape))
        flags = cv2.OPTFLOW_FARNEBACK_GAUSSIAN
        cv2.calcOpticalFlowFarneback(earlier, later, None, 0.5**0.5, levels, 10, 2, 7, 1.5, flags)


JOBS = {
    "OpenCV's flow alone": opencv_flow,
    "all descriptors": partial(extract, workers=1),
    "shape": partial(extract, descriptors="shape", workers=1),
    "recognition profile": RECOGNITION.tracks,
}


def cpu_seconds(job, path):
    started = time.process_time()
    job(path)
    return time.process_time() - started


def main(paths):
    cv2.setNumThreads(1)
    rows = []
    for path in paths:
        shapes = [frame.shape for frame in Video.open(path).grey_frames()]
        # The better of two runs, so that compiling is not counted.
        times = [min(cpu_seconds(job, path) for _ in range(2)) for job in JOBS.values()]
        rows.append(["{1}x{0}".format(*shapes[0]), *(1000 * t / len(shapes) for t in times)])
    print(tabulate(rows, ["video", *JOBS], "pipe", floatfmt=".1f"))


if __name__ == "__main__":
    main(sys.argv[1:])
