"""Local recoding: classes that are too small are paired by matching, and each pair is generalised."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl
from scipy import sparse

from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Floats, Ints, count_people, extremes, first_rows, renumber
from waymask_sdc.microdata.records import Records, Roles, prepare
from waymask_sdc.microdata.zeros import Zeros, find_zeros
from waymask_sdc.protection import verify
from waymask_sdc.protection.generalise import certainty_loss, certainty_penalties, generalise
from waymask_sdc.protection.matching import match, sort_order
from waymask_sdc.protection.release import Outcome, Release, release, risk_of


class _Groups:
    """The groups of one round, and what merging two of them would add to the certainty penalty."""

    def __init__(self, records: Records, groups: Ints, zeros: Zeros) -> None:
        self.keys, self.rows = records.keys, np.bincount(groups).astype(np.float32)
        self.loss = self.rows * sum(certainty_penalties(key, groups) for key in self.keys)
        self.pairs = [(names, mask) for names, mask in zeros.masks if len(names) == 2]
        self.held = {  # (groups, values): which values each group has
            key.name: sparse.csr_array((np.ones(len(groups), np.float32), (groups, key.codes))).sign()
            for key in self.keys
        }
        self.ranges = {
            key.name: key.positions[np.stack(extremes(groups, key.codes, len(self.rows)))].astype(np.float32)
            for key in self.keys
            if key.numbers is not None
        }

    def _held(self, name: str, some: Ints, others: Ints) -> tuple[Floats, Floats, Ints]:
        """Both sides' rows of `held`, dense, for just the values that they have; and those values."""
        both = self.held[name][np.concatenate([some, others])]
        values = np.unique(both.indices)
        dense = both[:, values].toarray()
        return dense[: len(some)], dense[len(some) :], values

    def costs(self, some: Ints, others: Ints) -> Floats:
        penalty = np.zeros((len(some), len(others)), np.float32)
        for key in self.keys:
            if key.numbers is None:
                ours, theirs, _ = self._held(key.name, some, others)
                distinct = ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - ours @ theirs.T
                penalty += distinct * (distinct > 1) / key.size
            else:
                low, high = self.ranges[key.name]
                width = np.maximum.outer(high[some], high[others]) - np.minimum.outer(low[some], low[others])
                penalty += np.minimum(width, 1)
        merged = penalty * np.add.outer(self.rows[some], self.rows[others])
        return np.maximum(merged - np.add.outer(self.loss[some], self.loss[others]), 0)

    def costs_without_zeros(self, some: Ints, others: Ints) -> Floats:
        """Infinite where a value of one group is impossible beside a value of the other."""
        held = {
            name: self._held(name, some, others) for name in {n for names, _ in self.pairs for n in names}
        }
        ruled_out = {name: np.zeros_like(ours) for name, (ours, _, _) in held.items()}
        for (one, other), mask in self.pairs:
            impossible = mask[np.ix_(held[one][2], held[other][2])].astype(np.float32)
            ruled_out[other] += held[one][0] @ impossible
            ruled_out[one] += held[other][0] @ impossible.T
        clashes = sum(ruled_out[name] @ theirs.T for name, (_, theirs, _) in held.items())
        return np.where(clashes > 0, np.inf, self.costs(some, others))


def recode_locally(
    table: pl.DataFrame,
    keys: Sequence[str],
    k: int = 2,
    *,
    zeros: pl.DataFrame | None = None,
    infer_zeros: bool = True,
    progress: Progress = silent,
    **roles: Unpack[Roles],
) -> Release:
    """Merge classes in pairs, round after round, until each has k people. Best for small k.

    Every label covers the true values, so no released row is impossible. Beyond that, classes are not merged
    into ranges that span a two-way structural zero, unless a class has no other partner.
    """
    records = prepare(table, keys, roles)
    records.require_people(k)
    impossible = find_zeros(records.keys, zeros, infer_zeros)
    groups, forced, careful = records.classes, 0, True
    while (needy := count_people(groups, records.people) < k).any():
        state = _Groups(records, groups, impossible)
        costs = state.costs_without_zeros if careful else state.costs
        pairs = match(sort_order(records.keys, first_rows(groups)), needy, costs, progress)
        forced += 0 if careful else len(pairs)
        careful &= len(pairs) > 0
        merged = np.arange(len(needy))
        merged[pairs[:, 1]] = pairs[:, 0]
        groups = renumber(merged[groups])
    output = generalise(records.table, records.keys, groups)
    after, notes = risk_of(output, records), list(impossible.notes)
    verify.k_anonymous(after, k)
    verify.truthful(records.table, output, records.key_names)
    if forced:
        notes.append(
            f"Up to {forced:,} classes had no partner but one with which they span a structural zero."
        )
    guarantee = (
        f"At least {k} people share each combination of the keys, and each label covers the true value."
    )
    loss = certainty_loss(records.keys, groups)
    return release(records, Outcome(output, "Local recoding", guarantee, *loss, notes=notes), after=after)
