"""Models of the probability p that a random person has a given combination of the keys.

Neither model builds the full table, which is far too large. With structural zeros, the cells that remain
are listed if there are few, and otherwise represented by a fixed random sample of them.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree

from waymask_sdc.microdata.columns import Column, Floats, Ints, class_ids, first_rows
from waymask_sdc.microdata.zeros import Zeros

CELL_MODELS = ("log-linear", "lancaster")
_MOST_CELLS_LISTED = 400_000
_CELLS_DRAWN = 400_000


@dataclass(frozen=True)
class _Margin:
    """The shares of the combinations that two keys have in the data. Cells are (keys, cells) of codes."""

    parent: int
    child: int
    child_size: int
    seen: Ints  # sorted: the parent's code * child_size + the child's code
    shares: Floats

    @classmethod
    def of(cls, data: Ints, parent: int, child: int) -> "_Margin":
        size = int(data[child].max()) + 1
        seen, counts = np.unique(data[parent] * size + data[child], return_counts=True)
        return cls(parent, child, size, seen, counts / data.shape[1])

    def locate(self, cells: Ints) -> Ints:
        """Each cell's position in `seen`, or one past the end."""
        wanted = cells[self.parent] * self.child_size + cells[self.child]
        at = np.searchsorted(self.seen, wanted)
        return np.where(np.append(self.seen, -1)[at] == wanted, at, len(self.seen))

    def lift(self, cells: Ints, singles: list[Floats]) -> Floats:
        """The pair's share, over what independence would give it."""
        apart = singles[self.parent][cells[self.parent]] * singles[self.child][cells[self.child]]
        return np.append(self.shares, 0)[self.locate(cells)] / apart

    def draw(self, parents: Ints, rng: np.random.Generator) -> Ints:
        """A child's code for each parent's."""
        below = np.append(0, self.shares.cumsum())
        first, last = (np.searchsorted(self.seen, (parents + step) * self.child_size) for step in (0, 1))
        at = np.searchsorted(below, rng.uniform(below[first], below[last]), "right") - 1
        return self.seen[np.clip(at, first, last - 1)] % self.child_size


def cell_probabilities(keys: Sequence[Column], rows: Ints, model: str, zeros: Zeros) -> Floats:
    """p for each of `rows`, from a model fitted to them.

    `log-linear` has main effects and the forest of two-way interactions of least AIC. `lancaster` adds up
    all two-way interactions (Takemura, 1999), and gives zero where that sum is negative.
    """
    data = np.stack([key.codes[rows] for key in keys])
    singles = [np.bincount(codes) / len(rows) for codes in data]
    pairs = [_Margin.of(data, *pair) for pair in itertools.combinations(range(len(keys)), 2)]
    forest = _forest(data, singles, pairs)

    def independent(cells: Ints) -> Floats:
        return np.prod([shares[codes] for shares, codes in zip(singles, cells, strict=True)], axis=0)

    def log_linear(cells: Ints) -> Floats:
        return independent(cells) * math.prod(margin.lift(cells, singles) for margin in forest)

    def lancaster(cells: Ints) -> Floats:
        return independent(cells) * np.maximum(1 + sum(pair.lift(cells, singles) - 1 for pair in pairs), 0)

    formula = log_linear if model == "log-linear" else lancaster
    if not zeros.masks:
        return formula(data)
    if math.prod(map(len, singles)) <= _MOST_CELLS_LISTED:
        cells = np.indices(list(map(len, singles))).reshape(len(keys), -1)
        mass = formula(cells)
    else:
        cells = _draw(singles, forest if formula is log_linear else [])
        mass = formula(cells) / (log_linear if formula is log_linear else independent)(cells) / _CELLS_DRAWN
    possible = (mass > 0) & ~zeros.forbid({key.name: codes for key, codes in zip(keys, cells, strict=True)})
    if formula is lancaster:
        return formula(data) / mass[possible].sum()
    margins = [_Margin.of(data, at, at) for at in range(len(keys))] + forest
    return formula(data) * _refit(margins, data, cells[:, possible], mass[possible])


def _forest(data: Ints, singles: list[Floats], pairs: list[_Margin]) -> list[_Margin]:
    """The interactions that lower AIC most without closing a cycle, parents before their children."""
    rows, top = data.shape[1], len(singles)
    gains = np.zeros((top + 1, top + 1))
    gains[:top, top] = 1e-9  # every tree hangs from one extra node
    for pair in pairs:
        distinct = data[:, first_rows(class_ids(data[[pair.parent, pair.child]], rows))]
        information = rows * pair.shares @ np.log(pair.lift(distinct, singles))
        parameters = (len(singles[pair.parent]) - 1) * (len(singles[pair.child]) - 1)
        gains[pair.parent, pair.child] = max(information - parameters, 0)
    tree = minimum_spanning_tree(np.where(gains > 0, gains.max() + 1 - gains, 0))
    order, parents = depth_first_order(tree, top, directed=False)
    return [_Margin.of(data, parents[child], child) for child in order[1:] if parents[child] != top]


def _draw(singles: list[Floats], forest: list[_Margin]) -> Ints:
    rng = np.random.default_rng(0)
    cells = np.stack([rng.choice(len(shares), _CELLS_DRAWN, p=shares) for shares in singles])
    for margin in forest:
        cells[margin.child] = margin.draw(cells[margin.parent], rng)
    return cells


def _refit(margins: list[_Margin], data: Ints, cells: Ints, mass: Floats) -> Floats:
    """Iterative proportional fitting on the possible cells; the factor by which it scales each data row."""
    places = [margin.locate(cells) for margin in margins]
    factors = [np.ones(len(margin.seen)) for margin in margins]
    for _ in range(200):
        change = 0.0
        for margin, place, factor in zip(margins, places, factors, strict=True):
            fitted = np.bincount(place, mass, len(factor))
            step = np.divide(margin.shares, fitted, out=np.ones(len(factor)), where=fitted > 0)
            mass, change = mass * step[place], max(change, np.abs(fitted * (step - 1)).max())
            factor *= step
        if change < 1e-6:
            break
    return np.prod(
        [factor[margin.locate(data)] for margin, factor in zip(margins, factors, strict=True)], axis=0
    )
