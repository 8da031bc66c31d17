"""CSV and Parquet files as polars frames. Each CSV cell is read as text before any is typed."""

import codecs
import io
import math
import re
from collections.abc import Collection, Sequence

import polars as pl

from waymask import delimited
from waymask.delimited import Layout, name_key
from waymask.errors import InputError
from waymask_files import _source
from waymask_files._numbers import inferred
from waymask_files._source import FilePath
from waymask_files._write import unescaped

MAX_CELLS = 500_000_000

_UNIT = re.compile(r"(?i)(?!n/?a|nan|null|none|unknown|missing)[(\[]?([^\W\d]|[$€£%°#]).{0,20}")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def read_table(
    path: FilePath,
    columns: Sequence[str] | None = None,
    *,
    optional: Sequence[str] = (),
    text: Collection[str] | bool = (),
    keep_totals: bool = False,
) -> pl.DataFrame:
    """Read a CSV file (perhaps gzipped) or a Parquet file.

    With `columns`, the frame has just those and any of `optional`, under the caller's spelling. The
    columns in `text` (True: all) stay text; others become numbers if every value is one. A last row that
    is called "Total" and sums the rows above it is dropped, unless `keep_totals`.
    """
    data = _source.load(path)
    layout = None if _source.is_parquet(data) else _source.layout_of(data, path)
    frame = _csv_cells(data, layout, path) if layout else _parquet(data, path)
    if layout and _starts_with_units(frame, layout):
        raise InputError(
            "this row holds units or headings, not data; delete it", path, _source.row_of(path, 0)
        )
    if layout and not keep_totals and _ends_in_total(frame, layout):
        frame = frame.head(-1)
    if columns is not None:
        keys = set(map(name_key, frame.columns))
        wanted = dict.fromkeys([*columns, *(name for name in optional if name_key(name) in keys)])
        frame = pl.DataFrame([frame[find_column(frame.columns, name, path)].alias(name) for name in wanted])
    as_text = set(map(name_key, (frame.columns if text else ()) if isinstance(text, bool) else text))
    return pl.DataFrame([_typed(column, name_key(column.name) in as_text, layout, path) for column in frame])


def column_names(path: FilePath) -> list[str]:
    data = _source.load(path)
    if _source.is_parquet(data):
        return _parquet(data, path, rows=0).columns
    return _names(_source.layout_of(data, path), path)


def find_column(names: Sequence[str], wanted: str, path: FilePath | None = None) -> str:
    """The one of `names` that means `wanted`, whatever its letter case and spacing."""
    matches = [wanted] if wanted in names else [name for name in names if name_key(name) == name_key(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{wanted!r} could mean any of the columns {', '.join(matches)}", path)
    shown = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    raise InputError(f"there is no column {wanted!r}; the columns are {shown}", path)


def _typed(column: pl.Series, as_text: bool, layout: Layout | None, path: FilePath) -> pl.Series:
    if layout:
        return column if as_text else inferred(column, layout)
    try:
        return column.cast(pl.String) if as_text or column.dtype in (pl.Categorical, pl.Enum) else column
    except pl.exceptions.PolarsError:
        raise InputError(f"column {column.name!r} holds {column.dtype}, not text or numbers", path) from None


def _parquet(data: bytes, path: FilePath, rows: int | None = None) -> pl.DataFrame:
    try:
        table = pl.scan_parquet(io.BytesIO(data))
        _check_size(table.select(pl.len()).collect().item(), table.collect_schema().len(), path)
        return table.slice(0, rows).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"the Parquet file is damaged ({str(error).splitlines()[0]})", path) from None


def _names(layout: Layout, path: FilePath) -> list[str]:
    names = [name or f"column_{number}" for number, name in enumerate(layout.names, 1)]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"two columns are called {repeated!r}; rename one", path, layout.header_row)
    return unescaped(pl.Series(names)).to_list()


def _csv_cells(data: bytes, layout: Layout, path: FilePath) -> pl.DataFrame:
    """Every cell as stripped text, null where empty, without the empty rows."""
    names = _names(layout, path)
    _check_size(data.count(b"\n") or data.count(b"\r"), layout.width, path)
    frame = _strict_cells(data, layout)
    if frame is None:
        frame = _lenient_cells(data, layout, path)
    frame = pl.DataFrame([unescaped(column).alias(name) for column, name in zip(frame, names, strict=True)])
    return frame.filter(pl.any_horizontal(pl.all().is_not_null())) if frame[:, 0].has_nulls() else frame


def _strict_cells(data: bytes, layout: Layout) -> pl.DataFrame | None:
    """The cells by polars, which reads RFC 4180 only; None if the text strays from that."""
    if (b"\r" in data and re.search(rb"\r[^\n]", data)) or _has_stray_quotes(data, layout):
        return None
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.header_row,
            schema={str(column): pl.String for column in range(layout.width)},
            missing_columns="insert",
            extra_columns="raise",
            truncate_ragged_lines=False,
        )
    except pl.exceptions.PolarsError:
        return None
    frame, named = _stripped(frame), len(layout.names)
    if any(column.count() for column in frame.get_columns()[named:]):
        return None
    return frame[:, :named]


def _has_stray_quotes(data: bytes, layout: Layout) -> bool:
    """Whether any quote does other than enclose a whole cell or stand doubled inside one."""
    if b'"' not in data:
        return False
    edge = re.escape(layout.separator).encode()
    quoted_cell = rb'(?<![^\n%b])(?:"[^"]*+")++(?![^\r\n%b])' % (edge, edge)
    return not re.fullmatch(rb'(?:[^"]*+%b)*+[^"]*+' % quoted_cell, data.removeprefix(codecs.BOM_UTF8))


def _lenient_cells(data: bytes, layout: Layout, path: FilePath) -> pl.DataFrame:
    """The cells by the standard library, which takes loose quoting and names the row of a fault."""
    schema = {str(column): pl.String for column in range(len(layout.names))}
    batches = delimited.batches(_source.lines_of(data), layout, path)
    frames = [pl.DataFrame(dict(zip(schema, batch.columns, strict=True)), schema) for batch in batches]
    return _stripped(pl.concat(frames, rechunk=True)) if frames else pl.DataFrame(schema=schema)


def _stripped(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.select(pl.all().str.strip_chars())
    return frame.select(pl.when(pl.col(name) != "").then(name) for name in frame.columns)


def _starts_with_units(frame: pl.DataFrame, layout: Layout) -> bool:
    """Whether words stand above the columns of numbers, in a first row that has no number."""
    top = frame.head(200)
    if top.height < 3 or any(re.match(r"[-+]?\d", cell or "") for cell in top.row(0)):
        return False
    above_numbers = [
        column[0] for column in top if column[0] and inferred(column[1:], layout).dtype.is_numeric()
    ]
    nothing_else = len(above_numbers) == sum(map(bool, top.row(0)))
    return len(list(filter(_UNIT.fullmatch, above_numbers))) >= (1 if nothing_else else 2)


def _check_size(rows: int, columns: int, path: FilePath) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(f"a table may hold at most {MAX_CELLS:,} cells", path)


def _ends_in_total(frame: pl.DataFrame, layout: Layout) -> bool:
    if frame.height < 3 or not _TOTAL.fullmatch(label := next(filter(None, frame.row(-1)), "")):
        return False
    for column in frame:
        if column[-1] == label and (column == label).sum() > 1:
            return False
        values = inferred(column, layout)
        total = values[-1] if values.dtype.is_numeric() else None
        if total and math.isclose(float(values.head(-1).sum()), total, rel_tol=1e-3):
            return True
    return False
