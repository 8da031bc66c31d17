"""Chooses the cells of local suppression.

Rows are put into clusters, and a cluster is blanked in exactly the keys on which its rows differ. So a blank
always stands for at least two values: where a rare value is blanked, so is a common one beside it.
A *unit* is the rows that one person has in one class.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from waymask.progress import Progress
from waymask_sdc.microdata.columns import Ints, Mask, class_ids, count_people, extremes, first_rows, renumber
from waymask_sdc.microdata.records import Records

_SETS_PER_SIZE = 70


def choose_blanks(records: Records, k: int, wildcards: bool, progress: Progress) -> Mask:
    """(keys, rows). Tries small sets of keys first, and first where a blank protects most rows."""
    order = _secret_order(records)
    state = _Clusters(records, first_rows(records.units)[order], k)
    steps = list(_steps([key.size for key in records.keys], k, wildcards))
    for done, (blanked, least_unsafe) in enumerate(steps):
        if not state.unsafe.any():
            break
        progress(done, len(steps))
        (state.add_wildcards if wildcards else state.add_classes)(blanked, least_unsafe)
    state.absorb_the_rest()
    return state.blanks()[:, np.argsort(order)[records.units]]


def _secret_order(records: Records) -> Ints:
    """An order of the units that follows from the data alone, and that cannot be told from the output.

    Otherwise a row's position would show whether it was blanked for its own sake or as cover.
    """
    digest = hashlib.sha256(b"".join(column.codes.tobytes() for column in records.keys + records.others))
    return np.random.default_rng(list(digest.digest())).permutation(int(records.units.max()) + 1)


def _steps(sizes: Sequence[int], k: int, wildcards: bool) -> Iterator[tuple[list[int], int]]:
    """Sets of keys, each with the number of unsafe units that a group needs to be worth blanking."""
    levels: list[list[frozenset[int]]] = [[frozenset()]]
    for _ in sizes:
        grown = {chosen | {at} for chosen in levels[-1] for at in range(len(sizes)) if at not in chosen}
        ranked = sorted(grown, key=lambda chosen: (-math.prod(sizes[at] for at in chosen), sorted(chosen)))
        levels.append(ranked[:_SETS_PER_SIZE])
    needs = {4 * k, 2 * k, k, 2, 1} if wildcards else {k, math.ceil(2 * k / 3), math.ceil(k / 3), 1}
    stages = [(size, need) for size in range(1, len(levels)) for need in sorted(needs, reverse=True)]
    if not wildcards:
        stages.sort(key=lambda stage: stage[0] * math.sqrt(k / stage[1]))
    return ((sorted(chosen), need) for size, need in stages for chosen in levels[size])


def _rank_within(groups: Ints, counted: Mask) -> Ints:
    """For sorted groups: how many counted entries of its group stand before each entry."""
    before: Ints = np.cumsum(counted) - counted
    return before - before[np.searchsorted(groups, groups)]


class _Clusters:
    def __init__(self, records: Records, rows: Ints, k: int) -> None:
        self.k, self.codes = k, np.stack([key.codes[rows] for key in records.keys])  # (keys, units)
        self.people = None if records.people is None else records.people[rows]
        self.cluster = records.classes[rows]  # a unit that is still free has its class here
        self.free = np.ones(len(rows), bool)
        self.unsafe = np.bincount(self.cluster)[self.cluster] < k
        by_class = np.argsort(self.cluster, kind="stable")
        self.spare = np.zeros(len(rows), bool)  # its class keeps k people without it
        self.spare[by_class] = _rank_within(self.cluster[by_class], self.free) >= k

    def _groups(self, pool: Mask, blanked: list[int], least_unsafe: int) -> tuple[Ints, Ints, Ints]:
        """Groups of k people, equal outside `blanked`: units (unsafe first), groups, people before each."""
        units = np.flatnonzero(pool)
        groups = class_ids(
            (codes[units] for at, codes in enumerate(self.codes) if at not in blanked), len(units)
        )
        wanted = (np.bincount(groups, self.unsafe[units]) >= least_unsafe)[groups]
        units, groups = units[wanted], renumber(groups[wanted])
        enough = (count_people(groups, None if self.people is None else self.people[units]) >= self.k)[groups]
        units, groups = units[enough], renumber(groups[enough])
        order = np.argsort(2 * groups + ~self.unsafe[units], kind="stable")
        units, groups = units[order], groups[order]
        newcomer = np.full(len(units), self.people is None)
        if self.people is not None:
            newcomer[first_rows(class_ids([groups, self.people[units]], len(units)))] = True
        return units, groups, _rank_within(groups, newcomer)

    def _form(self, units: Ints, groups: Ints) -> None:
        self.cluster[units] = self.cluster.max() + 1 + groups
        self.free[units] = self.unsafe[units] = False

    def add_classes(self, blanked: list[int], least_unsafe: int) -> None:
        """A group's unsafe units become a class, with as many spare ones as it takes to reach k people."""
        units, groups, before = self._groups(self.free & (self.unsafe | self.spare), blanked, least_unsafe)
        chosen = self.unsafe[units] | (before < self.k)
        self._form(units[chosen], groups[chosen])

    def add_wildcards(self, blanked: list[int], least_unsafe: int) -> None:
        """A blanked unit matches its whole group, so a few of them are enough for all the others."""
        units, groups, before = self._groups(self.free, blanked, least_unsafe)
        chosen = self.unsafe[units] & (before < self.k - (self.people is None))
        leader = units[first_rows(groups)][groups]
        for codes in self.codes[blanked]:
            differing = np.flatnonzero(codes[units] != codes[leader])
            chosen[differing[first_rows(renumber(groups[differing]))]] = True
        self.unsafe[units] = False
        self._form(units[chosen], groups[chosen])

    def absorb_the_rest(self) -> None:
        """Join the last unsafe units to whole clusters, the cheapest first, until they are k people."""
        inside = self.unsafe.copy()
        people = np.arange(len(inside)) if self.people is None else self.people
        while inside.any() and len(np.unique(people[inside])) < self.k:
            outside = np.flatnonzero(~inside)
            clusters = renumber(self.cluster[outside])
            differs = np.zeros(clusters.max() + 1)
            for codes in self.codes:
                low, high = extremes(clusters, codes[outside], len(differs))
                differs += np.minimum(low, codes[inside].min()) < np.maximum(high, codes[inside].max())
            inside[outside[clusters == np.argmin(differs * (np.bincount(clusters) + inside.sum()))]] = True
        self._form(np.flatnonzero(inside), np.zeros(inside.sum(), np.int64))

    def blanks(self) -> Mask:
        clusters = renumber(self.cluster)
        return np.stack(
            [np.less(*extremes(clusters, codes, clusters.max() + 1))[clusters] for codes in self.codes]
        )
