"""A method with its settings, before any of its code has run."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rnktm_bench._support.records import Record
from rnktm_bench.errors import InputError
from rnktm_bench.methods.registry import MethodEntry, load
from rnktm_bench.methods.settings import as_typed, changed

if TYPE_CHECKING:
    from rnktm_bench.methods.base import Context, Method


class Choice:
    """A built-in method, as `find_methods` gives it. `OwnChoice` does the same for a user's."""

    changed: dict[str, Any]  # the settings that differ from its defaults, as JSON

    def __init__(self, entry: MethodEntry) -> None:
        self._entry = entry
        self.name = entry.name  # in results and tables
        self.argument = entry.name  # what --methods takes to find it again
        self.settings: Record = load(f"methods.{entry.settings}")(**entry.fixed)

    def configure(self, given: Mapping[str, Any], shared: Record | None) -> None:
        """Check and take on the settings that the user gave."""
        usual = base = self.settings
        if shared and type(shared) is type(usual):
            base = type(usual)(**dict(shared) | self._entry.fixed)
        self.settings = changed(self.name, base, given)
        values = self.settings.model_dump(mode="json")
        self.changed = {k: values[k] for k, v in self.settings if v != getattr(usual, k)}
        if refused := self.changed.keys() & self._entry.fixed:
            raise InputError(f"{self.name}.{min(refused)} cannot be changed")

    def entry(self) -> MethodEntry:
        """What it declares. A user's class that is not shaped as a method is refused here."""
        return self._entry

    def start(self, context: Context) -> Method:
        """The method itself, with its networks loaded."""
        kind = load(f"methods.{self._entry.path}")
        return kind(replace(context, entry=self._entry, settings=self.settings))

    def key(self) -> Hashable:
        """Equal for two that need only one run."""
        return self.name

    def set_arguments(self) -> list[str] | None:
        """The `--set` options that give these settings, or None if no command can."""
        texts = {k: as_typed(v) if isinstance(v, str) else repr(v) for k, v in self.changed.items()}
        return [word for k, text in texts.items() for word in ("--set", f"{self.name}.{k}={text}")]
