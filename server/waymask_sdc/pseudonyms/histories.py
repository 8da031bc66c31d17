"""A table of events, with whose each row is and on which day."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column
from waymask_sdc.microdata import identifiers
from waymask_sdc.microdata.columns import Column, Ints, as_numbers, class_ids, count_people, encode
from waymask_sdc.pseudonyms.periods import FilePath, Rotation, split_times

MOST_ROWS = 10_000_000
_NEARLY_ALL = 0.9
_FEWEST_PEOPLE = 10  # among fewer, any value may be one person's by chance
_REFERENCE = re.compile(r"(no|nr|num|number|ref|reference|key|invoice|receipt|order|session)\W*$", re.I)


@dataclass(frozen=True)
class Histories:
    table: pl.DataFrame  # its person column is text
    person: str
    time: str
    days: Ints  # (rows,)
    clocks: pl.Series  # (rows,), the time of day, if the time column has one

    @classmethod
    def of(cls, table: pl.DataFrame, person: str, time: str, path: FilePath | None = None) -> "Histories":
        """`path` is the file that `table` was read from, so that errors can name its rows."""
        if not isinstance(table, pl.DataFrame):
            raise InputError("the table must be a polars DataFrame; see polars.from_pandas")
        if not 0 < table.height <= MOST_ROWS:
            raise InputError(f"the table must have 1 to {MOST_ROWS:,} rows, not {table.height:,}", path)
        person, time = (find_column(table.columns, name, path) for name in (person, time))
        if person == time:
            raise InputError(f"column {person!r} is given two roles", path)
        people = categories(table[person])
        if not people.values.count():
            raise InputError(f"column {person!r} is empty", path)
        table = table.with_columns(as_ids(people.values).gather(people.codes))
        return cls(table, person, time, *split_times(table[time], path))

    @property
    def others(self) -> list[str]:
        return [name for name in self.table.columns if name not in (self.person, self.time)]

    def codes(self, name: str) -> Ints:
        return categories(self.table[name]).codes

    def holders(self, rotation: Rotation) -> Ints:
        """Each row's pseudonym as a number: one for each person and period."""
        first = rotation.bounds(self.days)[0]
        return class_ids([self.codes(self.person), first - first.min()], len(first))

    def take(self, rows: Ints) -> "Histories":
        return Histories(self.table[rows], self.person, self.time, self.days[rows], self.clocks[rows])

    def without(self, names: Sequence[str]) -> "Histories":
        return Histories(self.table.drop(names), self.person, self.time, self.days, self.clocks)

    def identifying(self, keep: Sequence[str] = ()) -> dict[str, str]:
        """The columns that would undo a pseudonym by themselves, and why."""
        people, names = self.codes(self.person), [name for name in self.others if name not in keep]
        reasons = {name: self._why_identifying(self.table[name], people) for name in names}
        return {name: reason for name, reason in reasons.items() if reason}

    def _why_identifying(self, series: pl.Series, people: Ints) -> str:
        column, filled = categories(series), series.is_not_null().to_numpy()
        if not filled.any():
            return ""
        if identifiers.is_direct(series) or (identifiers.names_people(series.name) and column.size > 2):
            return "it names people"
        codes = column.codes[filled]
        if np.mean(count_people(column.codes, people)[codes] == 1) < _NEARLY_ALL or not people.any():
            return ""
        text = column.values.cast(pl.String).gather(column.codes)
        holding = pl.select(pl.lit(text).str.contains(pl.lit(self.table[self.person]), literal=True).sum())
        if holding.item() >= _NEARLY_ALL * len(codes):
            return "it holds the person's id"
        is_code = people.max() >= _FEWEST_PEOPLE and not _is_measured(column.values)
        if is_steady(codes, people[filled]) or (is_code and _recurs(codes, self.days[filled])):
            return "each person has values of their own, which would join their pseudonyms"
        if identifiers.is_id(series.name) or _REFERENCE.search(series.name):
            return "each of its ids belongs to one person"
        return "it numbers the rows, whose order can join pseudonyms" if _counts_rows(series, column) else ""


def as_ids(people: pl.Series) -> pl.Series:
    """Ids as text. A column with blanks is often saved as floats, so 15100.0 is 15100 if all are like it."""
    text = people.cast(pl.String)
    return text.str.strip_suffix(".0") if text.str.contains(r"^\d+\.0$").all() else text


def categories(series: pl.Series) -> Column:
    return encode(series.to_physical() if series.dtype == pl.Duration else series, categorical=True)


def is_steady(codes: Ints, people: Ints) -> bool:
    """Whether nearly everyone with several rows has the same value in all of them."""
    values = count_people(people, codes)[np.bincount(people) > 1]
    return len(values) > 0 and bool(np.mean(values == 1) >= _NEARLY_ALL)


def _recurs(codes: Ints, days: Ints) -> bool:
    """Whether most rows have a value that comes again on another day, as a card's number does."""
    return bool(np.mean(count_people(codes, days - days.min())[codes] > 1) > 0.5)


def _is_measured(series: pl.Series) -> bool:
    numbers = as_numbers(series)
    return numbers is not None and (numbers % 1 != 0).any()


def _counts_rows(series: pl.Series, column: Column) -> bool:
    numbers = as_numbers(series) if column.size == len(series) > 3 else None
    return numbers is not None and bool(np.median(np.diff(numbers.drop_nulls().sort())) == 1)
