"""How well the followed box overlaps the true one on JHMDB.

python benchmarks/actor_boxes.py JHMDB BOXES.csv [SUBJECTS]

After a header, BOXES.csv has a row for each annotated frame: the video's name without its
extension, the frame from 1, and the box's left, top, width and height.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from rnktm_bench._support.parallel import map_processes
from rnktm_bench.loaders import JHMDB
from rnktm_bench.tracking.boxes import overlap
from rnktm_bench.tracking.profile import RECOGNITION
from rnktm_bench.video.footage import at_rate


def compare(job):
    """For the followed box and for the whole frame: overlap, and the share of the truth inside."""
    footage, rows = job
    followed = np.zeros((len(footage.times()), 4))
    numbers = at_rate(footage.times(), RECOGNITION.tracking_at(footage.fps)[0])
    for view in RECOGNITION.views(footage):
        followed[numbers[view.window.frames]] = view.window.seen_boxes()
    rows = rows[np.isin(rows[:, 0] - 1, numbers)]
    truth = np.hstack([rows[:, 1:3], rows[:, 1:3] + rows[:, 3:]])
    candidates = followed[rows[:, 0] - 1], np.array([0, 0, 320, 240])
    return [(overlap(truth, b).mean(), overlap(truth, b, of_first=True).mean()) for b in candidates]


def main(jhmdb, boxes, subjects=None):
    rows = defaultdict(list)
    for name, *numbers in list(csv.reader(Path(boxes).read_text("utf-8").splitlines()))[1:]:
        rows[name].append(list(map(int, numbers)))
    catalog = JHMDB(jhmdb, subjects=subjects).catalog
    jobs = [(f, np.array(rows[f.path.stem])) for f in map(catalog.footage, range(len(catalog)))]
    found = np.array(map_processes(compare, jobs, None, "Following"))
    print(f"{len(found)} clips")
    for name, (union, inside) in zip(
        ("followed", "whole frame"), found.transpose(1, 2, 0), strict=True
    ):
        print(
            f"{name}: mean overlap {union.mean():.2f}, over 0.5 in {np.mean(union > 0.5):.0%} of "
            f"clips, under 0.1 in {np.mean(union < 0.1):.0%}; holds {inside.mean():.0%}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
