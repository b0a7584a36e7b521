"""The one exception that users are meant to see."""

import errno
from collections.abc import Mapping
from importlib.util import find_spec


class InputError(ValueError):
    """A file or setting cannot be used. The message is one line naming it and the cause."""


def is_disk_full(error: BaseException) -> bool:
    """Whether a write failed for want of space or quota."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def require_extra(module: str, extra: str, need: str) -> None:
    """Say how to install an optional library, before any work that needs it has begun."""
    if find_spec(module) is None:
        raise InputError(f'{need}: run pip install -e ".[{extra}]" in the clone')


def choose[T](kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Look up `name`, listing the valid names if it is not one of them."""
    if name not in choices:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(choices)}")
    return choices[name]
