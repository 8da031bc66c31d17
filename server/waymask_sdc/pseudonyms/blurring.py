"""Changes to the values beside the pseudonyms. None of them bounds what can be learned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column, numbers
from waymask_sdc.microdata.columns import Ints, class_ids, count_people, first_rows
from waymask_sdc.pseudonyms.histories import Histories
from waymask_sdc.pseudonyms.periods import FilePath, Rotation, as_dates

MOST_SHIFT_DAYS = 3660
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Blur:
    shift_days: int = 0  # each of a person's days moves by up to this, within its period
    amounts: Sequence[str] = ()  # numeric columns, each value of which moves by up to `noise` of itself
    noise: float = 0.2
    k: int | None = None  # rows go whose item fewer people have

    def __post_init__(self) -> None:
        if not 0 <= self.shift_days <= MOST_SHIFT_DAYS:
            raise InputError(f"dates shift by 0 to {MOST_SHIFT_DAYS:,} days, not {self.shift_days}")
        if not 0 < self.noise < 1:
            raise InputError(f"the noise is a share above 0 and below 1, such as 0.2, not {self.noise}")

    def __bool__(self) -> bool:
        return bool(self.shift_days or self.amounts or self.k)

    def __str__(self) -> str:
        parts = {
            f"dates moved by up to {self.shift_days} days": self.shift_days,
            f"{', '.join(self.amounts)} moved by up to {self.noise:.0%}": self.amounts,
            f"items of under {self.k} people deleted": self.k,
        }
        return "; ".join(text for text, given in parts.items() if given)


def blurred(
    histories: Histories,
    rotation: Rotation,
    blur: Blur,
    item: str | None,
    rng: np.random.Generator,
    path: FilePath | None = None,
) -> tuple[Histories, Ints]:
    """The changed rows, still under the people's own ids, and the row that each comes from."""
    table, changed = histories.table, histories
    if blur.shift_days:
        days = _shifted(histories, rotation, blur.shift_days, rng)
        table = table.with_columns(as_dates(days).alias(histories.time))
        changed = replace(changed, days=days, clocks=histories.clocks.clear(len(days)))
    for name in {find_column(histories.others, name, path): None for name in blur.amounts}:
        table = table.with_columns(_noised(numbers(table, name, path, allow_empty=True), blur.noise, rng))
    rows = _common_rows(histories, item, blur.k) if blur.k else np.arange(table.height)
    return replace(changed, table=table).take(rows), rows


def _shifted(histories: Histories, rotation: Rotation, most_days: int, rng: np.random.Generator) -> Ints:
    """A person's rows of one day stay together. No day leaves its period, or the span of the table."""
    days = histories.days
    visits = class_ids([histories.codes(histories.person), days - days.min()], len(days))
    day = days[first_rows(visits)]
    first, last = (np.clip(bound, days.min(), days.max()) for bound in rotation.bounds(day))
    earliest, latest = np.maximum(first, day - most_days), np.minimum(last, day + most_days)
    return rng.integers(earliest, latest, endpoint=True)[visits]


def _noised(amounts: pl.Series, noise: float, rng: np.random.Generator) -> pl.Series:
    """With the decimals that the column had. Zeros and signs stay."""
    exact = (places for places in range(_MOST_DECIMALS) if (amounts.round(places) == amounts).all())
    decimals = next(exact, _MOST_DECIMALS)
    moved = (amounts * rng.uniform(1 - noise, 1 + noise, len(amounts))).round(decimals)
    moved = amounts.zip_with((moved == 0).fill_null(False), moved)
    return moved if decimals or (moved.abs() >= 2**53).any() else moved.cast(pl.Int64)


def _common_rows(histories: Histories, item: str | None, k: int) -> Ints:
    if not item:
        raise InputError("--k deletes the rows of rare items, so name their column with --item")
    items = histories.codes(item)
    rows = np.flatnonzero(count_people(items, histories.codes(histories.person))[items] >= k)
    if not len(rows):
        raise InputError(f"no value of {item!r} has {k} people, so no row would be left")
    return rows
