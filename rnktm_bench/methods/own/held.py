"""Everything that a method holds or can reach through its own code: for its identity and size."""

import gc
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import _lru_cache_wrapper, partial
from logging import Logger
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Context
from rnktm_bench.methods.own.code import OwnCode, nested

PLAIN = (str, bytes, int, float, complex, np.generic, PurePath, type(None))

_NOT_THE_METHODS = (Clip, Context, Logger, ModuleType, BuiltinFunctionType)
_WITHOUT_WEIGHTS = {*sys.stdlib_module_names, "numpy", "torch", "scipy", "numba", "pydantic_core"}


class Opaque:
    """Stands for a compiled library's object, such as an ONNX session, whose size is unknown."""


def reach(
    root: object, own: OwnCode | None = None, caches: bool = False
) -> Iterator[tuple[str, object, Any]]:
    """Each array, plain value, class and function, as (its path from `root`, its holder, itself).

    With `own`, what those classes and functions refer to is followed too. With `caches`, so is
    what `functools.cache` has kept.
    """
    seen: dict[int, object] = {}  # which keeps them alive, so that no id is used twice
    todo: list[tuple[str, object, Any]] = [("", None, root)]
    while todo:
        path, holder, thing = item = todo.pop()
        if isinstance(thing, PLAIN):
            yield item
        elif not (id(thing) in seen or isinstance(thing, _NOT_THE_METHODS)):
            seen[id(thing)] = thing
            members: Iterable[tuple[object, Any]] = ()
            if isinstance(thing, type | FunctionType):
                # A library's wrapper takes the `__module__` of what it wraps, but not the globals.
                module = getattr(thing, "__globals__", {}).get("__name__", thing.__module__)
                if own and own.has(module):
                    yield item
                    members = _used_by(thing, own)
                members = [*members, ("wrapped", vars(thing).get("__wrapped__"))]
            elif isinstance(thing, Opaque) or hasattr(type(thing), "nbytes"):
                yield item
            else:
                members = [*_inside(thing, caches), ("class", type(thing))]
            holder = holder if isinstance(thing, dict | list | tuple | set | frozenset) else thing
            todo += reversed([(f"{path}/{key}", holder, member) for key, member in members])


def bytes_held(root: object, own: OwnCode | None = None) -> int | None:
    """The size of every array that it can reach, or None if it holds something opaque."""
    things = [thing for *_, thing in reach(root, own, caches=True)]
    if any(isinstance(thing, Opaque) for thing in things):
        return None
    arrays = [thing for thing in things if not isinstance(thing, (*PLAIN, type, FunctionType))]
    return sum(int(array.nbytes) for array in arrays)


def _inside(thing: Any, caches: bool) -> Iterable[tuple[object, Any]]:
    if isinstance(thing, dict):  # what is kept for a clip is no part of the model
        return [(_key(key), value) for key, value in thing.items() if not _is_clip(key)]
    if isinstance(thing, set | frozenset):
        return enumerate(sorted(thing, key=repr))
    if isinstance(thing, list | tuple):
        return enumerate(thing)
    if isinstance(thing, partial):
        return enumerate([thing.func, thing.args, thing.keywords])
    if isinstance(thing, MethodType | staticmethod | classmethod):
        return enumerate([thing.__func__, getattr(thing, "__self__", None)])
    if isinstance(thing, property):
        return [("getter", thing.fget)]
    if isinstance(thing, _lru_cache_wrapper):
        kept = gc.get_referents(thing) if caches else []
        return enumerate([thing.__wrapped__, [] if any(map(_is_clip, kept)) else kept])
    if isinstance(thing, torch.jit.ScriptModule):
        return thing.state_dict(keep_vars=True).items()
    if isinstance(getattr(thing, "__dict__", None), Mapping):
        if hasattr(thing, "py_func"):  # Numba's
            return [("function", thing.py_func)]
        return vars(thing).items()
    if type(thing).__module__.partition(".")[0] in _WITHOUT_WEIGHTS:
        return ()
    # Slots and scikit-learn's trees show their contents only in this way.
    return [("state", Opaque() if (state := _state(thing)) is None else state)]


def _state(thing: Any) -> object:
    try:
        return thing.__getstate__()
    except Exception:
        return None


def _used_by(code: type | FunctionType, own: OwnCode) -> list[tuple[object, Any]]:
    if isinstance(code, type):
        members = vars(code).items()
        public = [(k, v) for k, v in members if not k.startswith(("__", "_abc")) or callable(v)]
        return [*public, ("bases", code.__bases__)]
    names = list(dict.fromkeys(name for each in nested(code.__code__) for name in each.co_names))
    names = [name for name in names if not name.startswith("__")]
    used: list[tuple[object, Any]] = [("defaults", (code.__defaults__, code.__kwdefaults__))]
    used += [("closure", gc.get_referents(*code.__closure__ or ()))]
    spaces, visited = [code.__globals__], {code.__module__}
    for space in spaces:
        for name in (name for name in names if name in space):
            used.append((name, value := space[name]))
            if isinstance(value, ModuleType) and own.has(module := value.__name__):
                if module not in visited:
                    spaces.append(vars(value))
                visited.add(module)
    return used


def _is_clip(key: object) -> bool:
    return isinstance(key, Clip) or (isinstance(key, tuple | list) and any(map(_is_clip, key)))


def _key(key: object) -> str:
    return str(key) if isinstance(key, PLAIN) else ""
