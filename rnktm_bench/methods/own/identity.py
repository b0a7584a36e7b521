"""What tells one method from another on a board, besides its settings: its code and its weights."""

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from rnktm_bench._support.storage import fingerprint
from rnktm_bench.methods.own.code import OwnCode, nested, unsaved_code
from rnktm_bench.methods.own.files_read import FilesRead
from rnktm_bench.methods.own.held import PLAIN, reach

Facts = set[tuple[str, str, str]]  # "code" or "weights", where it was found, and its value

DESCRIPTIONS = ("name", "pretraining", "source", "takes_seen")
_DEVICE = re.compile(r"(cpu|cuda|mps)(:\d+)?")

_known: WeakKeyDictionary[type, Identity] = WeakKeyDictionary()


class Identity:
    """Of someone's class. It outlives a run, as do the caches that the class may fill."""

    def __init__(self, kind: type) -> None:
        self.own = OwnCode(kind)
        self.files = FilesRead(self.own)
        self._folder = Path(getattr(inspect.getmodule(kind), "__file__", None) or ".").parent
        self._of_class: Facts = set()
        self._left: Facts = set()

    @classmethod
    def of(cls, kind: type, settings: Iterable[object] = ()) -> Identity:
        """As a run with these values of its settings begins."""
        if kind not in _known:
            _known[kind] = cls(kind)
        identity = _known[kind]
        identity.files.forget_named()  # another run's settings may have named them
        for path in (value for value in settings if isinstance(value, str | PurePath)):
            identity.files.note_name(str(path), identity._folder)
        # What its last run left in its globals, such as a model loaded on first use, is no change.
        if (facts := identity._class_facts(kind)) != identity._left:
            identity._of_class = identity._left = facts
        return identity

    def end_run(self, kind: type) -> None:
        """Note what the run has left in its class and globals."""
        self._left = self._class_facts(kind)

    def fingerprints(self, *instances: object) -> tuple[str, str]:
        """Of its code, and of the arrays that it starts from.

        Of new `instances`, only what they agree on counts: the rest comes from their seeds.
        """
        held = set.intersection(*(set(self._facts(reach(each))) for each in instances))
        facts = sorted(self._of_class | held)
        code, weights = ([f[1:] for f in facts if f[0] == part] for part in ("code", "weights"))
        return fingerprint(code), fingerprint(weights) if weights else ""

    def _class_facts(self, kind: type) -> Facts:
        found = list(reach(kind, self.own))
        code = [thing for *_, thing in found if isinstance(thing, type | FunctionType)]
        facts = set(self._facts(found))
        wanted = {(each.__module__, each.__qualname__.partition(".")[0]) for each in code}
        facts.add(("code", kind.__qualname__, self.own.fingerprint(wanted)))
        for function in (each for each in code if isinstance(each, FunctionType)):
            module = function.__globals__.get("__name__", "")
            facts.add(("code", function.__qualname__, unsaved_code(module, function.__code__)))
            for constant in (c for each in nested(function.__code__) for c in each.co_consts):
                if isinstance(constant, str):
                    self.files.note_name(constant, self._folder)
        return facts

    def _facts(self, found: Iterable[tuple[str, object, Any]]) -> Iterator[tuple[str, str, str]]:
        for path, holder, thing in found:
            if isinstance(thing, np.ndarray | torch.Tensor):
                yield "weights", path, _contents(thing)
            elif isinstance(thing, PLAIN) and self._is_own(holder) and self._counts(path, thing):
                yield "code", path, str(thing)

    def _is_own(self, holder: object) -> bool:
        """A library's objects hold much that changes from one process to the next."""
        return self.own.has(getattr(holder, "__module__", None))

    def _counts(self, path: str, value: object) -> bool:
        """Where a method runs and where its files lie are no part of it."""
        if path.removeprefix("/").partition("/")[0] in DESCRIPTIONS:
            return False
        if not isinstance(value, str | PurePath):
            return True
        self.files.note_name(str(value), self._folder)
        return not (PurePath(value).is_absolute() or _DEVICE.fullmatch(str(value)))


def _contents(array: np.ndarray | torch.Tensor) -> str:
    if isinstance(array, np.ndarray):
        return "" if array.dtype.hasobject else fingerprint(array)
    if torch.nn.parameter.is_lazy(array) or array.is_meta:
        return ""
    plain = (array.dequantize() if array.is_quantized else array).detach().to_dense()
    return fingerprint(plain.cpu().contiguous().flatten().view(torch.uint8).numpy())
