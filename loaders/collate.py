"""Batching items whose sizes differ."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.data import default_collate


def pad_collate(batch: Sequence[tuple[Any, ...]], time_axis: int = 0) -> tuple[Any, ...]:
    """Inputs padded with zeros at their ends, labels, the inputs' lengths, and any metadata.

    An input of several parts, such as a stereo pair, gives a tuple of batches and of lengths.
    """
    inputs, labels, *metadata = zip(*batch, strict=True)
    if isinstance(inputs[0], torch.Tensor):
        padded, lengths = _pad(inputs, time_axis)
    else:
        parts = [_pad(part, time_axis) for part in zip(*inputs, strict=True)]
        padded, lengths = zip(*parts, strict=True)
    columns = [{key: [row[key] for row in rows] for key in rows[0]} for rows in metadata]
    return padded, default_collate(list(labels)), lengths, *columns


def _pad(tensors: Sequence[torch.Tensor], time_axis: int) -> tuple[Any, Any]:
    shapes = [tensor.shape for tensor in tensors]
    lengths = torch.tensor([shape[time_axis if len(shape) == 4 else 0] for shape in shapes])
    if len(set(shapes)) == 1:
        return default_collate([tensor.as_subclass(torch.Tensor) for tensor in tensors]), lengths
    largest = [max(sizes) for sizes in zip(*shapes, strict=True)]
    padded = torch.zeros(len(tensors), *largest, dtype=tensors[0].dtype)
    for row, tensor in zip(padded, tensors, strict=True):
        row[tuple(map(slice, tensor.shape))] = tensor
    return padded, lengths
