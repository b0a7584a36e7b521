"""The arguments that would make a result again. Placeholders stand for the user's paths."""

from collections.abc import Collection
from pathlib import Path

from rnktm_bench.data.protocol import Protocol
from rnktm_bench.evaluation.protocols import PROTOCOLS


def data_arguments(
    protocol: Protocol,
    data: str | Path | None,
    actors: Collection[str] | str | None,
    pattern: str | None,
    fps: float | None,
) -> list[str]:
    """The options that say which data a command works on."""
    name = protocol.name if protocol.name in PROTOCOLS else f"{protocol.name}.toml"
    names = actors if isinstance(actors, str) else ",".join(map(str, actors or ()))
    place = "DATA" if data else None
    return arguments(protocol=name, data=place, actors=names, pattern=pattern, fps=fps)


def arguments(**options: object) -> list[str]:
    """Of the options that have a value."""
    return [word for name, value in options.items() if value for word in (f"--{name}", str(value))]
