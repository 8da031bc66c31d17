"""Guesses which columns say who a row is about, from their names and values. The user's word overrides it."""

import math
import re
from collections.abc import Sequence
from os import PathLike

import numpy as np
import polars as pl

from waymask.delimited import name_key
from waymask.errors import InputError
from waymask_sdc.microdata.columns import Column, Ints, as_numbers, class_ids, first_rows

_WHO = "person|pseudonym|user|customer|client|patient|participant|respondent|individual|employee|student"
_WHO_ELSE = "subject|member|driver|rider|passenger|device|account|card|cust|resp"
_NUMBERED = "id|no|nr|num|number|key|code|ref|hash"
_PERSON = re.compile(rf"({_WHO})({_NUMBERED})?|({_WHO_ELSE})({_NUMBERED})|[pu]?id|uuid|guid")
_CONTACT = re.compile(
    rf"({_WHO})?(e?mail(address)?|(tele|mobile|cell)?phone(no|number)?|username|(full)?name)"
    r"|ssn|(socialsecurity|passport|nhs|creditcard)(no|number)?|nationalid|iban|imei"
)
_DETAIL = re.compile(
    rf"({_WHO})?((first|last|given|family|middle|sur|fore|nick)name|(street|home|postal|ip|mac)?address)"
    r"|licen[cs]eplate"
)
_SERIAL = re.compile(r"(?i:(^|[\W_])id)$|[a-z](Id|ID)$")
_EMAIL = r"^[^@\s]+@[^@\s]+\.\w+$"
_FEWEST_PEOPLE_BY_VALUES = 20
_LEAST_SURPRISE = math.log(1e4)

PSEUDONYMS = ("person", "pseudonym")
SEVERAL_EPOCHS = (
    "the rows come from several epochs, and a person has a new pseudonym in each, so one person would count "
    "as several. Export one at a time, with `waymask-server export --epoch N`"
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_contact(series: pl.Series) -> bool:
    if _CONTACT.fullmatch(_plain(series.name)):
        return series.n_unique() > 2
    text = series.head(1000).drop_nulls()
    return series.dtype == pl.String and 2 * text.str.contains(_EMAIL).sum() > len(text)


def is_direct(series: pl.Series) -> bool:
    """Whether the column names a person to anyone: a name, an address, a phone number."""
    return _is_contact(series) or (
        bool(_DETAIL.fullmatch(_plain(series.name))) and as_numbers(series) is None
    )


def is_id(name: str) -> bool:
    """Whether the column is called like a number or code that some other table may share."""
    return names_people(name) or bool(_SERIAL.search(name))


def may_identify(series: pl.Series, column: Column) -> bool:
    """Whether the column is an id by its name, names people, or is text that differs in every row."""
    all_differ = column.size == len(series) > _FEWEST_PEOPLE_BY_VALUES and as_numbers(series) is None
    return all_differ or (is_id(column.name) and column.size > 2) or is_direct(series)


def names_people(name: str) -> bool:
    return bool(_PERSON.fullmatch(_plain(name)))


def fixes(column: Column, key: Column) -> bool:
    """Whether rows that agree on `column` always agree on `key`."""
    return bool((key.codes[first_rows(column.codes)][column.codes] == key.codes).all())


def gives_away(column: Column, key: Column, people: Ints, classes: Ints) -> bool:
    """Whether `column` fixes `key`, in more people than chance would explain.

    Where few people share a value, they may be copies of one row, so only those in other classes count.
    """
    if not fixes(column, key):
        return False
    by_person, by_class = (
        int(class_ids([column.codes, ids], len(ids)).max()) + 1 for ids in (people, classes)
    )
    agreements = (by_person if by_person >= 2 * column.size else min(by_person, by_class)) - column.size
    by_chance = ((np.bincount(key.codes) / len(key.codes)) ** 2).sum()
    return bool(-agreements * np.log(by_chance) > _LEAST_SURPRISE)


def spans_epochs(table: pl.DataFrame, person: str | None) -> bool:
    """Whether this is a collector's export of several epochs, in which no pseudonym outlives its epoch."""
    epoch = next((name for name in table.columns if name_key(name) == "epoch" and name != person), None)
    if not person or not epoch or name_key(person) not in PSEUDONYMS:
        return False
    return table[epoch].n_unique() > 1 and table.n_unique([person, epoch]) == table[person].n_unique()


def require_one_epoch(
    table: pl.DataFrame, person: str | None, source: str | PathLike[str] | None = None
) -> None:
    if spans_epochs(table, person):
        raise InputError(SEVERAL_EPOCHS, source)


def telling_who(names: Sequence[str]) -> list[str]:
    """The columns of a file that `person_by_name` and `spans_epochs` need to see."""
    return [n for n in names if names_people(n) or _CONTACT.fullmatch(_plain(n)) or name_key(n) == "epoch"]


def person_by_name(table: pl.DataFrame, used: Sequence[str]) -> str | None:
    """A column beside the `used` ones that is called `person`, or like a person's id and repeats."""
    named = [
        series
        for series in table
        if series.name not in used
        and (
            name_key(series.name) in PSEUDONYMS
            or (series.drop_nulls().is_duplicated().any() and _named_for_people(series, series.n_unique()))
        )
    ]
    return min(named, key=pl.Series.n_unique).name if named else None


def find_person(table: pl.DataFrame, others: Sequence[Column], keys: Sequence[Column]) -> Column | None:
    """The column that shows people to have several rows; of several, the one that counts fewest people."""
    repeating = [column for column in others if column.values.count() < table[column.name].count()]
    named = [column for column in repeating if _named_for_people(table[column.name], column.size)]
    found = named or [column for column in repeating if acts_like_people(column, keys)]
    return min(found, key=lambda column: column.size, default=None)


def _named_for_people(series: pl.Series, values: int) -> bool:
    if names_people(series.name):
        return values > 2 or not re.fullmatch(_WHO, _plain(series.name))  # not `student`: yes or no
    return _is_contact(series) and values <= 0.8 * series.count()  # more than namesakes


def acts_like_people(column: Column, keys: Sequence[Column]) -> bool:
    """Many values that repeat, each always with the same keys."""
    rows = len(column.codes)
    if len(keys) < 2 or not _FEWEST_PEOPLE_BY_VALUES <= column.size <= 0.8 * rows:
        return False
    numbers = as_numbers(column.values)
    if (numbers is not None and (numbers % 1 != 0).any()) or not all(fixes(column, key) for key in keys):
        return False
    return bool(np.max(class_ids([key.codes for key in keys], rows)) + 1 > max(key.size for key in keys))
