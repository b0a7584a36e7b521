"""Settings by name, as `--set NAME.key=value` and `settings=` give them: checking and recording."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from rnktm_bench._support.records import Record
from rnktm_bench.errors import InputError

Settings = Mapping[str, Any] | None  # {"NAME.key": value}, or {"NAME": {"key": value}}

_WORDS = {"true": True, "false": False, "none": None, "null": None}


class NoSettings(Record):
    """Of a method that has none."""


class _Typed(str):
    """Text from a command line, where 3 is a number unless the setting takes only text."""


def parse_settings(texts: Iterable[str] | None) -> dict[str, str]:
    """What each `--set NAME.key=value` gave, as `settings=` takes it."""
    settings: dict[str, str] = {}
    for text in texts or ():
        name, sign, value = map(str.strip, text.partition("="))
        if not sign:
            raise InputError(f"{text}: a setting needs = and a value")
        if settings.setdefault(name, _Typed(value)) != value:
            raise InputError(f"{name} is set twice")
    return settings


def settings_by_name(settings: Settings, names: Collection[str]) -> dict[str, dict[str, Any]]:
    """For each of `names`, whose case is free, its settings. Any for another name is refused."""
    found: dict[str, dict[str, Any]] = {name: {} for name in names}
    for given, value in (settings or {}).items():
        if isinstance(value, Mapping) and _match(given, names):
            name, values = given, value
        else:
            name, _, key = given.rpartition(".")
            values = {key: value}
        if not (owner := _match(name, names)):
            raise InputError(f"{given}: expected NAME.key, where NAME is {' or '.join(names)}")
        if twice := found[owner].keys() & values.keys():
            raise InputError(f"{owner}.{min(twice)} is set twice")
        found[owner] |= values
    return found


def checked(name: str, types: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` settings of the method `name`, each as the type that `types` has for it."""
    values = {}
    for typed, value in given.items():
        if not (key := _match(typed, types)):
            raise InputError(
                f"{name} has no setting {typed!r}; it has {', '.join(types) or 'none'}"
            )
        if key in values:
            raise InputError(f"{name}.{key} is set twice")
        values[key] = _converted(f"{name}.{key}", value, types[key])
    return values


def changed[R: Record](name: str, usual: R, given: Mapping[str, Any]) -> R:
    """`usual` with the `given` settings, checked."""
    fields = type(usual).model_fields
    values = checked(name, {key: field.annotation for key, field in fields.items()}, given)
    try:
        return type(usual)(**dict(usual) | values)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def recorded(value: Any) -> Any:
    """A setting as JSON. An object is described, and a path keeps nothing of this machine."""
    if isinstance(value, str | PurePath) and PurePath(value).is_absolute():
        return PurePath(value).name
    if isinstance(value, list | tuple):
        return list(map(recorded, value))
    if isinstance(value, Mapping):
        return {str(key): recorded(each) for key, each in value.items()}
    return to_jsonable_python(value, inf_nan_mode="strings", bytes_mode="hex", fallback=_described)


def as_typed(value: Any) -> str:
    """A recorded setting as `--set` takes it."""
    if isinstance(value, list) and value and all(type(each) in (int, float) for each in value):
        return ",".join(map(as_typed, value))
    if isinstance(value, str) and _literal(value) == value == value.strip():
        return value
    return repr(value).removesuffix(".0")


def _match(typed: str, names: Collection[str]) -> str | None:
    def loose(name: str) -> str:
        return name.strip().lower().replace("-", "_")

    return typed if typed in names else next((n for n in names if loose(n) == loose(typed)), None)


def _converted(what: str, value: Any, kind: Any) -> Any:
    value = value.item() if getattr(value, "shape", None) == () else value  # from a NumPy sweep
    readings = [value, [value]]
    if isinstance(value, str):
        items = [_literal(item.strip()) for item in value.strip("[]()").split(",")]
        readings = [str(value), value.lower(), _literal(value), items]
        if isinstance(value, _Typed):
            readings.insert(0, _literal(value))
    adapter: TypeAdapter[Any] = TypeAdapter(tuple[Any])
    with suppress(Exception):  # a user's annotation may be one that cannot be checked
        adapter = TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))
    faults = []
    for reading in readings:
        try:
            return adapter.validate_python([reading])[0]
        except ValidationError as error:
            faults.append(error.errors()[0])
    # The fault that lies deepest is in an item of a list, and so tells most.
    fault = max(faults, key=lambda each: sum(isinstance(step, int) for step in each["loc"]))
    raise InputError(f"{what}: {fault['msg']}, not {value!r}")


def _literal(text: str) -> Any:
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    return str(text)


def _described(value: Any) -> Any:
    if getattr(value, "shape", None) == ():
        return value.item()
    return getattr(value, "__qualname__", None) or re.sub(r" at 0x\w+", "", repr(value))
