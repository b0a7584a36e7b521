"""The data of `ixmas-wild`: clean crops to train on, and performances under simulated filming."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rnktm_bench._support.parallel import map_processes, require_written
from rnktm_bench._support.paths import cache_dir, require_writable
from rnktm_bench._support.storage import file_fingerprint, fingerprint, seeded
from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.poses import Poses
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.protocol_data import ProtocolData, Videos
from rnktm_bench.generators.filming.backgrounds import find_pictures
from rnktm_bench.generators.filming.conditions import CONDITIONS, FILMING_VERSION, Filming
from rnktm_bench.methods.registry import Need
from rnktm_bench.video.anonymous import write_anonymous
from rnktm_bench.video.files import open_footage
from rnktm_bench.video.footage import Footage, Mirrored

_TRAINING_CAMERA, _FILMED_CAMERAS = "0", ("1", "2", "3")


class WildVideos(ProtocolData):
    """View "0" is that camera's crops. Each condition is a view of its own, in which every
    performance is seen from one of the other side cameras, the same under all conditions.

    The videos are made once, and kept in the cache.
    """

    def __init__(self, crops: Videos, backgrounds: str | Path | None, workers: int) -> None:
        self.crops, self.where, self.motions = crops, crops.where, crops.motions
        if crops.catalog.variant != "crops":
            raise InputError(f"{self.where}: ixmas-wild needs IXMAS's crops, not its full frames")
        pictures = find_pictures(Path(backgrounds)) if backgrounds else []
        look = fingerprint(FILMING_VERSION, *map(file_fingerprint, pictures))
        cameras = [entry.view for entry in crops.catalog.entries]
        clean = [i for i, camera in enumerate(cameras) if camera == _TRAINING_CAMERA]
        drawn = [seeded(name, "camera").choice(_FILMED_CAMERAS) for name in crops.performances]
        filmed = [i for i, camera in enumerate(cameras) if camera == drawn[i]]
        self._originals = clean + filmed * len(CONDITIONS)
        self.performances = [crops.performances[i] for i in self._originals]
        infos = [crops.infos[i].model_copy(update={"view": 0}) for i in clean]
        self._paths: list[Path | None] = [None] * len(clean)
        jobs = {}
        for view, condition in enumerate(CONDITIONS, 1):
            for i in filmed:
                info = crops.infos[i]
                infos.append(info.model_copy(update={"id": f"{info.id}_{condition}", "view": view}))
                name = fingerprint(info.id, crops.fingerprints[i], condition)
                self._paths.append(path := cache_dir() / "filmed" / look / f"{name}.mp4")
                if not path.exists():
                    jobs[path] = crops.catalog.footage(i), condition, info.id, path
        if jobs:
            require_writable(next(iter(jobs)).parent)
        map_processes(partial(_film, pictures), list(jobs.values()), workers, "Filming")
        require_written(jobs)
        behind = f"{len(pictures)} given" if pictures else "generated"
        summary = {
            "name": "ixmas-wild",
            "variant": f"{crops.summary.variant} under simulated filming, on {behind} backgrounds",
            "fingerprint": fingerprint(crops.summary.fingerprint, look),
            "frame_counts": fingerprint(crops.summary.frame_counts, look),
            "views": {name: view for view, name in enumerate((_TRAINING_CAMERA, *CONDITIONS))},
        }
        self.infos, self.summary = infos, crops.summary.model_copy(update=summary)

    def source(self, index: int, mirrored: bool, cache: Path | None = None) -> CachedVideo:
        path = self._paths[index]
        footage = open_footage(path) if path else self.crops.catalog.footage(self._originals[index])
        return CachedVideo(Mirrored(footage) if mirrored else footage, cache)

    def save(self, index: int, stem: Path) -> Path:
        return write_anonymous(self.source(index, False).footage, stem)

    def lacks(self, need: Need) -> str | None:
        return self.crops.lacks(need)

    def holds(self, footage: Footage) -> bool:
        return self.crops.holds(footage)

    def _poses(self, index: int) -> Poses | None:
        return self.crops.poses(self._clean(index), False)

    def boxes(self, index: int, mirrored: bool) -> np.ndarray:
        return self.crops.boxes(self._clean(index), mirrored)

    def _clean(self, index: int) -> int:
        if self._paths[index]:
            raise InputError(f"{self.place(index)}: filmed clips have only frames and tracks")
        return self._originals[index]


def _film(pictures: Sequence[Path], job: tuple[Footage, str, str, Path]) -> None:
    crop, condition, seed, path = job
    Filming(crop, condition, seed, pictures).write(path)
