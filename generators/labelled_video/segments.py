"""Which takes are rendered, under which labels, and where each falls in a dataset's layout."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rnktm_bench._support.tabular import one_spelling, read_table
from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.cmu import subject_of
from rnktm_bench.generators.mocap.motion import Motion
from rnktm_bench.generators.mocap.sources import MotionSource, Take
from rnktm_bench.generators.mocap.takes import MocapTake
from rnktm_bench.loaders.selection import pick
from rnktm_bench.tracking.tracks import TRACK_FPS

log = logging.getLogger(__name__)

UNLABELLED = "unlabelled"

_COLUMNS = {
    "take": ("file", "path", "sequence", "motion"),
    "label": ("class", "action", "activity"),
    "subject": ("actor", "performer", "person"),
    "start": ("from", "begin", "starttime", "starts", "startseconds"),
    "end": ("to", "stop", "endtime", "ends", "endseconds"),
}
_FOLDER_NAME = re.compile(r"\w(?:[\w ()+-]{0,98}[\w)])?")


@dataclass(frozen=True)
class Segment:
    """A stretch of a take, with its label. The numbers count from 0."""

    take: Take
    action: str
    subject: str
    start: float = 0.0  # seconds
    end: float = math.inf
    fps: float = TRACK_FPS
    filed_under: str = ""  # the layout's class
    subject_number: int = 0
    repetition: int = 0  # of this action by this subject
    number: int = 0  # of this action by anyone
    frames: int = 0
    frames_before: int = 0  # of this subject's other actions in this repetition
    segments_before: int = 0

    def motion(self) -> Motion:
        """The stretch's movement at `fps`."""
        fps, whole = self.fps, self.take.motion().resampled(self.fps)
        part = whole[round(self.start * fps) : round(min(self.end * fps, len(whole))) + 1]
        if len(part) < 2:
            raise InputError(f"{self.take.id}: has under two frames from {self.start:g} s on")
        return part


def labelled_segments(
    source: MotionSource, labels: str | Path | None, actions: Collection[str] | None, fps: float
) -> list[Segment]:
    """Labels come from the file, else from the take, else from the name of the take's folder."""
    segments = list(_listed(source, Path(labels)) if labels else _by_folder(source.takes))
    if not segments:
        raise InputError(f"{labels}: lists no takes")
    names = one_spelling(segment.action for segment in segments)
    people = one_spelling(segment.subject for segment in segments)
    wanted = pick("action", actions, list(dict.fromkeys(names.values())))
    segments = [replace(s, action=names[s.action], subject=people[s.subject]) for s in segments]
    return [replace(segment, fps=fps) for segment in segments if segment.action in wanted]


def assign(
    segments: list[Segment], classes: Sequence[str], fits: Callable[[Segment], bool]
) -> list[Segment]:
    """File each action under the class of the same name, or else under the first one free."""
    actions = list(dict.fromkeys(segment.action for segment in segments))
    alike = {_letters(name): name for name in classes}
    filed = {action: alike.pop(key) for action in actions if (key := _letters(action)) in alike}
    free = alike.values() if classes else actions
    filed |= zip([action for action in actions if action not in filed], free, strict=False)
    subjects = {name: i for i, name in enumerate(dict.fromkeys(s.subject for s in segments))}
    placed: list[Segment] = []
    counts, frames = Counter[object](), Counter[object]()
    for segment in segments:
        repetition = counts[segment.action, segment.subject]
        series = (segment.subject, repetition)
        segment = replace(
            segment,
            filed_under=filed.get(segment.action, ""),
            subject_number=subjects[segment.subject],
            repetition=repetition,
            number=counts[segment.action],
            frames_before=frames[series],
            segments_before=counts[series],
        )
        if segment.filed_under and fits(segment):
            placed.append(segment)
            counts.update([segment.action, (segment.action, segment.subject), series])
            frames[series] += segment.frames
    if left_out := len(segments) - len(placed):
        log.info("The layout has no room for %d takes, which are left out", left_out)
    return placed


def folder_name(text: str) -> str:
    """The words of a text, joined by hyphens, as a name that any file system takes."""
    return "-".join(re.findall(r"\w+", text))[:100] or "unnamed"


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _by_folder(takes: Sequence[Take]) -> Iterator[Segment]:
    folders = [t.member.parent.name if isinstance(t, MocapTake) else "" for t in takes]
    several = len(set(folders)) > 1  # one folder for all says nothing
    for take, folder in zip(takes, folders, strict=True):
        # CMU's folders are numbered by subject.
        named = several and folder and not folder.isdecimal()
        action = take.label or (folder_name(folder) if named else UNLABELLED)
        yield Segment(take, action, _subject(take))


def _listed(source: MotionSource, path: Path) -> Iterator[Segment]:
    takes = {take.id.lower(): take for take in source.takes}
    for line, row in read_table(path, _COLUMNS, required=("take", "label")):
        where, name = f"{path}: line {line}", row["take"].lower().replace("\\", "/")
        take = takes.get(name) or takes.get(Path(name).stem)
        if take is None:
            raise InputError(f"{where}: {source.name} has no take {row['take']!r}")
        row = {k: " ".join(unicodedata.normalize("NFKC", v).split()) for k, v in row.items()}
        subject = row.get("subject") or _subject(take)
        for text in (row["label"], subject):
            if not _FOLDER_NAME.fullmatch(text):
                raise InputError(f"{where}: {text!r} cannot be a folder's name")
        try:
            start = float(row.get("start", "").replace(",", ".") or 0)
            end = float(row.get("end", "").replace(",", ".") or math.inf)
        except ValueError:
            start = end = math.nan
        if not 0 <= start < end:
            raise InputError(f"{where}: start and end must be seconds, with the start first")
        yield Segment(take, row["label"], subject, start, end)


def _subject(take: Take) -> str:
    return take.subject or folder_name(subject_of(take.id))
