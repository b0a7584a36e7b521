"""Validated values, and the versioned files that hold them."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from rnktm_bench.errors import InputError


class Record(BaseModel):
    """An immutable, validated value that can be stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(_first_problem(error)) from None


class Document(Record):
    """A record that is a whole file. Subclasses set both fields' defaults."""

    format: str
    format_version: int
    sealed_from: ClassVar[float] = float("inf")  # the first version whose files have a checksum

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        """The JSON of a file of an earlier version, as the present version would have it.

        This default is for versions that only add fields with defaults.
        """
        return content | {"format_version": cls.model_fields["format_version"].default}


def _first_problem(error: ValidationError) -> str:
    """One line about the first thing that failed validation."""
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ")
    return ": ".join([*map(str, problem["loc"]), message])
