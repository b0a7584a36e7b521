"""A user's class, partial or instance as a choice. Its settings are its constructor's keywords."""

import copy
import inspect
import sys
from annotationlib import Format, ForwardRef
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from rnktm_bench._support.records import Record
from rnktm_bench.errors import InputError
from rnktm_bench.methods.base import Context, Method
from rnktm_bench.methods.choice import Choice
from rnktm_bench.methods.own.adapter import OwnMethod
from rnktm_bench.methods.own.held import PLAIN
from rnktm_bench.methods.own.identity import DESCRIPTIONS, Identity
from rnktm_bench.methods.registry import MethodEntry, Need
from rnktm_bench.methods.settings import NoSettings, checked, recorded

_signature = partial(inspect.signature, annotation_format=Format.FORWARDREF)
_BY_NAME = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
# For a keyword with no annotation, by the type of its default.
_IMPLIED: dict[type, Any] = {kind: kind for kind in (bool, float, list, tuple)}
_IMPLIED |= {int: int | float, str: str | PathLike}


class OwnChoice(Choice):
    """`argument` is the import path that `wanted` was found by, if it was."""

    def __init__(self, wanted: Any, argument: str) -> None:
        self.declaring: Any = wanted.func if isinstance(wanted, partial) else wanted
        self.is_instance = not isinstance(self.declaring, type)
        if self.is_instance and not hasattr(wanted, "fit"):
            raise InputError(f"{argument or repr(wanted)}: not a class, nor an instance with `fit`")
        self.kind: Any = type(wanted) if self.is_instance else self.declaring
        self.wanted, self.is_imported = wanted, bool(argument)
        self.name = getattr(self.declaring, "name", self.kind.__name__)
        module = self.kind.__module__
        if module == "__main__":
            module = Path(getattr(sys.modules[module], "__file__", module)).name
        self.argument = argument or f"{module}:{self.kind.__qualname__}"
        signature = inspect.Signature()
        with suppress(Exception):  # an annotation may name what only a type checker imports
            signature = _signature(self.kind)
            signature = inspect.signature(self.kind, eval_str=True)
        self.takes_context = next(iter(signature.parameters), None) == "context"
        parameters = list(signature.parameters.values())[1 if self.takes_context else 0 :]
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
        self.keywords = {p.name: p for p in parameters if p.kind in _BY_NAME}

    def configure(self, given: Mapping[str, Any], shared: Record | None) -> None:
        if self.is_instance:
            if given:
                raise InputError(f"{self.name} is an instance; give settings to its constructor")
            self.values, self.has_command = self._read_instance()
        else:
            bound = {}
            if isinstance(self.wanted, partial):
                if len(self.wanted.args) > len(self.keywords):
                    raise InputError(f"{self.name}: has more arguments than its constructor takes")
                bound = dict(zip(self.keywords, self.wanted.args, strict=False))
                bound |= self.wanted.keywords
            self.values = self._checked(bound) | self._checked(given)
            self.has_command = _can_be_typed(self.values)
        defaults = {
            k: recorded(self.keywords[k].default) for k in self.values if k in self.keywords
        }
        shown = {name: recorded(value) for name, value in self.values.items()}
        self.changed = {k: v for k, v in shown.items() if k not in defaults or v != defaults[k]}

    def entry(self) -> MethodEntry:
        for name, argument in (("fit", "training"), ("predict", "clips")):
            function = getattr(self.kind, name, None)
            if not callable(function):
                raise InputError(f"it has no {name}(self, {argument})")
            try:
                _signature(function).bind("self", argument)
            except TypeError:
                raise InputError(f"{name} must be callable as {name}(self, {argument})") from None
        for name, keyword in self.keywords.items():
            if keyword.default is keyword.empty and not (self.is_instance or name in self.values):
                raise InputError(f"its constructor requires {name}; add --set {self.name}.{name}=")
        needs = getattr(self.declaring, "needs", None) or ()
        needs = (needs,) if isinstance(needs, str) else tuple(needs)
        if unknown := [need for need in needs if need not in get_args(Need)]:
            raise InputError(f"needs has {unknown[0]!r}; choose from {', '.join(get_args(Need))}")
        return MethodEntry(self.name, self.argument, "", needs=needs)

    def start(self, context: Context) -> Method:
        context = replace(context, entry=self.entry(), settings=NoSettings())
        return OwnMethod(context, self.kind, self._create, self.values)

    def key(self) -> Hashable:
        is_class = self.is_imported or self.wanted is self.kind
        return self.name if is_class else id(self.wanted)

    def set_arguments(self) -> list[str] | None:
        if self.is_instance and self.is_imported:
            return []
        return super().set_arguments() if self.has_command else None

    def _create(self, context: Context) -> Any:
        """A copy of all that it is given too, or it could carry labels from fit to fit."""
        try:
            fresh = copy.deepcopy(self.wanted if self.is_instance else self.values)
        except (TypeError, RuntimeError) as error:
            raise InputError(f"each fit needs a copy of it, but {error}") from None
        if self.is_instance:
            return fresh
        return self.kind(context, **fresh) if self.takes_context else self.kind(**fresh)

    def _checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        types: dict[str, Any] = dict.fromkeys(given if self.takes_any else (), Any)
        for name, keyword in self.keywords.items():
            types[name] = keyword.annotation
            if keyword.annotation is keyword.empty or isinstance(
                keyword.annotation, str | ForwardRef
            ):
                value = given.get(name, "")
                is_object = value is None or not _can_be_typed(value)  # which no default describes
                types[name] = Any if is_object else _IMPLIED.get(type(keyword.default), Any)
        return checked(self.name, types, given)

    def _read_instance(self) -> tuple[dict[str, Any], bool]:
        """How it differs from a default one, and whether its constructor would make it again."""
        usual, identity = {}, Identity.of(self.kind)
        with suppress(Exception):
            usual = vars(self.kind())
        differing = {
            name: value
            for name, value in getattr(self.wanted, "__dict__", {}).items()
            if name in self.keywords or (isinstance(value, PLAIN) and name[0] != "_")
            if name not in DESCRIPTIONS
            if name not in usual or recorded(value) != recorded(usual[name])
        }
        named = {name: value for name, value in differing.items() if name in self.keywords}
        with suppress(Exception):
            code, weights = identity.fingerprints(self.kind(**named))
            if code == (own := identity.fingerprints(self.wanted))[0]:
                has_name = self.name == getattr(self.kind, "name", self.kind.__name__)
                return named, has_name and weights == own[1] and _can_be_typed(named)
        return differing, False


def _can_be_typed(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(_can_be_typed, value.values() if isinstance(value, dict) else value))
    return isinstance(value, PLAIN)
