"""Parquet files and a dataset card, laid out as the Hugging Face hub expects."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from rnktm_bench import __version__

EXPORT_FORMAT_VERSION = 1
_FILE_BYTES = 500_000_000
_ROW_GROUP_BYTES = 32_000_000

Columns = dict[str, Any]  # lists, arrays with a row for each row, or Ragged
Config = dict[str, Iterator[Columns]]  # each split's rows, some at a time


class Ragged(list[np.ndarray]):
    """A column of arrays that differ in their first dimension."""


def code(text: str) -> str:
    """Markdown that shows any text as it is."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{' '.join(text.splitlines())}{padding}{fence}"


def write_hub_folder(
    folder: Path,
    title: str,
    configs: Mapping[str, Config],
    paragraphs: Sequence[str],
    classes: Sequence[str] = (),
) -> None:
    """The first configuration is the default. `classes` names the values of the column `label`."""
    label = {"label": {"_type": "ClassLabel", "names": list(classes)}} if classes else {}
    metadata = {
        "huggingface": json.dumps({"info": {"features": label}}),
        "rnktm-bench export": str(EXPORT_FORMAT_VERSION),
    }
    header = ["---", f"pretty_name: {json.dumps(title)}", "license: other", "configs:"]
    for position, (name, splits) in enumerate(configs.items()):
        default = ["  default: true"] if position == 0 else []
        header += [f"- config_name: {name}", *default, "  data_files:"]
        (folder / name).mkdir()
        for split, batches in splits.items():
            header += [f"  - split: {split}", f"    path: {name}/{split}-*.parquet"]
            _write_split(folder / name / split, batches, metadata)
    made = f"Exported by rnktm-bench {__version__}, in export format {EXPORT_FORMAT_VERSION}."
    text = "\n\n".join(["\n".join([*header, "---"]), f"# {title}", *paragraphs, made])
    (folder / "README.md").write_text(text + "\n", encoding="utf-8")


def _write_split(stem: Path, batches: Iterable[Columns], metadata: dict[str, str]) -> None:
    import pyarrow.parquet as pq

    groups = _row_groups(batches, metadata)
    for number, first in zip(count(), groups):
        path = Path(f"{stem}-{number:05}.parquet")
        with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
            for group in chain([first], groups):
                writer.write_table(group)
                if path.stat().st_size > _FILE_BYTES:
                    break


def _row_groups(batches: Iterable[Columns], metadata: dict[str, str]) -> Iterator[Any]:
    import pyarrow as pa

    held, size = [], 0
    for columns in batches:
        held.append(pa.table({k: _column(v) for k, v in columns.items()}, metadata=metadata))
        size += held[-1].nbytes
        if size > _ROW_GROUP_BYTES:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)


def _column(values: Any) -> Any:
    import pyarrow as pa

    if isinstance(values, Ragged):
        offsets = np.cumsum([0, *map(len, values)], dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, _column(np.concatenate(values)))
    if isinstance(values, np.ndarray) and values.ndim > 1:
        inner = _column(values.reshape(-1, *values.shape[2:]))
        return pa.FixedSizeListArray.from_arrays(inner, values.shape[1])
    return pa.array(values)
