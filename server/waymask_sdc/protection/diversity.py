"""What a class must hide about the sensitive column: l-diversity and t-closeness."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Column, Floats, Ints, Mask, class_ids, first_rows, renumber

KINDS = ("distinct", "entropy", "recursive")
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Diversity:
    column: Column
    least_l: int | None = None
    kind: str = "distinct"
    c: float = 3.0
    most_t: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"unknown kind of diversity {self.kind!r}; use one of {', '.join(KINDS)}")
        if self.least_l is not None and self.least_l < 2:
            raise InputError("l must be at least 2")
        if not self.c > 0 or (self.most_t is not None and not 0 <= self.most_t <= 1):
            raise InputError("c must be above 0, and t from 0 to 1")

    def __str__(self) -> str:
        parts = []
        if self.least_l:
            bound = f"({self.c:g}, {self.least_l})" if self.kind == "recursive" else self.least_l
            parts.append(f"{self.kind} {bound}-diverse")
        if self.most_t is not None:
            parts.append(f"{self.most_t:g}-close")
        return f"{' and '.join(parts)} in {self.column.name}"

    def is_met(self, classes: Ints, rows: Ints, weights: Floats) -> Mask:
        """For each of the gapless `classes`, which are made of `rows` counted `weights` times."""
        entries = class_ids([classes, self._codes[rows]], len(rows))
        first = first_rows(entries)
        owner, counts = classes[first], np.bincount(entries, weights).astype(float)
        met = np.ones(owner[-1] + 1, bool)
        if self.least_l:
            known = self.column.codes[rows[first]] >= self.column.values.null_count()
            met &= self._is_diverse(owner, counts * known, self.least_l)
        if self.most_t is not None:
            shares = counts / np.bincount(owner, counts)[owner]
            met &= self._distances(owner, self._codes[rows[first]], shares) <= self.most_t + _ROUNDING
        return met

    @cached_property
    def _codes(self) -> Ints:
        """One code for each value, however it is written: 1.5 and 1.50 are not diverse."""
        if self.column.numbers is None:
            return self.column.codes
        return renumber(np.cumsum(np.diff(self.column.numbers, prepend=np.inf) != 0))[self.column.codes]

    def _is_diverse(self, owner: Ints, counts: Floats, least_l: int) -> Mask:
        if self.kind == "distinct":
            return np.bincount(owner, counts > 0) >= least_l
        if self.kind == "entropy":
            shares = counts / np.maximum(np.bincount(owner, counts), 1)[owner]
            terms = -shares * np.log(np.where(shares > 0, shares, 1))
            return np.bincount(owner, terms) >= np.log(least_l) - _ROUNDING
        falling, starts = counts[np.lexsort((-counts, owner))], first_rows(owner)
        rank = np.arange(len(owner)) - starts[owner]
        with np.errstate(divide="ignore", invalid="ignore"):
            return falling[starts] / np.bincount(owner, falling * (rank >= least_l - 1)) < self.c

    def _distances(self, owner: Ints, codes: Ints, shares: Floats) -> Floats:
        """Earth mover's distances from the whole table; for numbers, the area between the two CDFs."""
        whole = np.bincount(self._codes) / len(self._codes)
        if self.column.numbers is None:
            return np.bincount(owner, np.maximum(shares - whole[codes], 0)).astype(float)
        cdf, starts = whole.cumsum(), first_rows(owner)
        area = np.append(0, cdf.cumsum())
        level = shares.cumsum()
        level -= (level - shares)[starts][owner]
        until = np.append(codes[1:], len(whole))
        until[starts[1:] - 1] = len(whole)
        crossing = np.clip(np.searchsorted(cdf, level), codes, until)
        between = level * (2 * crossing - codes - until) + area[codes] + area[until] - 2 * area[crossing]
        return (np.bincount(owner, between) + area[codes[starts]]) / max(len(whole) - 1, 1)
