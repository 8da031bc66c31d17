"""Which groups of rows would get labels that, read together, include a structural zero.

A set `a|b` stands for its values, and a range for every value of the column between its ends.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from waymask_sdc.microdata.columns import Column, Floats, Ints, Mask, extremes
from waymask_sdc.microdata.zeros import Zeros

_CELLS_AT_ONCE = 4_000_000


class Spans:
    def __init__(self, keys: Sequence[Column], groups: Ints, zeros: Zeros) -> None:
        self._keys, self._masks = {key.name: key for key in keys}, zeros.masks
        self._groups = int(groups.max()) + 1
        self.held = {  # (groups, values): which values each group has
            key.name: sparse.csr_array((np.ones(len(groups), np.float32), (groups, key.codes))).sign()
            for key in keys
        }
        self._ends = {}  # of the numbers, without the blank; crossed where a group has none
        for key in keys:
            if key.numbers is not None:
                known = key.codes >= key.values.null_count()
                self._ends[key.name] = extremes(groups[known], key.codes[known], self._groups)

    def _covered(self, name: str, some: Ints) -> NDArray[np.float32]:
        """(some, values)"""
        covered = self.held[name][some].toarray()
        if name in self._ends:
            low, high = (end[some, None] for end in self._ends[name])
            codes = np.arange(covered.shape[1])
            covered[(low <= codes) & (codes <= high)] = 1
        return covered

    def clashes(self, some: Ints, others: Ints) -> NDArray[np.float32]:
        """(some, others): the keys in which one group would bring a value that the other's rule out."""
        pairs = [(names, mask.astype(np.float32)) for names, mask in self._masks if len(names) == 2]
        both = np.concatenate([some, others])
        covered = {name: self._covered(name, both) for name in {n for names, _ in pairs for n in names}}
        ruled_out = {name: np.zeros_like(values) for name, values in covered.items()}
        for (one, other), mask in pairs:
            ruled_out[other] += covered[one] @ mask
            ruled_out[one] += covered[other] @ mask.T
        ours, theirs = slice(len(some)), slice(len(some), None)
        clashes = np.zeros((len(some), len(others)), np.float32)
        for name, values in covered.items():
            barred = self._out_of_reach(name, both, ruled_out[name] > 0).astype(np.float32)
            clashes += barred[ours] @ values[theirs].T + values[ours] @ barred[theirs].T > 0
        return clashes

    def _out_of_reach(self, name: str, some: Ints, barred: Mask) -> Mask:
        """A range cannot pass a value that is ruled out. Both masks are (some, values)."""
        if name not in self._ends:
            return barred
        codes, blanks = np.arange(barred.shape[1]), self._keys[name].values.null_count()
        low, high = (end[some, None] for end in self._ends[name])
        above = np.logical_or.accumulate(barred & (codes > high), axis=1)
        below = np.logical_or.accumulate((barred & (codes < low))[:, ::-1], axis=1)[:, ::-1]
        return barred | ((above | below) & (low <= high) & (codes >= blanks))

    def _spanning(self, names: Sequence[str], mask: Mask) -> Mask:
        """(groups,)"""
        flat, found = mask.reshape(len(mask), -1).astype(np.float32), []
        batches = -(-self._groups * max(flat.shape) // _CELLS_AT_ONCE)
        for some in np.array_split(np.arange(self._groups), min(batches, self._groups)):
            cells = (self._covered(names[0], some) @ flat).reshape(len(some), *mask.shape[1:])
            for name in names[1:]:
                cells = np.einsum("gv,gv...->g...", self._covered(name, some), cells)
            found.append(cells > 0)
        return np.concatenate(found)

    def to_withhold(self, prices: Floats) -> Mask:
        """Keys to leave unstated so that no zero is spanned, cheapest first. Both are (groups, keys)."""
        withheld = np.zeros(prices.shape, bool)
        if not self._masks:
            return withheld
        spanning = np.column_stack([self._spanning(*zero) for zero in self._masks])  # (groups, zeros)
        involves = np.array([[name in names for name in self._keys] for names, _ in self._masks])
        while (left := np.flatnonzero(spanning.any(axis=1))).size:
            best = (spanning[left].astype(float) @ involves / (prices[left] + 0.01)).argmax(axis=1)
            withheld[left, best] = True
            spanning[left] &= ~involves.T[best]
        return withheld
