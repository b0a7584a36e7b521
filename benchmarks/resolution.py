"""What small frames cost dt and r-nktm: python benchmarks/resolution.py.

The built-in motions are drawn from five cameras at 192x256, and tracked at that size and at 48x64.
"""

import cv2
import numpy as np

from rnktm_bench import RNKTM
from rnktm_bench._support.storage import seeded
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.generators.renderers.flat import FlatRenderer
from rnktm_bench.generators.renderers.flat_camera import random_camera
from rnktm_bench.generators.scene.bodies import random_body
from rnktm_bench.generators.scene.cameras import FIVE_CAMERAS, CameraPath, aim
from rnktm_bench.generators.scene.scene import Scene
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.svm import SVMSettings, fit_svm
from rnktm_bench.tracking.profile import RECOGNITION
from rnktm_bench.tracking.tracks import TRACK_FPS

SIZES = (192, 256), (48, 64)
TO_PIXELS = np.array([[2, 0, 96], [0, 2, 128], [0, 0, 1]])


def descriptors(model, take):
    """(views, sizes, values). The costume depends on the performer alone."""
    rng, look = seeded(take.subject), seeded(take.subject)
    actor = random_body(rng).perform(take.motion().resampled(TRACK_FPS))
    cameras = [CameraPath.fixed(matrix) for matrix in aim(FIVE_CAMERAS, actor.joints)]
    cameras = [CameraPath(c.poses, TO_PIXELS @ c.intrinsics, SIZES[0]) for c in cameras]
    random_camera(actor.joints, look)  # motion-lift draws a camera first, and then the costume
    renderer, found = FlatRenderer(Scene([actor], cameras), look), []
    empty = np.full(SIZES[0][::-1], np.nan, np.float32)
    for view in range(len(cameras)):
        noise = 60 + rng.standard_normal((len(actor.joints), *empty.shape), np.float32)
        drawn = np.array(list(renderer.draw(view, empty)))
        frames = np.where(np.isnan(drawn), noise, drawn)
        for size in SIZES:
            resized = (cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames)
            tracks = RECOGNITION.follow(map(cv2.convertScaleAbs, resized), TRACK_FPS)
            found.append(model.encode_tracks(tracks))
    return np.reshape(found, (len(FIVE_CAMERAS), len(SIZES), -1))


def main():
    model, takes = RNKTM.pretrained("cpu"), builtin_source(performers=8, repetitions=1).takes
    whole = np.array([descriptors(model, take) for take in takes])
    training = Training((), *np.array([(take.label, take.subject) for take in takes]).T)
    for name, width in (("dt", len(model.codebook)), ("r-nktm", None)):
        for number, size in enumerate(SIZES):
            views = whole[:, :, number, :width].swapaxes(0, 1)
            svms = [fit_svm(view, training, 0, SVMSettings().c_grid) for view in views]
            right = [[svm.score(view, training.labels) for view in views] for svm in svms]
            mean = 100 * np.array(right)[~np.eye(len(views), dtype=bool)].mean()
            print(f"{name} at {size[0]}x{size[1]}: {mean:.1f}% over 20 pairs (synthetic)")


if __name__ == "__main__":
    main()
