"""A table with the role of each column settled. Every method starts here, so none can forget who is who.

If people have several rows and no person column is named, one is looked for: k then counts people.
"""

import itertools
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict

import numpy as np
import polars as pl

from waymask.delimited import name_key
from waymask.errors import InputError
from waymask_files import find_column
from waymask_sdc.microdata import identifiers
from waymask_sdc.microdata.columns import Column, Ints, class_ids, encode, encode_all, stray_text

MOST_KEYS = 500


class DisclosureWarning(UserWarning):
    """Something about a result that its user must know before relying on it."""


class Roles(TypedDict, total=False):
    """The keyword arguments that every method takes."""

    person: str | Literal[False] | None  # whose row it is; None: look for such a column; False: a row each
    categorical: Sequence[str]  # keys whose numbers are only codes
    keep: Sequence[str]  # released even if they look like identifiers
    drop: Sequence[str]  # never released


@dataclass(frozen=True)
class Records:
    table: pl.DataFrame
    keys: list[Column]
    others: list[Column]  # the columns that the method does not use
    person: Column | None
    keep: list[str]
    drop: list[str]
    notes: list[str]

    @property
    def key_names(self) -> list[str]:
        return [key.name for key in self.keys]

    @property
    def people(self) -> Ints | None:
        """Each row's person, or None if each row is one."""
        return self.person.codes if self.person and self.person.size < self.table.height else None

    @property
    def owners(self) -> Ints:
        """Each row's person, always."""
        return np.arange(self.table.height) if self.people is None else self.people

    @property
    def person_ids(self) -> pl.Series | None:
        return self.table[self.person.name] if self.person else None

    @property
    def person_name(self) -> str | None:
        return self.person.name if self.person else None

    @property
    def counted_by(self) -> str | None:
        """The person's column, or else a pseudonym that has one row each."""
        pseudonyms = (
            column.name for column in self.others if name_key(column.name) in identifiers.PSEUDONYMS
        )
        return self.person_name or next(pseudonyms, None)

    @property
    def headcount(self) -> int:
        return self.person.size if self.person else self.table.height

    @cached_property
    def classes(self) -> Ints:
        return class_ids([key.codes for key in self.keys], self.table.height)

    @cached_property
    def units(self) -> Ints:
        """One number for the rows that one person has in one class."""
        return class_ids([self.classes, self.owners], self.table.height)

    def require_people(self, k: int) -> None:
        if not isinstance(k, int | np.integer) or k < 2:
            raise InputError(f"k must be a whole number of at least 2, not {k}")
        identifiers.require_one_epoch(self.table, self.counted_by)
        if self.headcount < k:
            counted = f", by {self.person.name!r}; see --person and --one-row-each" if self.person else ""
            raise InputError(f"k is {k}, but the table has only {self.headcount} people{counted}")


def resolve(table: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """The table's own spelling of each name, once."""
    listed = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(find_column(table.columns, name) for name in listed))


def check_table(table: pl.DataFrame) -> None:
    if not isinstance(table, pl.DataFrame):
        raise InputError("the table must be a polars DataFrame; see polars.from_pandas")
    if table.is_empty():
        raise InputError("the table has no rows")
    if patterns := [name for name in table.columns if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL)]:
        raise InputError(f"the column name {patterns[0]!r} would be read as a pattern; rename it")


def prepare(table: pl.DataFrame, keys: Sequence[str], roles: Roles, uses: Sequence[str] = ()) -> Records:
    """`uses` are the columns beside the keys that the method needs, such as the sensitive one."""
    if unknown := set(roles) - set(Roles.__annotations__):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    check_table(table)
    table = table.with_columns(pl.selectors.float().fill_nan(None).replace(-0.0, 0.0))
    keys, uses = resolve(table, keys), resolve(table, uses)
    keep, drop = resolve(table, roles.get("keep", ())), resolve(table, roles.get("drop", ()))
    named = roles.get("person")
    person = encode(table[find_column(table.columns, named)], categorical=True) if named else None
    _check_roles(keys, uses, keep, drop, person)
    coded = encode_all(table, keys, resolve(table, roles.get("categorical", ())))
    plain = table.select(
        pl.selectors.string(include_categorical=True) | pl.selectors.numeric() | pl.selectors.binary()
    )
    others = [encode(column, categorical=True) for column in plain if column.name not in (*keys, *uses)]
    notes = [
        f"Column {key.name!r} is taken as categories, not as numbers, because it holds {word!r}."
        for key in coded + encode_all(table, uses)
        if key.numbers is None and (word := stray_text(key.values))
    ]
    if named is None and (person := identifiers.find_person(table, others, coded)):
        notes.append(
            f"Column {person.name!r} looks like {person.size:,} people with several rows, so k counts those. "
            "If that is wrong, give --person COLUMN or --one-row-each (in Python, person=)."
        )
    if person and table[person.name].null_count() > 1:
        notes.append(f"The rows with a blank {person.name!r} count as one person.")
    if person is None and named is None:
        notes += _uncounted_ids(others, coded, table.height)
    return Records(table, coded, others, person, keep, drop, notes)


def _check_roles(
    keys: list[str], uses: list[str], keep: list[str], drop: list[str], person: Column | None
) -> None:
    if not 0 < len(keys) <= MOST_KEYS:
        raise InputError(f"name from 1 to {MOST_KEYS} columns to work on")
    for name in keys + uses:
        if name in drop or (person and name == person.name) or (name in keys and name in uses):
            raise InputError(f"column {name!r} is given two roles")
    if both := set(keep) & set(drop):
        raise InputError(f"column {min(both)!r} is both kept and dropped")


def _uncounted_ids(others: list[Column], keys: list[Column], rows: int) -> list[str]:
    """Warnings of what may be people after all: other ids, or a key that fixes all the others."""
    suspects = [column for column in others + keys if identifiers.names_people(column.name)]
    suspects += [column for column in others if identifiers.is_id(column.name)]
    fixing = (key for key in keys if identifiers.acts_like_people(key, [k for k in keys if k is not key]))
    suspects += itertools.islice(fixing, 1)
    return [
        f"Each row counts as a person, but the values of {column.name!r} repeat like ids. "
        f"If they stand for people, give --person {column.name}."
        for column in {column.name: column for column in suspects}.values()
        if 2 < column.size < rows
    ]


def announce(notes: Sequence[str]) -> tuple[str, ...]:
    """Raise each note as a warning, so that a caller in Python sees it too."""
    for note in notes:
        warnings.warn(note, DisclosureWarning, stacklevel=3)
    return tuple(notes)
