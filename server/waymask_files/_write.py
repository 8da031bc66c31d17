"""Writes whole files or none, and keeps text from running as a spreadsheet formula."""

import gzip
import io
from pathlib import Path
from typing import BinaryIO

import polars as pl

from waymask.delimited import FORMULA, NEGATIVE_NUMBER
from waymask.errors import InputError
from waymask.output import replacing
from waymask_files._source import FilePath

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".tsv": "tsv", ".gz": "csv.gz"}
_NOT_WRITTEN = {".xlsx", ".xls", ".ods", ".json", ".zip", ".html"}


def write_table(frame: pl.DataFrame, path: FilePath, private: bool = False) -> None:
    """Write Parquet, TSV or gzipped CSV if the suffix says so, and otherwise CSV.

    A `private` file can be read by its owner alone, from the moment it is created.
    """
    suffix = Path(path).suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(f"tables are written as .csv, .tsv, .csv.gz or .parquet, not {suffix}", path)
    with replacing(path, private) as file:
        _write(frame, _FORMATS.get(suffix, "csv"), file)


def table_bytes(frame: pl.DataFrame, format: str = "csv") -> bytes:
    """The file that `write_table` would write, for a `format` of csv, tsv, csv.gz or parquet."""
    if format not in ("csv", *_FORMATS.values()):
        raise InputError(f"unknown table format {format!r}; use csv, tsv, csv.gz or parquet")
    _write(frame, format, file := io.BytesIO())
    return file.getvalue()


def unescaped(text: pl.Series) -> pl.Series:
    quoted = text.str.starts_with("'")
    if not quoted.any():
        return text
    return text.str.slice(1).zip_with((quoted & text.str.contains(FORMULA)).fill_null(False), text)


def _escaped(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    risky = text.str.contains(FORMULA)
    if not risky.any():
        return text
    risky &= ~text.str.contains(NEGATIVE_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text)


def _write(frame: pl.DataFrame, format: str, file: BinaryIO) -> None:
    if format == "parquet":
        frame.write_parquet(file)
    elif format == "csv.gz":
        file.write(gzip.compress(table_bytes(frame), compresslevel=4, mtime=0))
    else:
        if nested := [name for name, dtype in frame.schema.items() if dtype.is_nested()]:
            raise InputError(f"column {nested[0]!r} holds lists or records, which need a .parquet file")
        names = _escaped(pl.Series(frame.columns, dtype=pl.String))
        safe = pl.DataFrame([_escaped(column).alias(name) for column, name in zip(frame, names, strict=True)])
        safe.write_csv(file, separator="\t" if format == "tsv" else ",")
