"""Columns as small integers, and the classes of rows that agree on them.

A blank is a value like any other. Text counts as numbers only if all of it is, and `007` is not.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from waymask.errors import InputError

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_NUMBER = r"^-?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?$"
_ISO_TIME = r"^\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d:\d\d)"


@dataclass(frozen=True)
class Column:
    name: str
    codes: Ints  # (rows,), positions in `values`
    values: pl.Series  # the distinct values in order, a blank first
    numbers: Floats | None  # (values,), NaN for the blank; None for categories

    @property
    def size(self) -> int:
        return len(self.values)

    @cached_property
    def positions(self) -> Floats:
        """Each number's place in the range, 0 to 1. A blank is at -1: a whole range from any number."""
        assert self.numbers is not None
        low, high = np.nanmin(self.numbers), np.nanmax(self.numbers)
        return np.nan_to_num((self.numbers - low) / (high - low or 1), nan=-1)


def as_numbers(series: pl.Series) -> pl.Series | None:
    """The column as floats, or None if it holds anything but finite numbers and blanks."""
    if series.dtype == pl.String:
        if not _written_as_number(series.head(50)).all() or not _written_as_number(series).all():
            return None
    elif not series.dtype.is_numeric():
        return None
    numbers = series.cast(pl.Float64).fill_nan(None)
    return numbers if numbers.count() and numbers.is_finite().all() else None


def _written_as_number(text: pl.Series) -> pl.Series:
    return text.str.contains(_NUMBER)


def stray_text(series: pl.Series) -> str | None:
    """A word, such as `?`, that keeps a column of amounts from counting as numbers."""
    if series.dtype != pl.String or series.str.contains("^0[0-9]").any():
        return None
    stray = series.filter(~series.str.contains(r"^\W{0,2}[0-9][0-9.,' ]*(e-?[0-9]+)?\W{0,2}$"))
    return stray[0] if 0 < len(stray) < series.count() / 2 and stray.n_unique() <= 3 else None


def numbers_of(table: pl.DataFrame, names: Sequence[str]) -> Floats:
    """The named columns as (rows, columns), with NaN for blanks."""
    columns = []
    for name in names:
        numbers = as_numbers(table[name])
        if numbers is None:
            text = table[name].cast(pl.String).drop_nulls()
            odd = text.filter(~_written_as_number(text))
            raise InputError(f"column {name!r} must hold numbers, and has {odd[0] if len(odd) else 'none'!r}")
        columns.append(numbers.to_numpy())
    return np.column_stack(columns)


def encode(series: pl.Series, categorical: bool = False) -> Column:
    if series.dtype == pl.Binary and categorical:
        series = series.bin.encode("hex")
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration, pl.Object):
        raise InputError(f"column {series.name!r} holds {series.dtype}, not text, numbers or dates")
    if series.dtype in (pl.Categorical, pl.Enum, pl.Null):
        series, categorical = series.cast(pl.String), True
    elif series.dtype.is_float():
        series = series.fill_nan(None)
    values = series.unique().sort()
    scale = None if categorical else _scale(values)
    numbers = None if scale is None else scale.to_numpy()
    if numbers is not None:
        order = np.argsort(np.nan_to_num(numbers, nan=-np.inf), kind="stable")
        values, numbers = values[order], numbers[order]
    return Column(series.name, codes_in(series, values), values, numbers)


def _scale(values: pl.Series) -> pl.Series | None:
    """Sorted values as numbers, if they are numbers, times, or times in ISO 8601."""
    if values.dtype.is_temporal():
        return values.to_physical().cast(pl.Float64) if values.count() else None
    if values.dtype != pl.String or not values.count() or not values.str.contains(_ISO_TIME).all():
        return as_numbers(values)
    padded = (values.str.replace("T", " ") + " 00:00:00").str.head(19)
    times = padded.str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)
    return _scale(times) if times.count() == values.count() and times.drop_nulls().is_sorted() else None


def codes_in(series: pl.Series, values: pl.Series) -> Ints:
    """Where each of `series` stands in the distinct `values`, or -1."""
    lookup = values.to_frame("value").with_row_index("code")
    found = series.to_frame("value").join(lookup, "value", "left", nulls_equal=True, maintain_order="left")
    return found["code"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def encode_all(table: pl.DataFrame, names: Sequence[str], categorical: Sequence[str] = ()) -> list[Column]:
    return [encode(table[name], name in categorical) for name in names]


def renumber(ids: Ints) -> Ints:
    """Numbers from 0 without gaps, in the same order."""
    if ids.max(initial=0) > 16 * len(ids):
        return np.unique(ids, return_inverse=True)[1]
    return (np.cumsum(np.bincount(ids) > 0) - 1)[ids]


def class_ids(codes: Iterable[Ints], rows: int) -> Ints:
    """One number for each combination that occurs, in the combinations' sort order."""
    ids, span = np.zeros(rows, np.int64), 1
    for column in codes:
        size = int(column.max(initial=0)) + 1
        if span * size >= 2**62:
            ids, span = renumber(ids), rows
        ids, span = ids * size + column, span * size
    return renumber(ids)


def first_rows(ids: Ints) -> Ints:
    """For gapless ids, the first row that has each."""
    first = np.full(ids.max(initial=-1) + 1, len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    return first


def count_people(ids: Ints, people: Ints | None) -> Ints:
    """How many people each id has. Without `people`, a row is a person."""
    if people is None:
        return np.bincount(ids)
    return np.bincount(ids[first_rows(class_ids([ids, people], len(ids)))])


def members(ids: Ints) -> list[Ints]:
    """For gapless ids, the rows of each."""
    return np.split(np.argsort(ids, kind="stable"), np.cumsum(np.bincount(ids))[:-1])


def extremes(ids: Ints, values: Ints, size: int) -> tuple[Ints, Ints]:
    """The least and the greatest of the non-negative `values` for each of `size` ids."""
    low, high = np.full(size, np.iinfo(np.int64).max), np.zeros(size, np.int64)
    np.minimum.at(low, ids, values)
    np.maximum.at(high, ids, values)
    return low, high
