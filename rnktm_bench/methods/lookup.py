"""From what a user names to a method: one of ours, an entry point, an import path or a class."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from rnktm_bench.errors import InputError, choose
from rnktm_bench.methods.registry import METHODS

if TYPE_CHECKING:
    from rnktm_bench.methods.base import Method

ENTRY_POINT_GROUP = "rnktm_bench.methods"

Wanted = str | type


@dataclass(frozen=True)
class Choice:
    name: str  # in results and tables
    argument: str  # what --methods takes to find it again
    load: "Callable[[], type[Method]]"


def installed_methods() -> dict[str, str]:
    """The import path of each method that another package has registered."""
    found = {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    return {name: path for name, path in found.items() if name not in METHODS}


def find_methods(methods: Sequence[Wanted] | Wanted) -> list[Choice]:
    """The name "all" stands for every one of ours."""
    given = [methods] if isinstance(methods, str | type) else methods
    if not given:
        raise InputError(f"no method was named; choose from {', '.join(METHODS)}")
    choices: dict[str, Choice] = {}
    for wanted in (one for w in given for one in (METHODS if str(w).lower() == "all" else [w])):
        choice = find_method(wanted)
        if (other := choices.setdefault(choice.name, choice)).argument != choice.argument:
            raise InputError(
                f"{other.argument} and {choice.argument} are both called {choice.name!r}; "
                "give one another `name`"
            )
    return list(choices.values())


def find_method(wanted: Wanted) -> Choice:
    """A user's class is imported here, so that a slip in its name stops a run before it begins."""
    if isinstance(wanted, type):
        module = wanted.__module__
        if module == "__main__":
            module = Path(getattr(sys.modules[module], "__file__", module)).name
        return _outside(wanted, f"{module}:{wanted.__qualname__}")
    if not isinstance(wanted, str):
        raise InputError(f"give the class {type(wanted).__name__} itself, not an instance of it")
    if ":" in wanted:
        file, _, attribute = wanted.rpartition(":")
        module = Path(file).stem if file.endswith(".py") else file
        # A command, unlike `python`, does not look in the working folder.
        folder = str((Path(file).parent if file.endswith(".py") else Path()).absolute())
        sys.path += [folder] * (folder not in sys.path)
        kind = _import(f"{module}:{attribute}")
        if file.endswith(".py") and not Path(file).samefile(str(sys.modules[module].__file__)):
            raise InputError(f"{file}: another module is called {module}; rename the file")
        return _outside(kind, f"{Path(file).name}:{attribute}")
    if (name := wanted.lower()) in METHODS:
        return Choice(name, name, METHODS[name].load)
    others = {**dict.fromkeys(METHODS, ""), **installed_methods()}
    try:
        path = choose("method", name, others)
    except InputError as error:
        raise InputError(f"{error}, or give your own as module:Class") from None
    return _outside(_import(path), name, name)


def require_own_name(name: object) -> str:
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"a method's name must be some text, not {name!r}")
    if name.strip().lower() in METHODS:
        raise InputError(f"{name!r} is the name of a built-in method; give yours another")
    return name.strip()


def _import(path: str) -> type:
    try:
        kind = resolve_name(path)
    except Exception as error:
        raise InputError(f"{path}: cannot be imported ({error!r})") from error
    if not isinstance(kind, type):
        raise InputError(f"{path}: not a class")
    return kind


def _outside(kind: type, argument: str, name: str = "") -> Choice:
    from rnktm_bench.methods.own.adapter import adapted

    name = require_own_name(name or getattr(kind, "name", kind.__name__))
    return Choice(name, argument, partial(adapted, kind))
