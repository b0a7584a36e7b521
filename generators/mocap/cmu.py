"""What is known about the CMU motion capture database and not stored in its files."""

import re
from pathlib import Path

from rnktm_bench.errors import InputError
from rnktm_bench.paths import dataset_dir
from rnktm_bench.progress import Meter

URL = "http://mocap.cs.cmu.edu/allasfamc.zip"
SHA256 = "4b0fc3a7ba3cbb2aa23948b4cefe7efa45edf864b2b5e00713659a4f2144a591"
USUAL_RATE = 120.0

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
    match = re.fullmatch(r"(\d{2,3})_(\d{2})", take)
    if not match:
        return USUAL_RATE
    subject, trial = map(int, match.groups())
    slow = (subject in _SUBJECTS_AT_60_HZ) != ((subject, trial) in _TAKES_UNLIKE_THEIR_SUBJECT)
    return 60.0 if slow else USUAL_RATE


def archive_path() -> Path:
    """Where `download` puts the official zip."""
    return dataset_dir("cmu") / "allasfamc.zip"


def download(url: str = URL, sha256: str = SHA256) -> Path:
    """Fetch the official zip (1.1 GB) unless it is here already, and check its SHA-256."""
    import pooch

    path = archive_path()
    try:
        downloader = pooch.HTTPDownloader(progressbar=Meter("Downloading CMU"))
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
    except OSError as error:
        raise InputError(
            f"{url}: download failed ({type(error).__name__}); you can save it yourself as {path}"
        ) from None
    except ValueError:
        raise InputError(f"{url}: the download does not have the expected SHA-256") from None
    return path
