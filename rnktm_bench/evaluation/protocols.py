"""Protocols, declared as data: here, or in a user's TOML file."""

import re
import tomllib
from itertools import combinations
from pathlib import Path
from typing import Any

from rnktm_bench.data.protocol import Protocol
from rnktm_bench.errors import InputError, choose

_MAX_FILE_BYTES = 1_000_000


def _protocol(name: str, dataset: str, cells: str, description: str, **rest: Any) -> Protocol:
    return Protocol(
        name=name, dataset=dataset, cells=tuple(cells.split()), description=description, **rest
    )


_TWO_VIEWS = " ".join(
    f"{a},{b}|{c}" for a, b in combinations("1234", 2) for c in "1234" if c not in (a, b)
)
_ALL_THREE = "1,2,3|1,2,3"

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        _protocol(
            "ixmas-pairwise",
            "ixmas",
            "pairwise",
            "Train on one camera, test on another; the same performances are in both",
        ),
        _protocol(
            "ixmas-pairwise-unseen-actors",
            "ixmas",
            "pairwise",
            "Train on one camera, test on another and on actors left out of training",
            subjects_per_fold=2,
        ),
        _protocol(
            "ixmas-same-view",
            "ixmas",
            "same-view",
            "The ceiling for unseen actors: train and test on the same camera",
            subjects_per_fold=2,
        ),
        _protocol(
            "uwa3dii-two-views", "uwa3dii", _TWO_VIEWS, "Train on two views, test on each other one"
        ),
        _protocol("nucla-cross-view", "nucla", "1,2|3", "Train on views 1 and 2, test on view 3"),
        _protocol(
            "nucla-skeleton-tracks",
            "nucla-skeletons",
            "1,2|3",
            "The same on tracks that are derived from its skeletons, with no video",
        ),
        _protocol(
            "ucf-sports-loo",
            "ucf-sports",
            "0|0",
            "Test each clip after training on all others and their mirror images",
            subjects_per_fold=1,
            mirror=True,
            score="mean-per-class",
        ),
        _protocol(
            "ucf-sports-split",
            "ucf-sports",
            "0|0",
            "Train on 103 clips, test on 47",
            split="103-47",
        ),
        _protocol("ntu60-cross-view", "ntu60", "2,3|1", "Train on cameras 2 and 3, test on 1"),
        *(
            _protocol(f"{dataset}-{split}", dataset, _ALL_THREE, description, split=split)
            for dataset, split, description in (
                ("ntu60", "cross-subject", "Train on 20 performers, test on the other 20"),
                ("ntu120", "cross-subject", "Train on 53 performers, test on the other 53"),
                ("ntu120", "cross-setup", "Train on the even setups, test on the odd ones"),
            )
        ),
        _protocol("own-pairwise", "own", "pairwise", "Your clips: each view against each other"),
        _protocol(
            "own-leave-one-view-out",
            "own",
            "leave-one-view-out",
            "Your clips: test on each view after training on all the others",
        ),
        _protocol(
            "synthetic-angles",
            "synthetic",
            " ".join(f"0|{view}" for view in range(14)),
            "Built-in motions: from the front to 13 other angles, on unseen performers",
            subjects_per_fold=2,
        ),
        _protocol(
            "demo-pairwise", "synthetic", "pairwise", "Every pair of cameras of a labelled corpus"
        ),
    )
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
        for key in fields.keys() & {"cells", "test_subjects"}:
            listed = fields[key] if isinstance(fields[key], list) else [fields[key]]
            fields[key] = [str(item).strip() for item in listed]
        for key in fields.keys() & {"dataset", "split", "score"}:
            fields[key] = str(fields[key]).strip().lower()
        fields.setdefault("name", re.sub(r"[^\w.+-]+", "-", path.stem))
        return Protocol(**fields)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
