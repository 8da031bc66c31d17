"""Mondrian's partition (LeFevre, DeWitt, Ramakrishnan, ICDE 2006), choosing cuts by the loss they save.

All nodes of one depth are cut at once. A *bin* is the rows of one node that share one value of one key.
Numbers are cut in their order; categories in the order of their frequency in the node.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import (
    Column,
    Floats,
    Ints,
    Mask,
    class_ids,
    extremes,
    first_rows,
    renumber,
)
from waymask_sdc.protection.diversity import Diversity

_GREEDY_DEPTH = 48  # deeper than this, cuts halve, which bounds the time on skewed data
_TRIES_PER_KEY = 3


@dataclass(frozen=True)
class _Bins:
    """One column's bins, sorted by node."""

    of_row: Ints
    node: Ints
    code: Ints

    @classmethod
    def at_root(cls, codes: Ints) -> "_Bins":
        return cls(codes, np.zeros(codes.max() + 1, np.int64), np.arange(codes.max() + 1))

    def after_cut(self, rows: Ints, side: Ints, node_of_row: Ints) -> "_Bins":
        of_row = renumber(side * len(self.node) + self.of_row[rows])
        sample = first_rows(of_row)
        return _Bins(of_row, node_of_row[sample], self.code[self.of_row[rows[sample]]])


class _Sweep:
    """Every cut along one key. Cut i puts a node's bins up to i on the left; results are (2, bins)."""

    def __init__(self, bins: _Bins, column: Column, weights: Floats) -> None:
        self.node, self.at = bins.node, bins.of_row
        self.starts = np.flatnonzero(np.diff(self.node, prepend=-1))
        self.ends = np.append(self.starts[1:], len(self.node)) - 1
        counts = np.bincount(self.at, weights)
        if column.numbers is None:
            order = np.argsort(self.node * (counts.max() + 1) - counts, kind="stable")
            place = np.empty_like(order)
            place[order] = np.arange(len(order))
            self.at, counts = place[self.at], counts[order]
        self.rows = self._sides(counts, counts)

    def _sides(self, entering: np.ndarray, leaving: np.ndarray) -> np.ndarray:
        entered, left = np.cumsum(entering), np.cumsum(leaving)
        before = (entered - entering)[self.starts]
        return np.stack([entered - before[self.node], left[self.ends][self.node] - left])

    def distinct(self, other: _Bins) -> Ints:
        first, last = extremes(other.of_row, self.at, len(other.node))
        size = len(self.node)
        return self._sides(np.bincount(first, minlength=size), np.bincount(last, minlength=size))

    def widths(self, other: _Bins, positions: Floats) -> Floats:
        low, high = extremes(self.at, other.of_row, len(self.node))
        place = positions[other.code]
        left = place[np.maximum.accumulate(high)] - place[self._running_low(low)]
        right = place[self._running_high_backwards(high)] - place[np.minimum.accumulate(low[::-1])[::-1]]
        return np.minimum(np.stack([left, np.roll(right, -1)]), 1)

    def _running_low(self, low: Ints) -> Ints:
        offset = self.node << 32
        return np.minimum.accumulate(low - offset) + offset

    def _running_high_backwards(self, high: Ints) -> Ints:
        offset = self.node << 32
        return np.maximum.accumulate((high - offset)[::-1])[::-1] + offset

    def best(self, scores: np.ndarray) -> Ints:
        """Each node's cut of highest score."""
        top = np.flatnonzero(scores == np.maximum.reduceat(scores, self.starts)[self.node])
        return top[np.flatnonzero(np.diff(self.node[top], prepend=-1))]


@dataclass(frozen=True)
class _Level:
    """The nodes of one depth. Equal rows are held once, with a weight."""

    rows: Ints
    weights: Floats
    node: Ints
    keys: list[_Bins]
    people: _Bins | None

    def next(self, goes_on: Mask, side: Ints, child: Ints) -> "_Level":
        kept = np.flatnonzero(goes_on)
        side, node = side[kept], renumber(child[kept])
        keys = [bins.after_cut(kept, side, node) for bins in self.keys]
        people = self.people and self.people.after_cut(kept, side, node)
        return _Level(self.rows[kept], self.weights[kept], node, keys, people)


