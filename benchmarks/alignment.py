"""Precision of track alignment on rendered pairs: python benchmarks/alignment.py MOCAP [SEED].

A track's true place in the other view is that of the body's nearest visible point, with the same
offset. A match is right if the median distance from there, over its frames, is within a tolerance.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import KDTree
from tabulate import tabulate

from rnktm_bench.generators.labelled_video.recording import Recording
from rnktm_bench.generators.labelled_video.segments import Segment
from rnktm_bench.generators.mocap.sources import find_source
from rnktm_bench.generators.renderers.raster import corner_table
from rnktm_bench.generators.renderers.zbuffer import visible_points
from rnktm_bench.generators.scene.bodies import face_normals
from rnktm_bench.generators.scene.cameras import aim, cameras_at, project
from rnktm_bench.methods.kcca.alignment import align_tracks
from rnktm_bench.tracking.appearance import MomentDescriptors
from rnktm_bench.tracking.tracks import TRACK_FPS, Tracks
from rnktm_bench.video.encode import write_video
from rnktm_bench.video.files import open_footage

ANGLES, TAKES, SECONDS, SIZE = (10, 30, 60), 16, 3, (320, 240)
TOLERANCES_METRES = (0.05, 0.10)


def film(take, rng):
    """For the first view and each angle: tracks, the surface's pixels, and pixels a metre."""
    azimuth, zenith = rng.uniform(0, 360), rng.uniform(70, 90)
    cameras = cameras_at(*((azimuth + angle, zenith) for angle in (0, *ANGLES)))
    recording = Recording(Segment(take, "", take.id, 0.5, 0.5 + SECONDS), cameras, SIZE, 0)
    scene = recording.scene
    areas = np.linalg.norm(face_normals(scene.vertices[0].T[scene.faces]), axis=1)
    faces = rng.choice(len(areas), 8000, p=areas / areas.sum()).astype(np.int32)
    weights = rng.dirichlet(np.ones(3), len(faces)).astype(np.float32)
    surface = np.einsum("tapc,pc->tpa", scene.vertices[:, :, scene.faces[faces]], weights)
    first, corners = aim(cameras, recording.actor.joints)[0], corner_table(scene.faces)
    seen = [visible_points(pose, corners, first, faces, weights) for pose in scene.vertices]
    views = []
    for view in recording.views:
        with TemporaryDirectory() as folder:
            write_video(Path(folder, "view.mp4"), recording.frames(view), TRACK_FPS)
            rows = MomentDescriptors().compute(open_footage(Path(folder, "view.mp4")))
        camera = scene.cameras[view]
        scale = camera.intrinsics[0, 0] / scene.skeleton(view)[..., 2].mean()
        tracks = Tracks(rows["points"], rows["start"])
        views.append((tracks, rows["level"], project(surface, camera.projections), scale))
    return views, seen


def errors_in_metres(left, right, seen, matches):
    a, b = left[0][matches[:, 0]], right[0][matches[:, 1]]
    errors = np.zeros(a.points.shape[:2])
    for frame, visible in enumerate(seen):
        here = a.start[:, None] + np.arange(errors.shape[1]) == frame
        own, other = left[2][frame, visible], right[2][frame, visible]
        nearest = KDTree(own).query(a.points[here])[1]
        expected = a.points[here] + (other - own)[nearest]
        errors[here] = np.linalg.norm(b.points[here] - expected, axis=1)
    return np.median(errors, 1) / right[3]


def same_place(left, right):
    """The control: mutual nearest neighbours in the picture, at one moment and level."""
    a, b = (np.c_[v[0].points.mean(1), 1e4 * v[0].start, 1e4 * v[1]] for v in (left, right))
    (distance, forward), backward = KDTree(b).query(a), KDTree(a).query(b)[1]
    rows = np.flatnonzero((backward[forward] == np.arange(len(a))) & (distance < 1e3))
    return np.c_[rows, forward[rows]]


def aligned(left, right):
    return align_tracks(left[0], right[0], (left[1], right[1]))


def film_takes(mocap, seed):
    rng, takes, scenes = np.random.default_rng(seed), find_source(mocap).takes, []
    for take in (takes[i] for i in rng.permutation(len(takes))):
        if len(take.motion().resampled(TRACK_FPS)) > (SECONDS + 0.5) * TRACK_FPS:
            views, seen = film(take, rng)
            if all(len(view[0]) for view in views):
                scenes.append((views, seen))
        if len(scenes) == TAKES:
            break
    return scenes


def report(scenes):
    rows = []
    for number, angle in enumerate(ANGLES, 1):
        for match in (aligned, same_place):
            started = time.perf_counter()
            found = [match(views[0], views[number]) for views, _ in scenes]
            milliseconds = 1000 * (time.perf_counter() - started) / len(scenes)
            errors = np.concatenate(
                [
                    errors_in_metres(views[0], views[number], seen, matches)
                    for (views, seen), matches in zip(scenes, found, strict=True)
                ]
            )
            right = [100 * np.mean(errors < tolerance) for tolerance in TOLERANCES_METRES]
            share = 100 * len(errors) / sum(len(views[0][0]) for views, _ in scenes)
            refused = sum(not len(matches) for matches in found)
            rows.append([angle, match.__name__, *right, share, refused, milliseconds])
    headers = ["degrees", "", *(f"% within {t} m" for t in TOLERANCES_METRES), "% matched"]
    print(tabulate(rows, [*headers, "pairs refused", "ms"], floatfmt=".1f"))
    strangers = [(a[0][0], b[0][1]) for a in scenes for b in scenes if a is not b]
    accepted = sum(len(aligned(*pair)) > 0 for pair in strangers)
    print(f"Pairs of different takes that gave matches: {accepted} of {len(strangers)}")


if __name__ == "__main__":
    report(film_takes(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1))
