"""Record swapping: a row at risk trades some of its keys with a similar row, found by matching."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Column, Floats, Ints, Mask, count_people, first_rows
from waymask_sdc.microdata.records import Records, Roles, prepare, resolve
from waymask_sdc.microdata.zeros import Zeros, find_zeros
from waymask_sdc.protection import verify
from waymask_sdc.protection.matching import match, sort_order
from waymask_sdc.protection.release import Outcome, Release, release, traced

_JITTER = 0.25  # without chance in the costs, matching the output again would undo the swaps


@dataclass(frozen=True)
class _Swaps:
    """A node is a unit: the rows that one person has in one class. `rows` has one row of each."""

    records: Records
    rows: Ints
    swapped: list[str]
    zeros: Zeros
    rng: np.random.Generator

    def costs(self, some: Ints, others: Ints) -> Floats:
        ours, theirs = self.rows[some][:, None], self.rows[others][None]
        costs = _JITTER * self.rng.random((len(some), len(others)), np.float32)
        differ = np.zeros(costs.shape, bool)
        for key in self.records.keys:
            costs += _distances(key, ours, theirs)
            if key.name in self.swapped:
                differ |= key.codes[ours] != key.codes[theirs]
        owners = self.records.owners
        barred = ~differ | (owners[ours] == owners[theirs])
        return np.where(
            barred | self._makes_zero(ours, theirs) | self._makes_zero(theirs, ours), np.inf, costs
        )

    def _makes_zero(self, takers: Ints, givers: Ints) -> Mask:
        return self.zeros.forbid(
            {key.name: key.codes[givers if key.name in self.swapped else takers] for key in self.records.keys}
        )

    def partners(self, needy: Mask, progress: Progress) -> Ints:
        """Each unit's partner, or itself. Those left over by their neighbours try strangers."""
        partner = np.arange(len(self.rows))
        kept = [key for key in self.records.keys if key.name not in self.swapped]
        for keys in (kept, kept, [], []):
            free = np.flatnonzero(partner == np.arange(len(partner)))
            if needy[free].any():
                order = free[sort_order(keys, self.rows[free], self.rng.random(len(free)))]
                pairs = match(order, needy, self.costs, progress)
                partner[pairs] = pairs[:, ::-1]
        return partner


def _distances(key: Column, ours: Ints, theirs: Ints) -> np.ndarray:
    if key.numbers is None:
        return key.codes[ours] != key.codes[theirs]
    one, other = (key.positions[key.codes[rows]].astype(np.float32) for rows in (ours, theirs))
    return np.abs(one - other)


def swap(
    table: pl.DataFrame,
    keys: Sequence[str],
    columns: Sequence[str],
    k: int = 2,
    *,
    share: float = 0.0,
    zeros: pl.DataFrame | None = None,
    infer_zeros: bool = True,
    rng: np.random.Generator | None = None,
    progress: Progress = silent,
    **roles: Unpack[Roles],
) -> Release:
    """Exchange `columns`, together, between each row in a class of under k people and another person's row.

    A random `share` of the other rows is swapped too. No swap makes a structural zero. `rng` is for tests.
    """
    swapped = resolve(table, columns)
    if not swapped or not 0 <= share <= 1:
        raise InputError("name the columns to swap, and a share from 0 to 1")
    records = prepare(table, resolve(table, keys) + swapped, roles)
    records.require_people(k)
    rows, rng = first_rows(records.units), np.random.default_rng(rng)
    impossible = find_zeros(records.keys, zeros, infer_zeros, changing=swapped)
    at_risk = count_people(records.classes, records.people)[records.classes[rows]] < k
    partner = _Swaps(records, rows, swapped, impossible, rng).partners(
        at_risk | (rng.random(len(rows)) < share), progress
    )
    output = records.table.with_columns(records.table[swapped][rows[partner][records.units]])

    verify.no_zeros(records.table, output, impossible)
    verify.same_rows(
        records.table[swapped][rows], output[swapped][rows], "the swapped columns keep their totals"
    )
    changed = output[swapped].to_struct().ne_missing(records.table[swapped].to_struct()).to_numpy()
    notes = list(impossible.notes)
    if exposed := int((at_risk[records.units] & ~changed).sum()):
        notes.append(f"{exposed:,} rows at risk have no partner that they may swap with, and are unchanged.")
    counted = "rows" if records.people is None else "each person's distinct rows"
    outcome = Outcome(
        output,
        "Record swapping",
        f"The counts of {counted} by {', '.join(swapped)} are unchanged, and no structural zero arose. "
        "No k is promised.",
        {"rows_changed": int(changed.sum()), "share_of_rows": float(changed.mean())},
        linked=traced(records, output),
        notes=notes,
    )
    return release(records, outcome)
