"""The original and the released rows as numbers to compare. In every array the original's come first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column, row_of
from waymask_sdc.microdata.columns import Floats, Ints, Mask, as_numbers, count_people, renumber
from waymask_sdc.pseudonyms.histories import Histories, as_ids, categories
from waymask_sdc.pseudonyms.periods import FilePath, Rotation

MOST_COLUMNS = 12
MOST_TARGETS = 5000
_WIDTH_IN_REACHES = 2.5


@dataclass(frozen=True)
class Field:
    name: str
    codes: Ints  # (rows,)
    scale: Floats | None  # (rows,), for dates and numbers; in `Evidence`, only if moved, and in bin widths
    is_date: bool = False

    def rough(self, offset: float) -> Ints:
        """Codes that a value and its moved self mostly share. `offset`, 0 to 1, shifts the bins."""
        if self.scale is None:
            return self.codes
        return renumber((self.scale - self.scale.min() + offset).astype(np.int64))


@dataclass(frozen=True)
class Evidence:
    original_rows: int
    people: Ints  # (rows,)
    days: Ints  # (rows,)
    fields: list[Field]
    targeted: Mask  # (people,): those whose original rows are here. The released rows are everyone's

    @classmethod
    def of(cls, original: Histories, released: Histories, columns: Sequence[str] = ()) -> "Evidence":
        """`released` is under the people's own ids. `item:2` is the first two characters of `item`."""
        sides = [
            side.take(np.flatnonzero(side.table[side.person].is_not_null())) for side in (original, released)
        ]
        people = categories(pl.concat([side.table[side.person] for side in sides])).codes
        targeted = np.random.default_rng(0).permutation(people.max() + 1) < MOST_TARGETS
        ours, theirs = np.split(people, [len(sides[0].days)])
        sides[0], people = (
            sides[0].take(np.flatnonzero(targeted[ours])),
            np.append(ours[targeted[ours]], theirs),
        )
        days, count = np.concatenate([side.days for side in sides]), len(sides[0].days)
        shared = [original.time, *(name for name in original.others if name in released.others)]
        fields = []
        for name, length in dict.fromkeys(_parse(column, shared) for column in columns or shared):
            if name == original.time:
                fields.append(Field(name, renumber(days - days.min()), days.astype(float), is_date=True))
                if all(side.clocks.count() for side in sides):
                    fields.append(_field("time of day", [side.clocks for side in sides], None))
            else:
                fields.append(_field(name, [side.table[name] for side in sides], length))
        fields = [field for field in fields if field.codes.any()] or fields[:1]
        if len(fields) > MOST_COLUMNS:
            raise InputError(
                f"name at most {MOST_COLUMNS} columns that an attacker could know, with --columns"
            )
        return cls(
            count, people, days, [_scaled_if_moved(field, people, count) for field in fields], targeted
        )


def _parse(column: str, names: list[str]) -> tuple[str, int | None]:
    parts = None if column in names else re.fullmatch(r"(.+):([1-9]\d?)", column)
    name = find_column(names, parts[1] if parts else column)
    if parts and name == names[0]:
        raise InputError(f"the dates in {name!r} cannot be cut to their first characters")
    return name, int(parts[2]) if parts else None


def _field(name: str, sides: list[pl.Series], length: int | None) -> Field:
    """Numbers are compared by value, so that 8.50 is 8.5."""
    plain = [categories(side) for side in sides]
    text = pl.concat([side.values.cast(pl.String).gather(side.codes) for side in plain])
    if length:
        return Field(f"{name}:{length}", categories(text.str.head(length)).codes, None)
    if (numbers := as_numbers(text)) is None:
        return Field(name, categories(text).codes, None)
    values = numbers.fill_null(0).to_numpy()
    least = np.abs(values[values != 0]).min(initial=1)
    return Field(name, categories(numbers).codes, np.arcsinh(values / least))


def _scaled_if_moved(field: Field, people: Ints, original_rows: int) -> Field:
    """The attacker knows how far values were moved. We take it from the same person's nearest original."""
    if field.scale is None:
        return field
    rows = pl.DataFrame({"person": people, "at": field.scale}).with_columns(was="at")
    original, released = (side.unique().sort("at") for side in (rows[:original_rows], rows[original_rows:]))
    near = released.drop("was").join_asof(
        original, on="at", by="person", strategy="nearest", check_sortedness=False
    )
    moves = near.group_by("person").agg((pl.col("at") - pl.col("was")).abs().max())["at"]
    reach = moves.quantile(0.95)
    return replace(field, scale=field.scale / (reach * _WIDTH_IN_REACHES) if reach else None)


def restored(
    released: Histories, mapping: pl.DataFrame, rotation: Rotation, path: FilePath | None = None
) -> Histories:
    """A release under the people's own ids, once it is seen to rotate as `rotation` says."""
    names = (find_column(mapping.columns, name) for name in ("pseudonym", "person"))
    pseudonyms, owners = mapping.select(names).cast(pl.String).drop_nulls().unique()
    if pseudonyms.is_duplicated().any():
        raise InputError(
            f"the map gives {pseudonyms.filter(pseudonyms.is_duplicated()).min()!r} to two people"
        )
    given = released.table[released.person]
    people = given.replace_strict(as_ids(pseudonyms), as_ids(owners), default=None, return_dtype=pl.String)
    if (unknown := people.is_null() & given.is_not_null()).any():
        index = unknown.arg_true()[0]
        raise InputError(f"the map lacks the pseudonym {given[index]!r}", path, row_of(path, index))
    result, named = (
        replace(released, table=released.table.with_columns(people)),
        given.is_not_null().to_numpy(),
    )
    ours, theirs = result.holders(rotation)[named], released.codes(released.person)[named]
    if count_people(ours, theirs).max() > 1 or count_people(theirs, ours).max() > 1:
        cause = (
            f"its pseudonyms do not fit a rotation of {rotation}; give the --rotate and --start that made it"
        )
        raise InputError(cause, path)
    return result
