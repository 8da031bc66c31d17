"""What the methods for numeric columns share."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_sdc.microdata import identifiers
from waymask_sdc.microdata.columns import Floats, as_numbers, numbers_of, stray_text
from waymask_sdc.microdata.records import Records, Roles, check_table, prepare, resolve

_LARGEST = 1e100
_FORMATTED = r"^-?\p{Sc}? ?[0-9]+([.,'][0-9]{3})*([.,][0-9]{1,2})? ?[%\p{Sc}]?$"


def prepare_amounts(
    table: pl.DataFrame, columns: Sequence[str] | None, roles: Roles
) -> tuple[Records, Floats]:
    """The records, and their (rows, columns) of numbers. By default: every numeric column but ids."""
    check_table(table)
    if columns is None:
        spared = resolve(table, [*roles.get("drop", ()), *roles.get("categorical", ())])
        spared += resolve(table, roles.get("person") or ())
        spared += [
            column.name for column in table if identifiers.is_id(column.name) or identifiers.is_direct(column)
        ]
        candidates = [column for column in table if column.name not in spared]
        columns = [column.name for column in candidates if as_numbers(column) is not None]
        for column in candidates:
            if column.dtype == pl.String and column.name not in columns:
                _refuse_amounts_as_text(column)
        if not columns:
            raise InputError("the table has no column of numbers")
    records = prepare(table, columns, roles)
    values = numbers_of(records.table, records.key_names)
    if np.nanmax(np.abs(values)) > _LARGEST:
        raise InputError(f"numbers above {_LARGEST:g} cannot be standardised")
    return records, values


def _refuse_amounts_as_text(column: pl.Series) -> None:
    """Amounts that cannot be read as numbers would otherwise be released as they are."""
    word = stray_text(column)
    if column.str.contains(_FORMATTED).all() and not column.str.contains("^0[0-9]").any():
        word = next(iter(column.filter(column.str.contains("[^0-9]"))), None)
    if word:
        raise InputError(
            f"column {column.name!r} holds numbers, but record {(column == word).arg_true()[0] + 1} has "
            f"{word!r}; write plain numbers or blanks, or name the columns with --columns"
        )


def spreads(values: Floats) -> Floats:
    """Each column's standard deviation; 0 where all its numbers are equal."""
    return np.where(np.nanmax(values, axis=0) > np.nanmin(values, axis=0), np.nanstd(values, axis=0), 0)


def standardise(values: Floats, like: Floats) -> Floats:
    """In standard deviations from the mean of `like`. Blanks and constant columns become 0."""
    scale = spreads(like)
    return np.nan_to_num(values - np.nanmean(like, axis=0)) / np.where(scale > 0, scale, np.inf)


def with_numbers(records: Records, values: Floats) -> pl.DataFrame:
    return records.table.with_columns(
        pl.Series(name, column, nan_to_null=True)
        for name, column in zip(records.key_names, values.T, strict=True)
    )


def squares_lost(records: Records, output: pl.DataFrame) -> tuple[dict[str, float], dict[str, pl.DataFrame]]:
    """SSE / SST: the squared change over the squared spread, on standardised columns."""
    before, after = (
        frame[records.key_names].cast(pl.Float64).to_numpy() for frame in (records.table, output)
    )
    true = standardise(before, before)
    errors, totals = (
        ((true - standardise(after, before)) ** 2 * ~np.isnan(before)).sum(axis=0),
        (true**2).sum(axis=0),
    )
    by_column = pl.DataFrame({"column": records.key_names, "sse_over_sst": errors / np.maximum(totals, 1)})
    return {"sse_over_sst": float(errors.sum() / max(totals.sum(), 1))}, {"Loss by column": by_column}
