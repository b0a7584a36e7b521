"""PyTorch Datasets."""

from typing import TYPE_CHECKING

from rnktm_bench.lazy import lazy_exports

if TYPE_CHECKING:
    from rnktm_bench.loaders.ixmas import IXMAS, pad_collate

__getattr__ = lazy_exports(__name__, {"IXMAS": "ixmas", "pad_collate": "ixmas"})
__all__ = ["IXMAS", "pad_collate"]
