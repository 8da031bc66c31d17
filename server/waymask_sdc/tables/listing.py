"""A suppressed table as anyone may have published it: a row for each cell, or a matrix."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column, numbers, row_of
from waymask_sdc.tables.figures import Source
from waymask_sdc.tables.layout import TOTAL

MARKS = ("", "x", "[x]", "*", "c", "[c]", "s", "(s)", "d", "(d)", ":", "..", "...", "suppressed")
FIGURE, UNDER, ROW = "\0figure", "\0under", "\0row"
_UNDER = r"^<\s*(\d{1,9})$"


@dataclass(frozen=True)
class Listing:
    """`cells` has a text column for each dimension, then FIGURE (null if suppressed), UNDER and ROW."""

    cells: pl.DataFrame
    source: Source

    @property
    def dimensions(self) -> list[str]:
        return self.cells.columns[:-3]


def listing_of(
    table: pl.DataFrame,
    *,
    value: str | None = None,
    matrix: bool = False,
    total: str = TOTAL,
    marks: Collection[str] = (),
    source: Source = None,
) -> Listing:
    """Read a table whose margins are labelled `total`, and whose suppressed cells are null or marked.

    Its figures are in the column `value`, by default the last that has numbers and no margin. The other
    columns are its dimensions, except remarks. In a `matrix`, the first column labels the rows and the header
    labels the columns.
    """
    if table.is_empty() or table.width < 2:
        raise InputError("a table needs rows, a column of labels and a column of figures", source)
    cells = _from_matrix(table, marks, source) if matrix else _from_rows(table, value, total, marks, source)
    names = cells.columns[:-3]
    cells = cells.cast(dict.fromkeys(names, pl.String))
    for name in names:
        _refuse(
            cells.filter(cells[name].is_null()),
            f"{name} is empty; give each row its labels, and delete notes",
            source,
        )
    cells = cells.with_columns(cells[name].set(_is_total(cells[name], total), TOTAL) for name in names)
    if not any((cells[name] == TOTAL).any() for name in names):
        raise InputError(
            f"no label reads {total!r}; name the margins' label with --total, or see --matrix", source
        )
    if (repeated := cells.filter(~_first_of_its_kind(cells[names]))).height:
        _refuse(repeated, f"the cell {', '.join(repeated.row(0)[:-3])} is listed twice", source)
    return Listing(cells, source)


def _from_matrix(table: pl.DataFrame, marks: Collection[str], source: Source) -> pl.DataFrame:
    first, *others = table.columns
    notes = table[others].select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true().to_frame(ROW)
    _refuse(notes, "this row has no figures; mark its cells with x, or delete it if it is a note", source)
    across = "column" if first != "column" else "across"
    return pl.concat(
        table[[first]].with_columns(pl.lit(name).alias(across), *_figures(table, name, marks, source))
        for name in others
    )


def _from_rows(
    table: pl.DataFrame, value: str | None, total: str, marks: Collection[str], source: Source
) -> pl.DataFrame:
    text = table.cast(pl.String)
    totalled = [column.name for column in text if _is_total(column, total).any()]
    if len(totalled) < 2 < table.width and total.lower() in map(str.lower, table.columns):
        raise InputError(
            f"a column is called {total!r}; for a table laid out in a grid, pass --matrix", source
        )
    numeric = [c.name for c in text if c.name not in totalled and c.str.contains(r"^[\d<][\d.,' ]*$").any()]
    value = find_column(table.columns, value, source) if value else (numeric or table.columns)[-1]
    labels = table.drop(value)
    if totalled and _first_of_its_kind(table[totalled]).all():
        labels = table[totalled]
    return labels.with_columns(_figures(table, value, marks, source))


def _figures(table: pl.DataFrame, name: str, marks: Collection[str], source: Source) -> list[pl.Series]:
    column, under = table[name], pl.Series([None] * table.height, dtype=pl.Float64)
    if not column.dtype.is_numeric():
        column = column.cast(pl.String).str.strip_chars()
        under = column.str.extract(_UNDER).cast(pl.Float64)
        marked = column.str.to_lowercase().is_in([*MARKS, *(mark.lower() for mark in marks)])
        column = column.set(marked.fill_null(False) | under.is_not_null(), None)
    try:
        figures = numbers(column.to_frame(), name, source, minimum=0, allow_empty=True)
    except InputError as error:
        hint = ". If it marks a suppressed cell, name it with --mark" * error.cause.endswith("not a number")
        raise InputError(error.cause + hint, error.file, error.row) from None
    return [figures.alias(FIGURE), under.alias(UNDER), pl.Series(ROW, np.arange(table.height))]


def _is_total(labels: pl.Series, total: str) -> pl.Series:
    return (labels.str.to_lowercase() == total.lower()).fill_null(False)


def _first_of_its_kind(labels: pl.DataFrame) -> pl.Series:
    return labels.select(pl.struct(pl.all()).is_first_distinct()).to_series()


def _refuse(cells: pl.DataFrame, cause: str, source: Source) -> None:
    if cells.height:
        raise InputError(cause, source, row_of(source, cells[ROW][0]))
