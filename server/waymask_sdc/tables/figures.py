"""From rows to cells: each cell's value, its people, and its largest contributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import numbers, row_of, whole_numbers
from waymask_sdc.microdata.columns import Floats, Mask, encode
from waymask_sdc.tables.layout import TOTAL, Cells, Layout
from waymask_sdc.tables.problem import NOBODY

BLANK = "(blank)"
MOST_DECIMALS = 6

Source = str | PathLike[str] | None


@dataclass(frozen=True)
class Figures:
    """Arrays have shape (cells,). Amounts are whole numbers of `10 ** -decimals`, so they add up exactly."""

    layout: Layout
    values: Floats
    people: Floats
    owner: Cells  # the cell's lone contributor, or NOBODY
    largest: Floats | None  # (cells, ranks); None where each person counts once
    groups: Floats  # how many combinations of all dimensions occur in the cell
    decimals: int


def figures_of(
    rows: pl.DataFrame,
    tables: Sequence[Sequence[str]],
    value: str | None,
    person: str | None,
    count: str | None,
    ranks: int,
    source: Source,
) -> Figures:
    columns = {name: encode(rows[name]) for table in tables for name in table}
    layout = Layout(
        {name: _labels(rows[name], column.values, source) for name, column in columns.items()}, tables
    )
    amounts, decimals = _amounts(rows, value, count, source)
    present = np.flatnonzero(amounts > 0) if count else np.arange(rows.height)
    codes = {name: column.codes[present] for name, column in columns.items()}
    persons, amounts = _persons(rows, person, source)[present], amounts[present]
    distinct = pl.DataFrame(list(codes.values()), orient="col").select(
        pl.struct(pl.all()).is_first_distinct()
    )
    values, people, groups = np.zeros((3, layout.size))
    owner = np.full(layout.size, NOBODY)
    largest = np.zeros((layout.size, ranks)) if value or person else None
    for block in layout.starts:
        cells = layout.cells_of(block, codes, present.size)
        values += np.bincount(cells, amounts, layout.size)
        groups += np.bincount(cells[distinct.to_series().to_numpy()], minlength=layout.size)
        owner[cells] = persons
        if largest is not None:
            _rank(pl.DataFrame({"cell": cells, "person": persons, "amount": amounts}), people, largest)
    if largest is None:
        people = values
    alone = (people == 1) & (np.arange(layout.size) < layout.published)
    return Figures(layout, values, people, _lone(owner, alone), largest, groups, decimals)


def _lone(person: Cells, alone: Mask) -> Cells:
    """Each lone contributor is named by their first cell, so that the order of the rows does not matter."""
    cells, owner = np.flatnonzero(alone), np.full(alone.size, NOBODY)
    _, first, same = np.unique(person[cells], return_index=True, return_inverse=True)
    owner[cells] = cells[first][same]
    return owner


def _rank(rows: pl.DataFrame, people: Floats, largest: Floats) -> None:
    """Fill in `people` and `largest` for the cells of one block."""
    shares = rows.group_by("cell", "person").agg(pl.col("amount").sum())
    top = pl.col("amount").top_k(largest.shape[1]).sort(descending=True)
    cells = shares.group_by("cell").agg(top, people=pl.len())
    where = cells["cell"].to_numpy()
    people[where] = cells["people"].to_numpy()
    for rank in range(largest.shape[1]):
        largest[where, rank] = cells["amount"].list.get(rank, null_on_oob=True).fill_null(0).to_numpy()


def _labels(column: pl.Series, distinct: pl.Series, source: Source) -> list[str]:
    labels = distinct.cast(pl.String).fill_null(BLANK).to_list()
    for label in labels:
        if label.casefold() == TOTAL.casefold() or (label == BLANK and labels.count(BLANK) > 1):
            row = (column.cast(pl.String) == label).arg_true()[0]
            cause = f"{column.name} is {label!r}, which the table needs for itself; rename or remove it"
            raise InputError(cause, source, row_of(source, row))
    return labels


def _amounts(rows: pl.DataFrame, value: str | None, count: str | None, source: Source) -> tuple[Floats, int]:
    if count:
        amounts = whole_numbers(rows, count, source, minimum=0).to_numpy().astype(float)
    else:
        amounts = numbers(rows, value, source, minimum=0).to_numpy() if value else np.ones(rows.height)
    if amounts.sum() >= 2**52:
        raise InputError(
            f"the sum of {value or count} is too large to add exactly; use a larger unit", source
        )
    decimals = 0
    while decimals < MOST_DECIMALS and amounts.sum() * 10 ** (decimals + 1) < 2**52:
        if np.allclose(amounts, amounts.round(decimals), rtol=1e-14, atol=0):
            break
        decimals += 1
    return np.round(amounts * 10**decimals), decimals


def _persons(rows: pl.DataFrame, person: str | None, source: Source) -> Cells:
    if not person:
        return np.arange(rows.height)
    if rows[person].has_nulls():
        row = rows[person].is_null().arg_true()[0]
        raise InputError(f"{person} is empty, so the row's person is not known", source, row_of(source, row))
    return encode(rows[person], categorical=True).codes
