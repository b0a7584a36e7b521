"""Protocols by name, as the datasets declare them, or from a user's TOML file."""

import re
import tomllib
from pathlib import Path

from rnktm_bench.data.protocol import Protocol
from rnktm_bench.errors import InputError, choose
from rnktm_bench.loaders import layout
from rnktm_bench.loaders.datasets.own import OWN_PROTOCOLS
from rnktm_bench.loaders.registry import LAYOUTS

_MAX_FILE_BYTES = 1_000_000

# A corpus has no layout to declare these.
_ON_A_CORPUS = (
    layout.protocol(
        "synthetic-angles",
        " ".join(f"0|{view}" for view in range(14)),
        "Built-in motions: from the front to 13 other angles, on unseen performers",
        subjects_per_fold=2,
    ),
    layout.protocol("demo-pairwise", "pairwise", "Every pair of cameras of a labelled corpus"),
)
_BY_DATASET = {name: public.protocols for name, public in LAYOUTS.items()}
_BY_DATASET |= {"own": OWN_PROTOCOLS, "synthetic": _ON_A_CORPUS}

PROTOCOLS = {
    fields["name"]: Protocol.model_validate({"dataset": dataset} | fields)
    for dataset, declared in _BY_DATASET.items()
    for fields in declared
}


def find_protocol(wanted: str | Path | Protocol) -> Protocol:
    """By name, or from a .toml file."""
    if isinstance(wanted, Protocol):
        protocol = wanted
    elif str(wanted).lower().endswith(".toml"):
        protocol = _read(Path(wanted))
    else:
        protocol = choose("protocol", str(wanted), PROTOCOLS)
    if PROTOCOLS.get(protocol.name, protocol) != protocol:
        source = "" if wanted is protocol else f"{wanted}: "
        raise InputError(f"{source}{protocol.name} is the name of another, built-in protocol")
    return protocol


def _read(path: Path) -> Protocol:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MB")
    try:
        typed = tomllib.loads(path.read_text("utf-8-sig"))
        fields = {re.sub(r"[ -]", "_", key.strip().lower()): value for key, value in typed.items()}
        if len(fields) < len(typed):
            raise InputError("a setting is given twice, in two spellings")
        for key in fields.keys() & {"cells", "test_subjects", "splits", "test_clips_have"}:
            listed = fields[key] if isinstance(fields[key], list) else [fields[key]]
            fields[key] = [str(item).strip() for item in listed]
            if key in ("splits", "test_clips_have"):
                fields[key] = [word.lower() for word in fields[key]]
        for key in fields.keys() & {"dataset", "split", "score"}:
            fields[key] = str(fields[key]).strip().lower()
        fields.setdefault("name", re.sub(r"[^\w.+-]+", "-", path.stem))
        return Protocol(**fields)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
