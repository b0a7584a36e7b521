"""PyTorch Datasets."""

from typing import TYPE_CHECKING

from rnktm_bench.lazy import lazy_exports

if TYPE_CHECKING:
    from rnktm_bench.loaders.sampling import Uniform, Window
    from rnktm_bench.loaders.stereo import StereoPairs
    from rnktm_bench.loaders.stream import SyntheticStream
    from rnktm_bench.loaders.synthetic import SyntheticCorpus
    from rnktm_bench.loaders.videos import (
        IXMAS,
        NTU60,
        NTU120,
        NUCLA,
        UWA3DII,
        ClipCSV,
        ClipFolder,
        UCFSports,
    )

__getattr__ = lazy_exports(
    __name__,
    dict.fromkeys(
        ("IXMAS", "NTU60", "NTU120", "NUCLA", "UWA3DII", "ClipCSV", "ClipFolder", "UCFSports"),
        "videos",
    )
    | {
        "StereoPairs": "stereo",
        "SyntheticCorpus": "synthetic",
        "SyntheticStream": "stream",
        "Uniform": "sampling",
        "Window": "sampling",
    },
)
__all__ = [
    "IXMAS",
    "NTU60",
    "NTU120",
    "NUCLA",
    "UWA3DII",
    "ClipCSV",
    "ClipFolder",
    "StereoPairs",
    "SyntheticCorpus",
    "SyntheticStream",
    "UCFSports",
    "Uniform",
    "Window",
]
