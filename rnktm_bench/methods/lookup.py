"""From what a user names, and its settings, to a method that is ready to start."""

import sys
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from rnktm_bench._support.records import Record
from rnktm_bench.errors import InputError, choose
from rnktm_bench.methods.choice import Choice
from rnktm_bench.methods.registry import METHODS
from rnktm_bench.methods.settings import Settings, settings_by_name

ENTRY_POINT_GROUP = "rnktm_bench.methods"

Wanted = Any  # a name, an import path, a class, a `functools.partial` of one, or an instance


def installed_methods() -> dict[str, str]:
    """The import path of each method that another package has registered."""
    found = {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    return {name: path for name, path in found.items() if name not in METHODS}


def find_methods(
    methods: Wanted, settings: Settings = None, shared: Record | None = None
) -> list[Choice]:
    """One method or several, each with its `settings`. The name "all" stands for all of ours.

    A user's class is imported here, so that a slip stops a run before it begins. Every method
    that takes settings of the type of `shared` starts from those.
    """
    is_one = (
        isinstance(methods, str) or hasattr(methods, "fit") or not isinstance(methods, Iterable)
    )
    choices: list[Choice] = []
    for wanted in [methods] if is_one else methods:
        is_all = isinstance(wanted, str) and wanted.lower() == "all"
        choices += map(_find, METHODS if is_all else [wanted])
    if not choices:
        raise InputError(f"no method was named; choose from {', '.join(METHODS)}")
    if not isinstance(shared, Record | None):
        raise InputError(f"expected an object of settings, not {shared!r}; see `settings`")
    origins: dict[str, str] = {}
    given = settings_by_name(settings, dict.fromkeys(choice.name for choice in choices))
    for choice in choices:
        if origins.setdefault(choice.name, choice.argument) != choice.argument:
            raise InputError(
                f"{origins[choice.name]} and {choice.argument} are both called {choice.name!r}; "
                "give one another `name`"
            )
        choice.configure(given[choice.name], shared)
    return list({choice.key(): choice for choice in choices}.values())


def require_own_name(name: object) -> str:
    """A name for a user's method in tables, which cannot be one of ours."""
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"a method's name must be some text, not {name!r}")
    if name.strip().lower() in METHODS:
        raise InputError(f"{name!r} is the name of a built-in method; give yours another")
    return name.strip()


def _find(wanted: Wanted) -> Choice:
    if not isinstance(wanted, str):
        return _own(wanted)
    if ":" in wanted:
        file, _, attribute = wanted.rpartition(":")
        module = Path(file).stem if file.endswith(".py") else file
        # A command, unlike `python`, does not look in the working folder.
        folder = str((Path(file).parent if file.endswith(".py") else Path()).absolute())
        if folder not in sys.path:
            sys.path.append(folder)
        found = _import(f"{module}:{attribute}")
        if file.endswith(".py") and not Path(file).samefile(str(sys.modules[module].__file__)):
            raise InputError(f"{file}: another module is called {module}; rename the file")
        return _own(found, f"{Path(file).name}:{attribute}")
    if (name := wanted.lower()) in METHODS:
        return Choice(METHODS[name])
    try:
        path = choose("method", name, {**dict.fromkeys(METHODS, ""), **installed_methods()})
    except InputError as error:
        raise InputError(f"{error}, or give your own as module:Class") from None
    return _own(_import(path), name, name)


def _import(path: str) -> object:
    try:
        return resolve_name(path)
    except Exception as error:
        raise InputError(f"{path}: cannot be imported ({error!r})") from error


def _own(wanted: object, argument: str = "", name: str = "") -> Choice:
    from rnktm_bench.methods.own.choice import OwnChoice

    choice = OwnChoice(wanted, argument)
    choice.name = require_own_name(name or choice.name)
    return choice
