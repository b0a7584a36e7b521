"""PyTorch Datasets."""

import lazy_loader

from rnktm_bench.loaders.registry import LAYOUTS

# Each is imported on first use, as torch takes seconds. Editors read __init__.pyi instead.
_NAMES = {
    "clip_dataset": ["ClipCSV", "ClipFolder"],
    "datasets._classes": [layout.class_name for layout in LAYOUTS.values()],
    "samplers": ["Uniform", "Window"],
    "stereo": ["StereoPairs"],
    "stream": ["SyntheticStream"],
    "synthetic": ["SyntheticCorpus"],
}
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs=_NAMES)
