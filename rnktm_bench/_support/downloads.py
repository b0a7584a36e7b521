"""Downloads that resume, and archives unpacked without trusting them."""

import gzip
import hashlib
import re
import shutil
import tarfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import requests

from rnktm_bench._support.progress import Meter
from rnktm_bench._support.storage import atomic_folder, atomic_path
from rnktm_bench.errors import InputError

MAX_EXPANSION = 100  # unpacked bytes for each byte of an archive, above the first gigabyte
_FREE_EXPANSION_BYTES = 10**9
_TRIES_WITHOUT_PROGRESS = 3
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 16


def fetch(url: str, path: Path, sha256: str | None = None) -> Path:
    """Download to `path` unless it is there, and return it. An earlier try is continued."""
    if path.exists():
        _check(path, path, sha256)
        return path
    part = path.with_name(f".{path.name}.part")
    tag = path.with_name(f".{path.name}.version")  # of the file on the server
    failures = most = 0
    while True:
        try:
            _continue(url, part, tag, path.name)
            break
        except requests.RequestException as error:
            have = part.stat().st_size if part.exists() else 0
            failures, most = (0, have) if have > most else (failures + 1, most)
            status = error.response.status_code if error.response is not None else None
            if status or failures >= _TRIES_WITHOUT_PROGRESS:
                cause = f"HTTP {status}" if status else type(error).__name__
                raise InputError(
                    f"{url}: download failed ({cause}); run this again to resume, or save the "
                    f"file yourself as {path}"
                ) from None
    try:
        _check(part, url, sha256)
        return part.replace(path)
    finally:
        part.unlink(missing_ok=True)
        tag.unlink(missing_ok=True)


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a zip or a gzipped tar as the new `folder`. Nothing is written outside it."""
    budget = _FREE_EXPANSION_BYTES + MAX_EXPANSION * archive.stat().st_size

    def spend(size: int) -> None:
        nonlocal budget
        budget -= size
        if budget < 0:
            raise InputError(f"{archive}: unpacks to over {MAX_EXPANSION} times its size")

    def admit(member: tarfile.TarInfo, into: str) -> tarfile.TarInfo | None:
        spend(member.size)
        return tarfile.data_filter(member, into)

    try:
        with atomic_folder(folder) as partial:
            if archive.suffix.lower() == ".zip":
                with zipfile.ZipFile(archive) as zipped:
                    spend(sum(member.file_size for member in zipped.infolist()))
                    zipped.extractall(partial)  # drops roots and "..", and makes no links
            else:
                with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
                    tar.extractall(partial, filter=admit)
                    while tail := stream.read(_CHUNK_BYTES):  # the checksum comes at the very end
                        spend(len(tail))
    except tarfile.FilterError as error:
        raise InputError(f"{archive}: not safe to unpack ({error})") from None
    except tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError:
        raise InputError(f"{archive}: damaged, or no archive; download it again") from None


def join(pieces: list[Path], path: Path) -> None:
    """Write the pieces one after another as `path`."""
    with atomic_path(path) as partial, partial.open("wb") as whole:
        for piece in pieces:
            with piece.open("rb") as part:
                shutil.copyfileobj(part, whole)


def _continue(url: str, part: Path, tag: Path, name: str) -> None:
    have = part.stat().st_size if part.exists() and tag.exists() else 0
    headers = {"Accept-Encoding": "identity"}
    if have:
        headers["Range"] = f"bytes={have}-"
        # If the file has changed since, this makes the server send all of the new one.
        headers |= {"If-Range": version} if (version := tag.read_text("utf-8")) else {}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
        span = reply.headers.get("Content-Range", "")
        if have and reply.status_code == 416 and span == f"bytes */{have}":
            return
        if have and reply.status_code in (206, 416) and not re.match(rf"bytes {have}-", span):
            part.unlink()
            return _continue(url, part, tag, name)
        reply.raise_for_status()
        if reply.headers.get("Content-Type", "").startswith("text/html"):
            raise InputError(f"{url}: gives a web page, not the file; it may have moved")
        # Many servers label a .tgz as gzip-encoded, though it is only the file as stored.
        if not name.lower().endswith(".zip"):
            reply.raw.headers.pop("Content-Encoding", None)
        elif reply.headers.get("Content-Encoding") and reply.status_code == 206:
            part.unlink()  # a range of the encoded bytes does not continue the decoded ones
            return _continue(url, part, tag, name)
        with part.open("ab" if have and reply.status_code == 206 else "wb") as file:
            etag = reply.headers.get("ETag", "")
            strong = etag.startswith('"')
            tag.write_text(etag if strong else reply.headers.get("Last-Modified", ""), "utf-8")
            left = int(reply.headers.get("Content-Length", 0))
            with closing(Meter(f"Downloading {name}", left or None)) as meter:
                for chunk in reply.iter_content(_CHUNK_BYTES):
                    meter.update(file.write(chunk))
            if reply.raw.tell() < left:
                raise requests.ConnectionError


def _check(path: Path, name: object, sha256: str | None) -> None:
    if sha256 is not None:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
                raise InputError(f"{name}: does not have the expected SHA-256")
