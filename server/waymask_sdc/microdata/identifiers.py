"""Guesses which columns say who a row is about, from their names and values. The user's word overrides it."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from waymask_sdc.microdata.columns import Column, as_numbers, class_ids, first_rows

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


def find_person(table: pl.DataFrame, others: Sequence[Column], keys: Sequence[Column]) -> Column | None:
    """The column that shows people to have several rows; of several, the one that counts fewest people."""
    repeating = [column for column in others if column.values.count() < table[column.name].count()]
    named = [column for column in repeating if _named_for_people(table[column.name], column)]
    found = named or [column for column in repeating if acts_like_people(column, keys)]
    return min(found, key=lambda column: column.size, default=None)


def _named_for_people(series: pl.Series, column: Column) -> bool:
    if names_people(column.name):
        return column.size > 2 or not re.fullmatch(_WHO, _plain(column.name))  # not `student`: yes or no
    return _is_contact(series) and column.size <= 0.8 * series.count()  # more than namesakes


def acts_like_people(column: Column, keys: Sequence[Column]) -> bool:
    """Many values that repeat, each always with the same keys."""
    rows = len(column.codes)
    if len(keys) < 2 or not _FEWEST_PEOPLE_BY_VALUES <= column.size <= 0.8 * rows:
        return False
    numbers = as_numbers(column.values)
    if (numbers is not None and (numbers % 1 != 0).any()) or not all(fixes(column, key) for key in keys):
        return False
    return bool(np.max(class_ids([key.codes for key in keys], rows)) + 1 > max(key.size for key in keys))
