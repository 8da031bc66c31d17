"""Global recoding: one level of its hierarchy for each key, chosen for the least loss of entropy.

The loss of a row is -log2 P(true value | released value), summed over keys (de Waal and Willenborg, 1999).
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Column, Mask, class_ids, count_people, first_rows
from waymask_sdc.microdata.records import Records, Roles, prepare, resolve
from waymask_sdc.protection import verify
from waymask_sdc.protection.hierarchies import levels_of
from waymask_sdc.protection.release import Outcome, Release, release, risk_of

_MOST_COMBINATIONS = 20_000_000


class _Lattice:
    """Every choice of levels. A node is a level for each key; arrays run over the units."""

    def __init__(self, records: Records, ladders: list[list[Column]], k: int) -> None:
        rows = first_rows(records.units) if records.people is not None else first_rows(records.classes)
        self.unit_of_row = records.units if records.people is not None else records.classes
        self.k, self.rows = k, np.bincount(self.unit_of_row)
        self.people = None if records.people is None else records.people[rows]
        self.codes = [
            [level.codes[key.codes[rows]] for level in ladder]
            for key, ladder in zip(records.keys, ladders, strict=True)
        ]
        self.bits = [  # what each level still tells about each unit's rows
            [self.rows * np.log2(self.rows.sum() / np.bincount(codes, self.rows)[codes]) for codes in ladder]
            for ladder in self.codes
        ]
        self.losses = [np.array([(ladder[0] - bits).sum() for bits in ladder]) for ladder in self.bits]

    def too_rare(self, node: Sequence[int]) -> Mask:
        classes = class_ids(
            (codes[level] for codes, level in zip(self.codes, node, strict=True)), len(self.rows)
        )
        sizes = np.bincount(classes, self.rows) if self.people is None else count_people(classes, self.people)
        return sizes[classes] < self.k

    def search(self, most_removed: int, progress: Progress) -> tuple[list[int], float]:
        """The exact optimum and its loss. Nodes are tried by rising loss; below one that fails, all fail."""
        bounds = functools.reduce(np.add.outer, self.losses)
        fails, order = np.zeros(bounds.shape, bool), np.argsort(bounds, axis=None, kind="stable")
        best, least, flat_bounds, flat_fails = [], math.inf, bounds.ravel(), fails.ravel()
        for done, at in enumerate(order):
            if flat_bounds[at] >= least:
                break
            if flat_fails[at]:
                continue
            progress(done, len(order))
            node = [int(level) for level in np.unravel_index(at, bounds.shape)]
            rare = self.too_rare(node)
            if self.rows[rare].sum() > most_removed:
                fails[tuple(slice(level + 1) for level in self._climb(node, most_removed))] = True
                continue
            loss = flat_bounds[at] + sum(
                bits[level][rare].sum() for bits, level in zip(self.bits, node, strict=True)
            )
            if loss < least:
                best, least = node, loss
        return best, least

    def _climb(self, node: list[int], most_removed: int) -> list[int]:
        """A highest node above a failing one that still fails."""
        rising = list(range(len(node)))
        while rising:
            at = rising.pop(0)
            higher = [level + (key == at) for key, level in enumerate(node)]
            if higher[at] < len(self.codes[at]) and self.rows[self.too_rare(higher)].sum() > most_removed:
                node, rising = higher, [*rising, at]
        return node


def recode(
    table: pl.DataFrame,
    keys: Sequence[str],
    k: int,
    *,
    hierarchies: Mapping[str, pl.DataFrame] | None = None,
    max_removed: float = 0.0,
    progress: Progress = silent,
    **roles: Unpack[Roles],
) -> Release:
    """Coarsen each key in the same way for all rows, removing at most the share `max_removed` of them.

    A hierarchy has the key's values in a column of that name, or its first, and coarser labels in the others.
    """
    records = prepare(table, keys, roles)
    records.require_people(k)
    given = {resolve(table, name)[0]: hierarchy for name, hierarchy in (hierarchies or {}).items()}
    if strangers := set(given) - set(records.key_names):
        raise InputError(f"there is a hierarchy for {min(strangers)!r}, which is not a key")
    if not 0 <= max_removed < 1:
        raise InputError("the share of rows to remove must be from 0 to below 1")
    ladders = [levels_of(key, given.get(key.name)) for key in records.keys]
    if math.prod(map(len, ladders)) > _MOST_COMBINATIONS:
        raise InputError(
            f"the hierarchies have over {_MOST_COMBINATIONS:,} combinations; use fewer keys or levels"
        )
    lattice = _Lattice(records, ladders, k)
    node, bits = lattice.search(int(max_removed * table.height), progress)
    chosen = [ladder[level] for ladder, level in zip(ladders, node, strict=True)]
    kept = ~lattice.too_rare(node)[lattice.unit_of_row]
    output = records.table.with_columns(
        level.values[level.codes[key.codes]].alias(key.name)
        for key, level in zip(records.keys, chosen, strict=True)
    ).filter(kept)
    after = risk_of(output, records)
    verify.k_anonymous(after, k)
    verify.recoded_globally(records.table.filter(kept), output, records.key_names)
    verify.require(table.height - output.height <= max_removed * table.height, "few enough rows are removed")
    levels = {
        "key": records.key_names,
        "values_before": [key.size for key in records.keys],
        "values_after": [level.size for level in chosen],
        "bits_lost": [
            losses[level] / table.height for losses, level in zip(lattice.losses, node, strict=True)
        ],
    }
    loss = {
        "bits_lost": float(bits / table.height),
        "share_of_entropy": float(bits / (sum(losses[-1] for losses in lattice.losses) or 1)),
        "rows_removed": table.height - output.height,
    }
    guarantee = f"At least {k} people share each combination of the keys, and equal values are recoded alike."
    outcome = Outcome(output, "Global recoding", guarantee, loss, {"Loss by key": pl.DataFrame(levels)})
    return release(records, outcome, after=after)
