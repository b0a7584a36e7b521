"""The arguments that would make a result again. Placeholders stand for the user's paths."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from rnktm_bench.data.protocol import Protocol
from rnktm_bench.evaluation.protocols import PROTOCOLS


class DataRequest(NamedTuple):
    """Which clips `evaluate`, `study`, `task` or `score` is to work on, as the user gave that."""

    protocol: Protocol
    data: str | Path | None = None
    actors: Collection[str] | str | None = None
    pattern: str | None = None
    fps: float | None = None
    backgrounds: str | Path | None = None

    def arguments(self) -> list[str]:
        """As a command's options."""
        protocol, data, actors, pattern, fps, backgrounds = self
        name = protocol.name if protocol.name in PROTOCOLS else f"{protocol.name}.toml"
        names = actors if isinstance(actors, str) else ",".join(map(str, actors or ()))
        return arguments(
            protocol=name,
            data=data and "DATA",
            actors=names,
            pattern=pattern,
            fps=fps,
            backgrounds=backgrounds and "BACKGROUNDS",
        )


def arguments(**options: object) -> list[str]:
    """Of the options that have a value."""
    return [word for name, value in options.items() if value for word in (f"--{name}", str(value))]