def partition(
    keys: Sequence[Column],
    k: int,
    people: Ints | None = None,
    diversity: Diversity | None = None,
    progress: Progress = silent,
) -> Ints:
    """Each row's class. The whole table must itself meet the requirement."""
    others = ([] if people is None else [people]) + ([diversity.column.codes] if diversity else [])
    alike = class_ids([*(key.codes for key in keys), *others], len(keys[0].codes))
    rows = first_rows(alike)
    level = _Level(
        rows,
        np.bincount(alike).astype(float),
        np.zeros(len(rows), np.int64),
        [_Bins.at_root(key.codes[rows]) for key in keys],
        None if people is None else _Bins.at_root(people[rows]),
    )
    classes, used, depth = np.zeros(len(alike), np.int64), 0, 0
    while len(level.rows):
        progress(len(rows) - len(level.rows), len(rows))
        side, is_cut = _choose(level, list(_candidates(level, keys, k, depth, bool(diversity))), diversity)
        child = side * len(is_cut) + level.node
        classes[level.rows], used, depth = used + child, used + 2 * len(is_cut), depth + 1
        divisible = np.bincount(child, level.weights) >= 2 * k
        level = level.next(is_cut[level.node] & divisible[child], side, child)
    return renumber(classes[rows])[alike]


@dataclass(frozen=True)
class _Cuts:
    """One cut of each node, all along one key."""

    place_of_row: Ints
    last_left: Ints  # (nodes,)
    scores: Floats  # (nodes,), -inf where a side would have fewer than k people


def _candidates(level: _Level, keys: Sequence[Column], k: int, depth: int, spares: bool) -> Iterator[_Cuts]:
    """Each key's best cut; with `spares`, also the next best and the most even, in case it is refused."""
    for key, bins in zip(keys, level.keys, strict=True):
        sweep = _Sweep(bins, key, level.weights)
        smaller = (sweep.rows if level.people is None else sweep.distinct(level.people)).min(axis=0)
        scores = np.where(
            smaller >= k, _savings(sweep, level, keys, k) if depth < _GREEDY_DEPTH else smaller, -np.inf
        )
        for _ in range(_TRIES_PER_KEY if spares else 1):
            cuts = sweep.best(scores)
            yield _Cuts(sweep.at, cuts, scores[cuts])
            scores[cuts] = -np.inf
        if spares:
            cuts = sweep.best(smaller)
            yield _Cuts(sweep.at, cuts, scores[cuts])


def _savings(sweep: _Sweep, level: _Level, keys: Sequence[Column], k: int) -> Floats:
    """The certainty penalty that each cut saves, marked down if its sides have room for fewer classes."""
    penalty = np.zeros(sweep.rows.shape)
    for key, bins in zip(keys, level.keys, strict=True):
        if key.numbers is None:
            distinct = sweep.distinct(bins)
            penalty += distinct * (distinct > 1) / key.size
        else:
            penalty += sweep.widths(bins, key.positions)
    loss, room = (penalty * sweep.rows).sum(axis=0), (sweep.rows // k).sum(axis=0)
    uncut = sweep.ends[sweep.node]
    return (loss[uncut] - loss) * (room / room[uncut]) ** 2


def _choose(level: _Level, candidates: list[_Cuts], diversity: Diversity | None) -> tuple[Ints, Mask]:
    """Each row's side under its node's best cut that keeps both sides diverse, and which nodes have one."""
    scores = np.stack([cuts.scores for cuts in candidates])  # (candidates, nodes)
    places = np.stack([cuts.place_of_row for cuts in candidates], dtype=np.int32)
    last_left = np.stack([cuts.last_left for cuts in candidates])
    nodes = np.arange(scores.shape[1])
    side, is_cut = np.zeros(len(level.rows), np.int64), np.zeros(len(nodes), bool)
    for choice in np.argsort(-scores, axis=0, kind="stable"):
        trying = ~is_cut & (scores[choice, nodes] > -np.inf)
        rows = np.flatnonzero(trying[level.node])
        if not len(rows):
            break
        node = level.node[rows]
        right = places[choice[node], rows] > last_left[choice[node], node]
        if diversity:
            met = diversity.is_met(2 * renumber(node) + right, level.rows[rows], level.weights[rows])
            trying[trying] = met.reshape(-1, 2).all(axis=1)
        side[rows], is_cut = right & trying[node], is_cut | trying
    return side, is_cut
