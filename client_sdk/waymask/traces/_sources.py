"""The files inside a file, folder or archive, as streams. Nothing is unpacked to disk."""

import gzip
import io
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

from waymask.errors import InputError
from waymask.progress import Progress

MAX_FILES = 200_000
MAX_NESTING = 4
MAX_EXPANSION = 300
"""An archive may unpack to this many times its size, or to `MIN_ALLOWANCE_BYTES` if that is more."""
MIN_ALLOWANCE_BYTES = 256 << 20
MAX_INNER_ZIP_BYTES = 256 << 20
HEAD_BYTES = 1 << 16

_SUFFIXES = frozenset(
    [
        ".csv",
        ".tsv",
        ".txt",
        ".plt",
        ".gpx",
        ".kml",
        ".kmz",
        ".xml",
        ".json",
        ".geojson",
        ".jsonl",
        ".ndjson",
        ".geojsonl",
        ".rec",
        ".zip",
        ".gz",
        ".tgz",
        ".tar",
    ]
)

Take = Callable[[str, io.BufferedReader], None]
"""Called with each file's name and content."""


def is_hidden(path: PurePath) -> bool:
    return any(part[0] == "." != part != ".." or part == "__MACOSX" for part in path.parts)


def may_be_trace(path: PurePath) -> bool:
    return path.suffix.lower() in _SUFFIXES


def files_in(folder: Path) -> list[Path]:
    """Every visible file under `folder`, in order. Links to folders are not followed."""

    def fail(error: OSError) -> None:
        raise InputError(error.strerror or str(error), error.filename)

    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not is_hidden(PurePath(name))]
        files += [Path(parent, name) for name in names if not is_hidden(PurePath(name))]
        if len(files) > MAX_FILES:
            raise InputError(f"a folder may hold at most {MAX_FILES:,} files", folder)
    return sorted(filter(Path.is_file, files))


class Walk:
    """Hands `take` each file that may be a trace, and counts the others."""

    def __init__(self, take: Take, progress: Progress) -> None:
        self.take, self.progress = take, progress
        self.passed_over = 0
        self._files = self._done_bytes = self._total_bytes = self._unpacked_bytes = 0

    def over(self, path: Path) -> None:
        files = [path]
        if path.is_dir():
            everything = files_in(path)
            files = list(filter(may_be_trace, everything))
            self.passed_over += len(everything) - len(files)
        with _named(str(path)):
            self._total_bytes = sum(file.stat().st_size for file in files)
        for file in files:
            with _named(str(file)), file.open("rb") as raw:
                self._open(str(file), _metered(raw, self._advance), depth=0)

    def _open(self, name: str, stream: io.BufferedReader, depth: int) -> None:
        head = stream.peek(HEAD_BYTES)
        is_zip, is_gzip = head.startswith((b"PK\x03\x04", b"PK\x05\x06")), head.startswith(b"\x1f\x8b")
        if not (is_zip or is_gzip or head.startswith((b"ustar\0", b"ustar  \0"), 257)):
            self.take(name, stream)
        elif depth >= MAX_NESTING:
            raise InputError(f"archives are nested more than {MAX_NESTING} deep; unpack it yourself first")
        elif is_zip:
            self._zip(name, stream, depth)
        elif is_gzip:
            with gzip.open(stream) as unpacked:
                self._member(name, unpacked, depth)
        else:
            self._tar(name, stream, depth)

    def _tar(self, name: str, stream: IO[bytes], depth: int) -> None:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                if self._wanted(member.name, member.isfile()):
                    self._member(f"{name}/{member.name}", archive.extractfile(member), depth)

    def _zip(self, name: str, stream: IO[bytes], depth: int) -> None:
        if depth or not stream.seekable():
            stream = io.BytesIO(packed := stream.read(MAX_INNER_ZIP_BYTES + 1))
            if len(packed) > MAX_INNER_ZIP_BYTES:
                raise InputError(f"a zip inside an archive or a pipe may hold {MAX_INNER_ZIP_BYTES >> 20} MB")
        with zipfile.ZipFile(stream) as archive:
            if "[Content_Types].xml" in archive.namelist():
                raise InputError("this is a spreadsheet or a document; save the table as CSV")
            members = [info for info in archive.infolist() if self._wanted(info.filename, not info.is_dir())]
            self._check_unpacked(sum(info.file_size for info in members))
            for info in members:
                if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError("the zip has a password or a rare compression; unpack it yourself first")
                with archive.open(info) as member:
                    self._member(f"{name}/{info.filename}", member, depth)

    def _member(self, name: str, stream: Any, depth: int) -> None:
        with _named(name):
            self._open(name, _metered(stream, self._spend), depth + 1)

    def _wanted(self, name: str, is_file: bool) -> bool:
        self._files += 1
        if self._files > MAX_FILES:
            raise InputError(f"archives may hold at most {MAX_FILES:,} files")
        if not is_file or is_hidden(PurePath(name)):
            return False
        self.passed_over += not may_be_trace(PurePath(name))
        return may_be_trace(PurePath(name))

    def _advance(self, count: int) -> None:
        self._done_bytes += count
        self.progress(min(self._done_bytes, self._total_bytes or self._done_bytes), self._total_bytes)

    def _spend(self, count: int) -> None:
        self._unpacked_bytes += count
        self._check_unpacked(0)

    def _check_unpacked(self, coming_bytes: int) -> None:
        limit = max(MIN_ALLOWANCE_BYTES, MAX_EXPANSION * (self._total_bytes or self._done_bytes))
        if self._unpacked_bytes + coming_bytes > limit:
            raise InputError(
                f"this unpacks to over {limit >> 20:,} MB, too much for its size; unpack it yourself first"
            )


@contextmanager
def _named(name: str) -> Iterator[None]:
    """Give the name of the file to whatever goes wrong while it is read."""
    try:
        yield
    except InputError as error:
        raise error if error.file else InputError(error.cause, name, error.row) from None
    except (
        zipfile.BadZipFile,
        gzip.BadGzipFile,
        tarfile.TarError,
        zlib.error,
        EOFError,
        NotImplementedError,
    ) as error:
        raise InputError(f"the archive is damaged or incomplete ({error})", name) from None
    except OSError as error:
        raise InputError(error.strerror or str(error), name) from None


def _metered(stream: Any, count: Callable[[int], None]) -> io.BufferedReader:
    return io.BufferedReader(_Meter(stream, count), HEAD_BYTES)


class _Meter(io.RawIOBase):
    """Reports how many bytes pass through."""

    def __init__(self, stream: IO[bytes], count: Callable[[int], None]) -> None:
        self._stream, self._count = stream, count

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return type(self._stream) is io.BufferedReader and self._stream.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._count(len(data))
        return len(data)
