"""What methods lose when IXMAS's crops are pasted into larger frames, at another scale and rate.

python benchmarks/pasted_ixmas.py IXMAS OUT [ACTORS] [METHODS]

Each clip is enlarged 1.5 to 3.2 times, put anywhere on a 320x240 canvas, and blended from 25 to 30
frames a second. OUT keeps those videos.
"""

import csv
import sys
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np

from rnktm_bench import Protocol, evaluate
from rnktm_bench._support.storage import seeded
from rnktm_bench.loaders import IXMAS
from rnktm_bench.video.encode import write_video

WIDTH, HEIGHT, FPS, ZOOMS = 320, 240, 30, (1.5, 3.2)


def pasted(footage, rng):
    frames, zoom = list(footage.grey_frames()), rng.uniform(*ZOOMS)
    size = [round(zoom * side) for side in frames[0].shape[::-1]]
    x, y = rng.integers(WIDTH - size[0]), rng.integers(HEIGHT - size[1])
    canvas = cv2.resize(rng.uniform(30, 80, (12, 16)), (WIDTH, HEIGHT))
    for moment in np.arange(0, len(frames) - 1, footage.fps / FPS):
        before, share = int(moment), moment % 1
        blend = (1 - share) * frames[before] + share * frames[before + 1]
        canvas[y : y + size[1], x : x + size[0]] = cv2.resize(
            blend, size, interpolation=cv2.INTER_CUBIC
        )
        yield cv2.cvtColor(cv2.convertScaleAbs(canvas), cv2.COLOR_GRAY2RGB)


def write_clips(ixmas, out, actors):
    catalog, rows = IXMAS(ixmas, subjects=actors).catalog, [("path", "label", "view", "subject")]
    for index, clip in enumerate(catalog.clips):
        footage, path = catalog.footage(index), out.absolute() / f"{clip.id}.mp4"
        if not path.exists():
            write_video(path, pasted(footage, seeded(clip.id)), FPS)
        for file, view in ((footage.path, f"crop{clip.view}"), (path, f"pasted{clip.view}")):
            rows.append((file, catalog.classes[clip.label], view, clip.subject))
    with (out / "clips.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return out / "clips.csv"


def main(ixmas, out, actors="development", methods="motion-lift"):
    kinds = [("crop", "crop"), ("crop", "pasted"), ("pasted", "pasted")]
    cells = [f"{s}{a}|{t}{b}" for s, t in kinds for a, b in permutations(range(5), 2)]
    protocol = Protocol(name="pasted", dataset="own", cells=cells)
    for result in evaluate(
        protocol, write_clips(ixmas, Path(out), actors), methods=methods.split(",")
    ):
        means = np.reshape(list(result.accuracies().values()), (len(kinds), -1)).mean(1)
        print(result.method, *(f"{s}|{t} {m:.1f}" for (s, t), m in zip(kinds, means, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
