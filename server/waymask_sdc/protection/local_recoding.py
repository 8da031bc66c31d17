"""Local recoding: classes that are too small are paired by matching, and each pair is generalised."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Floats, Ints, count_people, extremes, first_rows, renumber
from waymask_sdc.microdata.records import Records, Roles, prepare
from waymask_sdc.microdata.zeros import Zeros, find_zeros
from waymask_sdc.protection import verify
from waymask_sdc.protection.generalise import certainty_loss, certainty_penalties, generalise
from waymask_sdc.protection.matching import match, sort_order
from waymask_sdc.protection.release import Outcome, Release, release, risk_of
from waymask_sdc.protection.spans import Spans


class _Groups:
    """The groups of one round, and what merging two of them would add to the certainty penalty."""

    def __init__(self, records: Records, groups: Ints, zeros: Zeros) -> None:
        self.keys, self.rows = records.keys, np.bincount(groups).astype(np.float32)
        self.loss = self.rows * sum(certainty_penalties(key, groups) for key in self.keys)
        self.spans = Spans(self.keys, groups, zeros)
        self.ranges = {
            key.name: key.positions[np.stack(extremes(groups, key.codes, len(self.rows)))].astype(np.float32)
            for key in self.keys
            if key.numbers is not None
        }

    def _held(self, name: str, some: Ints, others: Ints) -> tuple[Floats, Floats]:
        """Which values each group of both sides has, among just the values that any of them has."""
        both = self.spans.held[name][np.concatenate([some, others])]
        dense = both[:, np.unique(both.indices)].toarray()
        return dense[: len(some)], dense[len(some) :]

    def costs(self, some: Ints, others: Ints) -> Floats:
        """A key that would span a zero is priced as if it were lost."""
        penalty = self.spans.clashes(some, others)
        for key in self.keys:
            if key.numbers is None:
                ours, theirs = self._held(key.name, some, others)
                distinct = ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - ours @ theirs.T
                penalty += distinct * (distinct > 1) / key.size
            else:
                low, high = self.ranges[key.name]
                width = np.maximum.outer(high[some], high[others]) - np.minimum.outer(low[some], low[others])
                penalty += np.minimum(width, 1)
        merged = penalty * np.add.outer(self.rows[some], self.rows[others])
        return np.maximum(merged - np.add.outer(self.loss[some], self.loss[others]), 0)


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

    No class's labels include a structural zero. Partners are chosen to avoid that, and where it cannot be
    avoided, one of the keys involved becomes `*`.
    """
    records = prepare(table, keys, roles)
    records.require_people(k)
    impossible = find_zeros(records.keys, zeros, infer_zeros)
    groups = records.classes
    while (needy := count_people(groups, records.people) < k).any():
        costs = _Groups(records, groups, impossible).costs
        pairs = match(sort_order(records.keys, first_rows(groups)), needy, costs, progress)
        merged = np.arange(len(needy))
        merged[pairs[:, 1]] = pairs[:, 0]
        groups = renumber(merged[groups])
    prices = 1 - np.column_stack([certainty_penalties(key, groups) for key in records.keys])
    withheld = Spans(records.keys, groups, impossible).to_withhold(prices)[groups].T  # (keys, rows)
    output = generalise(records.table, records.keys, groups)
    output = output.with_columns(
        pl.when(pl.Series(rows)).then(pl.lit(verify.ANY)).otherwise(output[name]).alias(name)
        for name, rows in zip(records.key_names, withheld, strict=True)
    )
    after = risk_of(output, records)
    verify.k_anonymous(after, k)
    verify.truthful(records.table, output, records.key_names)
    verify.spans_no_zero(records.table, output, impossible)
    guarantee = (
        f"At least {k} people share each combination of the keys. Each label covers the true value, "
        "and no class spans a structural zero."
    )
    loss, details = certainty_loss(records.keys, groups, withheld)
    loss["cells_withheld"] = int(withheld.sum())
    outcome = Outcome(output, "Local recoding", guarantee, loss, details, notes=impossible.notes)
    return release(records, outcome, after=after)
