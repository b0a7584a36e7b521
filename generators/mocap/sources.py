"""Choosing where motion comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Literal, Protocol

from rnktm_bench._support.paths import printable
from rnktm_bench.errors import InputError, choose
from rnktm_bench.generators.mocap import cmu
from rnktm_bench.generators.mocap.gravity import UP_AXES
from rnktm_bench.generators.mocap.motion import Motion
from rnktm_bench.generators.mocap.procedural import SCRIPTS, ProceduralTake
from rnktm_bench.generators.mocap.takes import MocapTake, decode_text, scan_takes

UpAxes = str | Mapping[str, str] | None  # one for every take, or one for each of some takes by id


class Take(Protocol):
    """One recording. It is picklable, and reads nothing until asked."""

    @property
    def id(self) -> str:
        """Unique within its source."""

    @property
    def label(self) -> str | None:
        """The action, if it is known."""

    @property
    def subject(self) -> str | None:
        """The performer, if known."""

    def fingerprint(self) -> str:
        """A short hash of everything that decides the motion."""

    def motion(self) -> Motion:
        """At its true rate. Raises InputError if it cannot be read."""


@dataclass(frozen=True)
class MotionSource:
    """Takes, and where they came from. `find_source` and `builtin_source` make one."""

    kind: Literal["cmu", "files", "built-in"]
    name: str
    takes: Sequence[Take]
    passed_over: str = ""  # a count of the files beside them that are in other formats

    def summary_of_others(self) -> str:
        """The end of a summary's line."""
        return f"; passed over {self.passed_over} (not BVH or ASF/AMC)" if self.passed_over else ""

    def with_up(self, up: UpAxes) -> MotionSource:
        """With the files' axis that points up given: x, y, z, -x, -y or -z."""
        if not up:
            return self
        files = {take.id: take for take in self.takes if isinstance(take, MocapTake)}
        if not files:
            raise InputError(f"{self.name}: an up axis is for motion capture files; give --mocap")
        for name, axis in (dict.fromkeys(files, up) if isinstance(up, str) else up).items():
            if name not in files:
                raise InputError(f"{self.name}: has no take {name!r} to set an up axis for")
            axis = axis.strip().lower().removeprefix("+")
            choose("up axis", axis, UP_AXES)
            files[name] = replace(files[name], up=axis)
        return replace(self, takes=[files.get(take.id, take) for take in self.takes])

    def __str__(self) -> str:
        return {
            "cmu": f"CMU motion capture, from {self.name}",
            "files": f"motion capture files in {self.name}",
            "built-in": "built-in procedural motions (not motion capture)",
        }[self.kind]


def builtin_source(performers: int = 10, repetitions: int = 3) -> MotionSource:
    """Keyframed takes of the 11 IXMAS actions, labelled with their action and performer."""
    order = product(range(1, repetitions + 1), range(1, performers + 1), SCRIPTS)
    takes = [ProceduralTake(action, f"performer{who:02}", again) for again, who, action in order]
    return MotionSource("built-in", "procedural", takes)


def find_source(
    mocap: str | Path | None = None, frame_rates: Mapping[str, float] | None = None
) -> MotionSource:
    """The takes at `mocap`; without it, CMU if it has been downloaded, else the built-in motions.

    `frame_rates` gives the true rate of any take, by id, whose file or name implies another.
    """
    frame_rates = frame_rates or {}
    if mocap is None and not cmu.archive_path().exists():
        source, unknown = builtin_source(), set(frame_rates)
    else:
        path = cmu.archive_path() if mocap is None else Path(mocap)
        takes, others = scan_takes(path)
        takes = [replace(take, fps=frame_rates.get(take.id)) for take in takes]
        name = printable(path.resolve().name)
        source = MotionSource("cmu" if mocap is None else "files", name, takes, others)
        unknown = frame_rates.keys() - {take.id for take in takes}
    if unknown:
        raise InputError(f"{source.name}: no file of the take {min(unknown)!r} to set a rate for")
    return source


def read_take_ids(path: Path) -> set[str]:
    """Take ids, one a line; `#` starts a comment."""
    try:
        text = decode_text(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return {line.partition("#")[0].strip() for line in text.splitlines()} - {""}
