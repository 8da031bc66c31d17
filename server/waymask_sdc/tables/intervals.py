"""The least and the most that each unknown cell can be, given every sum and bound.

One model is solved again and again with a new objective. Each solution is a possible table, so a cell seen
at a bound that single lines already imply needs no program of its own.
"""

import highspy
import numpy as np
from scipy import sparse

from waymask.errors import InputError, WaymaskError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Floats
from waymask_sdc.tables.layout import Layout
from waymask_sdc.tables.solver import TOLERANCE, model, solve

PROPAGATION_ROUNDS = 20
_STATUS = highspy.HighsModelStatus
_DUAL_SIMPLEX, _PRIMAL_SIMPLEX = 1, 4


def feasible_intervals(
    layout: Layout, low: Floats, high: Floats, wanted: np.ndarray, integer: bool, progress: Progress = silent
) -> tuple[Floats, Floats]:
    """Narrow the bounds `low` and `high`, shape (cells,), as far as they go for the `wanted` cells."""
    free = np.flatnonzero(low < high)
    if not free.size:
        return low, high
    equations = layout.equations[np.diff(layout.equations[:, free].indptr) > 0]
    known = -equations @ np.where(low < high, 0, low)
    highs = model(equations[:, free], (known, known), (low[free], high[free]), whole=integer)
    highs.setOptionValue("mip_rel_gap", 0)
    first = solve(highs)
    if first is None:
        raise InputError("no values for the suppressed cells fit all the totals")
    bounds = np.stack(propagate(layout.lines, low, high))
    highs.changeColsBounds(free.size, np.arange(free.size, dtype=np.int32), *bounds[:, free])
    search = _Extremes(highs, bounds[:, free], first, wanted[free], layout.lines[:, free].tocsc())
    for side in (1, 0):
        search.settle(side, progress)
    bounds[:, free] = search.bounds
    return bounds[0], bounds[1]


class _Extremes:
    """Side 0 is the least value and side 1 the greatest; `bounds` and `seen` have shape (2, free cells)."""

    def __init__(
        self, highs: highspy.Highs, bounds: Floats, first: Floats, wanted: np.ndarray, lines: sparse.csc_array
    ) -> None:
        self._highs, self.bounds, self._wanted = highs, bounds, wanted
        self._seen = np.stack([first, first])
        self._lines_of = np.split(lines.indices, lines.indptr[1:-1])

    @staticmethod
    def _short_of(bounds: Floats, seen: Floats) -> np.ndarray:
        return (seen < bounds - TOLERANCE) | (seen > bounds + TOLERANCE)

    def _open(self) -> np.ndarray:
        return self._wanted & self._short_of(self.bounds, self._seen)

    def settle(self, side: int, progress: Progress) -> None:
        """First many cells at once, for as long as that pays; then each on its own."""
        untried = np.isfinite(self.bounds[side])
        self._highs.setOptionValue("simplex_strategy", _DUAL_SIMPLEX)
        while len(batch := self._apart(np.flatnonzero(untried & self._open()[side]))) > 1:
            self._highs.clearSolver()  # the last solution is far from this one
            self._push(side, batch, progress)
            untried[batch] = False
            if (~self._open()[side, batch]).sum() < max(2, len(batch) / 10):
                break
        self._highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)
        for cell in np.flatnonzero(self._open()[side]).tolist():
            if self._short_of(self.bounds[side, cell], self._seen[side, cell]):
                table = self._push(side, [cell], progress)
                self.bounds[side, cell] = self._seen[side, cell] = np.inf if table is None else table[cell]

    def _apart(self, cells: np.ndarray) -> list[int]:
        """Some of `cells`, no two of which share a line."""
        taken: set[int] = set()
        batch = []
        for cell in cells[np.argsort((cells * 0.618034) % 1)[:2000]].tolist():
            if taken.isdisjoint(lines := self._lines_of[cell].tolist()):
                taken.update(lines)
                batch.append(cell)
        return batch

    def _push(self, side: int, cells: list[int], progress: Progress) -> Floats | None:
        """The table that takes the sum of `cells` furthest; None if there is no limit."""
        columns = np.array(cells, np.int32)
        self._highs.changeColsCost(columns.size, columns, np.full(columns.size, -1.0 if side else 1.0))
        table = solve(self._highs)
        unbounded = self._highs.getModelStatus() in (_STATUS.kUnbounded, _STATUS.kUnboundedOrInfeasible)
        self._highs.changeColsCost(columns.size, columns, np.zeros(columns.size))
        if table is not None:
            self._seen = np.stack([np.minimum(self._seen[0], table), np.maximum(self._seen[1], table)])
        elif not unbounded:
            raise WaymaskError("the solver could not bound a cell, so the audit is not complete")
        progress(int(2 * self._wanted.sum() - self._open().sum()), int(2 * self._wanted.sum()))
        return table


def propagate(lines: sparse.csr_array, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The bounds that follow from one line at a time."""
    entries = lines.tocoo()
    line, cell, part = entries.row, entries.col, entries.data > 0
    for _ in range(PROPAGATION_ROUNDS):
        least = _sum_of_others(line, np.where(part, low[cell], -high[cell]), -np.inf)
        most = _sum_of_others(line, np.where(part, high[cell], -low[cell]), np.inf)
        before, low, high = (low, high), low.copy(), high.copy()
        np.maximum.at(low, cell, np.where(part, -most, least))
        np.minimum.at(high, cell, np.where(part, -least, most))
        if np.array_equal(before, (low, high)):
            break
    return low, high


def _sum_of_others(line: np.ndarray, terms: Floats, infinity: float) -> Floats:
    endless = np.isinf(terms)
    terms = np.where(endless, 0, terms)
    # Fractions are rounded outwards, or their errors would grow with every round.
    slack = np.sign(infinity) * 1e-14 * np.bincount(line, abs(terms)) * (terms % 1).any()
    return np.where(
        np.bincount(line, endless)[line] > endless, infinity, (np.bincount(line, terms) + slack)[line] - terms
    )
