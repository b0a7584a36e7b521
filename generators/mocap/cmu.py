"""What is known about the CMU motion capture database and not stored in its files."""

import re
from pathlib import Path

import numpy as np

from rnktm_bench._support.paths import dataset_dir
from rnktm_bench._support.storage import hold_lock
from rnktm_bench.generators.mocap.motion import unit

URL = "http://mocap.cs.cmu.edu/allasfamc.zip"
SHA256 = "4b0fc3a7ba3cbb2aa23948b4cefe7efa45edf864b2b5e00713659a4f2144a591"
USUAL_RATE = 120.0

_TAKE = re.compile(r"(\d{2,3})_(\d{2})")

# From CMU's listing and the capture headers kept in AMASS.
_SUBJECTS_AT_60_HZ = {
    *(33, 34, 42, 60, 61, 62, 74, 75, 77, 79, 80, 84, 87, 88, 89, 93),
    *(103, 106, 107, 115, 139, 141, 143),
}
_TAKES_UNLIKE_THEIR_SUBJECT = {
    *((74, 9), (77, 21), (77, 28), (84, 9), (88, 3), (89, 2), (139, 21), (139, 28)),
    *((90, 8), (90, 11), (121, 8), (121, 11), (136, 19)),
}

# Bones that mark CMU's skeletons, as ascending components: in the ASF files and most conversions
# the thighs and shins are splayed by 20 degrees, and the Daz conversion has one pair of legs.
_SPLAYED_LEG = (0, 0.34202, 0.93969)
_DAZ_THIGH, _DAZ_SHIN = (0, 0.01987, 0.9998), (0.01611, 0.11278, 0.99349)


def is_cmu_skeleton(offsets: np.ndarray) -> bool:
    """Whether joints at these offsets (joints, 3) are CMU's, in any unit and under any names."""
    bones = np.sort(np.abs(unit(offsets)), axis=1)
    marks = np.array([_SPLAYED_LEG, _DAZ_THIGH, _DAZ_SHIN])
    splayed, thighs, shins = (np.abs(bones[:, None] - marks).max(2) < 0.002).sum(0)
    return bool(splayed >= 4 or min(thighs, shins) >= 2)


def capture_rate(take: str) -> float:
    """The rate at which a take such as "79_01" was captured; 120 for names that are not CMU's."""
    match = _TAKE.fullmatch(take)
    if not match:
        return USUAL_RATE
    subject, trial = map(int, match.groups())
    slow = (subject in _SUBJECTS_AT_60_HZ) != ((subject, trial) in _TAKES_UNLIKE_THEIR_SUBJECT)
    return 60.0 if slow else USUAL_RATE


def subject_of(take: str) -> str:
    """ "79" for "79_01". Other names say nothing of who performs, so each stands for itself."""
    return take.partition("_")[0] if _TAKE.fullmatch(take) else take


def archive_path() -> Path:
    """Where `download` puts the official zip."""
    return dataset_dir("cmu") / "allasfamc.zip"


def download(url: str = URL, sha256: str = SHA256, folder: Path | None = None) -> Path:
    """Fetch the official zip (1.1 GB) unless it is here already, and check its SHA-256."""
    from rnktm_bench._support.downloads import fetch

    path = archive_path() if folder is None else folder / archive_path().name
    with hold_lock(path.parent, wait=True):
        fetch(url, path, sha256)
    return path
