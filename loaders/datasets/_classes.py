"""A line for each public dataset. They are apart from its file, as they import torch."""

from rnktm_bench.loaders.clip_dataset import ClipDataset


class IXMAS(ClipDataset, dataset="ixmas"): ...


class UWA3DII(ClipDataset, dataset="uwa3dii"): ...


class NUCLA(ClipDataset, dataset="nucla"): ...


class UCFSports(ClipDataset, dataset="ucf-sports"): ...


class JHMDB(ClipDataset, dataset="jhmdb"): ...


class NTU60(ClipDataset, dataset="ntu60"): ...


class NTU120(ClipDataset, dataset="ntu120"): ...
