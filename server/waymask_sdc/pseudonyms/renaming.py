"""Replaces each person's id by a pseudonym for each period.

A pseudonym is HMAC-SHA-256 of the period and the id, so without the key it says nothing of the id or of
the person's other pseudonyms. Rows are ordered by period and pseudonym, so their order says nothing either.
The values in the rows still do: `linkage` measures how much.
"""

import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column
from waymask_sdc.microdata.columns import class_ids, count_people, first_rows
from waymask_sdc.microdata.records import announce, resolve
from waymask_sdc.pseudonyms.blurring import Blur, blurred
from waymask_sdc.pseudonyms.histories import Histories, categories, is_steady
from waymask_sdc.pseudonyms.periods import FilePath, Rotation, as_dates
from waymask_sdc.pseudonyms.utility import Utility, measure_utility

KEY_BYTES = 32
_PSEUDONYM_BYTES = 10


@dataclass(frozen=True)
class Pseudonymized:
    table: pl.DataFrame
    mapping: pl.DataFrame  # person, pseudonym, first_day, last_day. It undoes the work: never release it
    rotation: Rotation
    blur: Blur
    utility: Utility
    unique_rows: float  # the share of rows whose values no other pseudonym has
    warnings: tuple[str, ...]


def pseudonymize(
    table: pl.DataFrame,
    person: str,
    time: str,
    rotate: str | Rotation = "month",
    *,
    key: bytes | None = None,
    blur: Blur | None = None,
    item: str | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    path: FilePath | None = None,
) -> Pseudonymized:
    """Without a `key`, one is drawn and forgotten. A blank person stays blank."""
    if key is not None and (not isinstance(key, bytes) or len(key) < KEY_BYTES):
        raise InputError(f"a key is at least {KEY_BYTES} random bytes; a short one can be guessed")
    rotation, blur = Rotation.parse(rotate), blur or Blur()
    original = Histories.of(table, person, time, path)
    item = item and find_column(original.others, item, path)
    keep, drop = resolve(table, [*keep, *blur.amounts, *([item] if item else [])]), resolve(table, drop)
    if both := {original.person, original.time, *keep} & set(drop):
        raise InputError(f"column {min(both)!r} is both used and dropped")
    original = original.without(drop)
    withheld = original.identifying(keep)
    changed, rows = blurred(
        original.without(list(withheld)), rotation, blur, item, np.random.default_rng(), path
    )
    released, mapping = _renamed(changed, rotation, key or secrets.token_bytes(KEY_BYTES))
    notes = [f"Column {name!r} is left out: {why}. --keep releases it." for name, why in withheld.items()]
    utility = measure_utility(original, changed, rows, rotation, item, blur.amounts, path)
    notes += _steady_notes(changed) if rotation.count else []
    return Pseudonymized(
        released, mapping, rotation, blur, utility, _unique_rows(released, changed.person), announce(notes)
    )


def _renamed(histories: Histories, rotation: Rotation, key: bytes) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows under their pseudonyms, and the mapping."""
    holders = histories.holders(rotation)
    rows = first_rows(holders)
    people, (first, last) = histories.table[histories.person][rows], rotation.bounds(histories.days[rows])
    names = pl.Series([_pseudonym(key, *of) for of in zip(people, first, last, strict=True)], dtype=pl.String)
    ranks = names.rank("dense").fill_null(0).to_numpy()
    order = np.lexsort((histories.days, ranks[holders], first[holders]))
    released = histories.table.with_columns(names.gather(holders).alias(histories.person))[order]
    mapping = {"person": people, "pseudonym": names, "first_day": as_dates(first), "last_day": as_dates(last)}
    return released, pl.DataFrame(mapping).drop_nulls()


def _pseudonym(key: bytes, person: str | None, first_day: int, last_day: int) -> str | None:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    if person is None:
        return None
    return (
        "p" + hmac.digest(key, f"{first_day} {last_day} {person}".encode(), "sha256")[:_PSEUDONYM_BYTES].hex()
    )


def _unique_rows(released: pl.DataFrame, person: str) -> float:
    values = [categories(column).codes for column in released.drop(person)]
    points = class_ids(values, released.height)
    return float(np.mean(count_people(points, categories(released[person]).codes)[points] == 1))


def _steady_notes(histories: Histories) -> list[str]:
    """Columns such as a date of birth and a postcode, which together can outlast the rotation."""
    people, columns = (
        histories.codes(histories.person),
        {name: histories.codes(name) for name in histories.others},
    )
    steady = {name: codes for name, codes in columns.items() if codes.any() and is_steady(codes, people)}
    classes = class_ids(steady.values(), len(people))
    alone = len(np.unique(people[count_people(classes, people)[classes] == 1]))
    if not steady or not alone:
        return []
    return [
        f"{alone:,} of {people.max() + 1:,} people keep values of {', '.join(steady)} that nobody else has, "
        "which join their pseudonyms. Coarsen these columns, or --drop them."
    ]
