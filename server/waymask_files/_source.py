"""A table file's bytes, and where in them a frame's row came from."""

import gzip
import io
import itertools
import zlib
from os import PathLike
from pathlib import Path

from waymask import delimited
from waymask.errors import InputError

MAX_BYTES = 8 << 30
MAX_EXPANSION = 300
"""A gzip file may unpack to this many times its size, or to 256 MB if that is more."""

FilePath = str | PathLike[str]

_BINARY_STARTS = {
    b"PK\x03\x04": "this is a spreadsheet or a zip file; save the table as CSV or Parquet",
    b"\xd0\xcf\x11\xe0": "this is an Excel workbook; save the table as CSV",
}


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"PAR1"))


def load(path: FilePath) -> bytes:
    """The file's content, unpacked."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"a table may hold at most {MAX_BYTES >> 30} GB", path)
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
    if data.startswith(b"\x1f\x8b"):
        data = _unpack(data, path)
    if cause := _BINARY_STARTS.get(data[:4]):
        raise InputError(cause, path)
    return data


def _unpack(packed: bytes, path: FilePath) -> bytes:
    limit = min(MAX_BYTES, max(256 << 20, MAX_EXPANSION * len(packed)))
    data = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            while chunk := stream.read(1 << 22):
                if data.write(chunk) and data.tell() > limit:
                    raise InputError(
                        f"this unpacks to over {limit >> 20:,} MB; unpack it yourself first", path
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged ({error})", path) from None
    return data.getvalue()


def lines_of(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig")


def layout_of(data: bytes, path: FilePath) -> delimited.Layout:
    try:
        return delimited.detect(lines_of(data).read(delimited.SAMPLE_CHARS), path)
    except UnicodeDecodeError:
        raise InputError(delimited.NOT_UTF8, path) from None


def layout_at(path: FilePath | None) -> delimited.Layout | None:
    """None for a frame that came from no text file."""
    if path is None or not Path(path).is_file() or is_parquet(data := load(path)):
        return None
    return layout_of(data, path)


def row_of(path: FilePath | None, index: int) -> int:
    """The row of the file, as an editor shows it, behind row `index` (from 0) of its frame."""
    if path is None or not (layout := layout_at(path)):
        return index + 1
    batches = delimited.batches(lines_of(load(path)), layout, path)
    rows = itertools.chain.from_iterable(batch.rows for batch in batches)
    return next(itertools.islice(rows, index, None), index + 1)
