"""Public names that are imported on first use, because torch and Numba take seconds to load."""

import gc
from collections.abc import Callable
from importlib import import_module


def lazy_exports(package: str, modules: dict[str, str]) -> Callable[[str], object]:
    """A module `__getattr__` that finds each name in the given module of `package`."""

    def get(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        collecting = gc.isenabled()
        gc.disable()  # searching for garbage slows the import of torch
        try:
            return getattr(import_module(f"{package}.{modules[name]}"), name)
        finally:
            if collecting:
                gc.enable()

    return get
