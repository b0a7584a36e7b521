"""Options that several commands share."""

from typing import Annotated, Any

from typer import Option

Workers = Annotated[int | None, Option(help="How many workers make tracks.  [default: one a core]")]
Seed = Annotated[int, Option(help="Seed of every random choice.")]


def split_list(text: str) -> list[str]:
    """Names typed with commas or spaces between them."""
    return text.lower().replace(",", " ").split()


def given(**options: object) -> dict[str, Any]:
    """The options that the user set, so that defaults are written in one place."""
    return {name: value for name, value in options.items() if value is not None}
