"""Finding takes in a folder, a zip or a single file, and reading them."""

import logging
import zipfile
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

from rnktm_bench._support.paths import files_below, is_hidden, natural, printable
from rnktm_bench._support.storage import fingerprint
from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap import cmu
from rnktm_bench.generators.mocap.acclaim import parse_amc, parse_asf
from rnktm_bench.generators.mocap.bvh import parse_bvh
from rnktm_bench.generators.mocap.capture import Capture
from rnktm_bench.generators.mocap.motion import Motion
from rnktm_bench.generators.mocap.standardise import VERSION, standardise

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 500_000_000
MAX_MINUTES = 30
_RATES = (1, 10_000)
_MOTIONS = (".bvh", ".amc")
# What comes with takes and is not one. Any other kind of file might be.
_NOTES = ("", ".txt", ".md", ".pdf", ".html", ".ini", ".db", ".png", ".jpg", ".jpeg", ".gif")


@dataclass(frozen=True)
class MocapTake:
    """One BVH or AMC file."""

    id: str
    container: Path  # a folder or a zip
    member: PurePosixPath
    skeletons: tuple[PurePosixPath, ...] = ()  # the ASF files that may go with an AMC
    fps: float | None = None  # overrides the file and the table of CMU's rates
    up: str | None = None  # overrides the axis that the movement suggests
    label: str | None = None
    subject: str | None = None

    def fingerprint(self) -> str:
        """Of everything that decides the motion."""
        files = map(self._bytes, (self.member, *self.skeletons))
        return fingerprint(VERSION, self.fps, self.up, *files)

    def motion(self) -> Motion:
        """The take's movement at its true rate."""
        try:
            capture = self._capture()
            if not _RATES[0] <= capture.fps <= _RATES[1]:
                raise InputError(f"{capture.fps:g} frames a second is not a plausible rate")
            if len(capture.values) > MAX_MINUTES * 60 * capture.fps:
                raise InputError(f"longer than the limit of {MAX_MINUTES} minutes; split it")
            return standardise(capture, self.up)
        except InputError as error:
            raise InputError(f"{self.member}: {error}") from None

    def _capture(self) -> Capture:
        text = self._text(self.member)
        capture = parse_bvh(text) if self.member.suffix.lower() == ".bvh" else self._amc(text)
        if self.fps:
            return replace(capture, fps=self.fps)
        if abs(capture.fps - cmu.USUAL_RATE) > 0.1:
            return capture
        # The BVH conversions of CMU write 120 fps into every file, whatever its true rate.
        if cmu.is_cmu_skeleton(capture.offsets):
            return replace(capture, fps=cmu.capture_rate(self.member.stem))
        return replace(capture, fps=cmu.USUAL_RATE)

    def _amc(self, text: str) -> Capture:
        if len(self.skeletons) != 1:
            expected = f"{self.member.stem.split('_')[0]}.asf"
            raise InputError(f"cannot tell which skeleton is its own; put {expected} beside it")
        try:
            skeleton = parse_asf(self._text(self.skeletons[0]))
        except InputError as error:
            raise InputError(f"skeleton {self.skeletons[0]}: {error}") from None
        return parse_amc(text, skeleton, cmu.USUAL_RATE)

    def _text(self, member: PurePosixPath) -> str:
        return decode_text(self._bytes(member))

    def _bytes(self, member: PurePosixPath) -> bytes:
        try:
            root = self.container if self.container.is_dir() else _open_zip(self.container)
            with (root / str(member)).open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"cannot be read ({error})") from None
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        return content


def decode_text(content: bytes) -> str:
    """UTF-8. Stray bytes of other encodings are let through, as they are mostly in comments."""
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text[:100]:
        raise InputError("UTF-16, or not text at all; save it as UTF-8")
    return text


def scan_takes(path: Path) -> tuple[list[MocapTake], str]:
    """The takes at `path` in natural order, and a count of other files such as "2 .c3d", or "".

    An id is a file's stem, or its path if stems clash.
    """
    path = path.absolute()
    container, members = _list(path)
    skeletons = defaultdict(list)
    for member in members:
        if member.suffix.lower() == ".asf":
            skeletons[member.parent].append(member)
    if container != path:
        members = [member for member in members if member.name == path.name]
    motions = [member for member in members if member.suffix.lower() in _MOTIONS]
    others = _count_others(members)
    if not motions:
        hint = f", only {others}; convert other formats to BVH" if others else ""
        raise InputError(f"{path}: no BVH or AMC files found{hint}")
    if others:
        log.warning(
            "%s: passed over %s; only BVH and ASF/AMC are read", printable(str(path)), others
        )
    uses = Counter(member.stem for member in motions)
    takes = [
        MocapTake(
            printable(member.stem if uses[member.stem] == 1 else str(member)),
            container,
            member,
            _skeletons_for(member, skeletons[member.parent]),
        )
        for member in motions
    ]
    return sorted(takes, key=lambda take: natural(take.id)), others


def _count_others(members: list[PurePosixPath]) -> str:
    kinds = Counter[str]()
    for member in members:
        suffix, before = member.suffix.lower(), PurePosixPath(member.stem).suffix.lower()
        if before in _MOTIONS and suffix not in _MOTIONS:  # walk.bvh.gz, or walk.amc.txt
            kinds[before + suffix] += 1
        elif suffix not in (*_MOTIONS, ".asf", *_NOTES):
            kinds[suffix] += 1
    counts = [f"{count} {printable(kind)}" for kind, count in kinds.most_common()]
    return ", ".join(counts)


def _list(path: Path) -> tuple[Path, list[PurePosixPath]]:
    if path.is_dir():
        return path, [PurePosixPath(f.relative_to(path).as_posix()) for f in files_below(path)]
    if not path.exists():
        raise InputError(
            f"{path}: no such file or folder; give BVH or ASF/AMC files, or use --download for CMU"
        )
    if path.suffix.lower() != ".zip":
        return path.parent, [PurePosixPath(f.name) for f in path.parent.iterdir()]
    try:
        names = _open_zip(path).root.namelist()
    except zipfile.BadZipFile:
        raise InputError(f"{path}: not a complete zip file") from None
    members = [PurePosixPath(name) for name in names if not name.endswith("/")]
    return path, [member for member in members if not any(map(is_hidden, member.parts))]


def _open_zip(path: Path) -> zipfile.Path:
    return _zip_index(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _zip_index(path: Path, modified: int) -> zipfile.Path:
    """Reading the index again for each take would cost time quadratic in their number."""
    return zipfile.Path(path)


def _skeletons_for(motion: PurePosixPath, beside: list[PurePosixPath]) -> tuple[PurePosixPath, ...]:
    if motion.suffix.lower() != ".amc":
        return ()
    name = motion.stem.lower()
    named = [s for s in beside if f"{name}_".startswith(f"{s.stem.lower()}_")]
    if named:
        return (max(named, key=lambda skeleton: len(skeleton.stem)),)
    # A numbered skeleton belongs to that subject, so it never stands in for a missing one.
    return tuple(skeleton for skeleton in beside if not skeleton.stem.isdecimal())
