"""A small stereo set, rendered into the cache for those who have none."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from rnktm_bench import __version__
from rnktm_bench._support.paths import cache_dir
from rnktm_bench._support.storage import fingerprint, hold_lock, read_document, seeded
from rnktm_bench.errors import InputError
from rnktm_bench.generators.labelled_video.render import render
from rnktm_bench.generators.mocap.motion import Motion
from rnktm_bench.generators.mocap.sources import MotionSource, Take, builtin_source
from rnktm_bench.generators.scene.cameras import cameras_at
from rnktm_bench.loaders.rendered import RENDER_FILE, Rendering

TAKES, SECONDS, SIZE = 64, 3, (192, 144)
CAMERAS = cameras_at((-15, 75), (15, 75))

_BUILT_IN_PERFORMERS = 16  # enough to be left when the usual ten are tested


@dataclass(frozen=True)
class _Middle:
    """The middle seconds of a take. Each has a subject of its own, to vary the body."""

    take: Take
    id: str
    subject: str
    label = "pairs"

    def fingerprint(self) -> str:
        return self.take.fingerprint()

    def motion(self) -> Motion:
        whole = self.take.motion()
        frames = round(SECONDS * whole.fps)
        return whole[max(0, len(whole) - frames) // 2 :][:frames]


def render_stereo_set(
    mocap: MotionSource | None, barred: Collection[str], workers: int
) -> tuple[Path, str]:
    """Its folder and the name of its motions, which are any but the barred takes."""
    source = mocap or builtin_source(_BUILT_IN_PERFORMERS, repetitions=1)
    allowed = [take for take in source.takes if take.id not in barred]
    if not allowed:
        raise InputError(f"{source.name}: every take is tested, so none is left to render pairs of")
    rows = sorted(seeded("stereo set").permutation(len(allowed))[:TAKES])
    takes = [_Middle(t, t.id, fingerprint(t.id)) for t in (allowed[row] for row in rows)]
    contents = [(take.id, take.fingerprint()) for take in takes]
    folder = cache_dir() / "stereo" / fingerprint(__version__, contents, SECONDS, SIZE, CAMERAS)
    with hold_lock(folder.parent, wait=True):
        record = folder / RENDER_FILE
        if not (record.exists() and read_document(record, Rendering).complete):
            chosen = replace(source, takes=takes)
            render(chosen, folder, layout="stereo", cameras=CAMERAS, size=SIZE, workers=workers)
    return folder, source.name
