"""What is known about the CMU motion capture database and not stored in its files."""

import re
from pathlib import Path

from rnktm_bench.paths import dataset_dir
from rnktm_bench.storage import hold_lock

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
    from rnktm_bench.transfer import fetch

    path = archive_path() if folder is None else folder / archive_path().name
    with hold_lock(path.parent, wait=True):
        fetch(url, path, sha256)
    return path
