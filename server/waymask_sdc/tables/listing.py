"""A suppressed table as anyone may have published it: a row for each cell, or a matrix."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column, numbers, row_of
from waymask_sdc.tables.figures import BLANK, Source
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

    Its figures are in the column `value`, by default the last, and every other column is a dimension. In a
    `matrix`, the first column labels the rows and the header labels the columns.
    """
    if table.is_empty() or table.width < 2:
        raise InputError("a table needs rows, a column of labels and a column of figures", source)
    if matrix:
        first, *others = table.columns
        across = "column" if first != "column" else "across"
        cells = pl.concat(
            table[:, [0]].with_columns(pl.lit(name).alias(across), *_figures(table, name, marks, source))
            for name in others
        )
    else:
        name = find_column(table.columns, value, source) if value else table.columns[-1]
        cells = table.drop(name).with_columns(_figures(table, name, marks, source))
    dimensions = pl.nth(range(cells.width - 3))
    cells = cells.with_columns(dimensions.cast(pl.String).fill_null(BLANK))
    cells = cells.with_columns(
        cells[name].set(cells[name].str.to_lowercase() == total.lower(), TOTAL) for name in cells.columns[:-3]
    )
    listing = Listing(cells, source)
    _check(listing, total, not matrix and total.lower() in map(str.lower, table.columns))
    return listing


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


def _check(listing: Listing, total: str, has_total_column: bool) -> None:
    cells, source = listing.cells, listing.source
    totalled = [(cells[name] == TOTAL).any() for name in listing.dimensions]
    if has_total_column and not all(totalled):
        raise InputError(
            f"a column is called {total!r}; for a table laid out in a grid, pass --matrix", source
        )
    if not any(totalled):
        raise InputError(
            f"no label reads {total!r}; name the margins' label with --total, or see --matrix", source
        )
    repeated = cells.filter(~pl.struct(pl.nth(range(cells.width - 3))).is_first_distinct())
    if not repeated.is_empty():
        cause = f"the cell {', '.join(repeated.row(0)[:-3])} is listed twice"
        raise InputError(cause, source, row_of(source, repeated[ROW][0]))
