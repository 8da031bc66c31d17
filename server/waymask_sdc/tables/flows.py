"""Witnesses of any shape, by a linear program that is built once and solved for each demand.

Each cell has two columns, its rise and its fall. When there is no witness, the program's proof of that is a
weighting of the cells that every consistent change sums to zero under.
"""

import highspy
import numpy as np
from scipy import sparse

from waymask.errors import WaymaskError
from waymask_sdc.microdata.columns import Floats, Mask
from waymask_sdc.tables.problem import Demand, Problem, Witness
from waymask_sdc.tables.solver import TOLERANCE, model, solve

MOST_ROUNDINGS = 20


class Flows:
    """Changes to the `hidden` cells, and, at their cost, to the `spare` ones."""

    def __init__(self, problem: Problem, hidden: Mask, spare: Mask | None = None) -> None:
        self._problem = problem
        usable = hidden if spare is None else hidden | spare
        rising, falling = np.flatnonzero(usable), np.flatnonzero(usable & (problem.room > 0))
        self._cells = np.r_[rising, falling]
        self._signs = np.r_[np.ones(rising.size), -np.ones(falling.size)]
        self._limits = np.r_[np.full(rising.size, np.inf), problem.room[falling]]
        self._rows = problem.layout.equations[np.diff(problem.layout.equations[:, rising].indptr) > 0]
        self._matrix = sparse.csc_array(self._rows[:, self._cells] * self._signs)
        cost = (problem.price_if_hidden + problem.cost * ~hidden)[self._cells]
        self._highs = model(self._matrix, (0, 0), (0, self._limits), cost)
        self._highs.setOptionValue("simplex_dual_edge_weight_strategy", 1)
        self._may_add = spare is not None
        self.work = 0
        self.proof: Floats | None = None

    def make_free(self, hidden: Mask) -> None:
        columns = np.flatnonzero(hidden[self._cells]).astype(np.int32)
        self._highs.changeColsCost(columns.size, columns, self._problem.price_if_hidden[self._cells[columns]])

    def find(self, demand: Demand) -> Witness | None:
        """The cheapest witness. If there is none, `proof` may say why."""
        lower, upper = np.zeros(self._cells.size), self._limits.copy()
        upper[np.isin(self._cells, [demand.cell, *self._problem.known_to(demand.insiders)])] = 0
        moving = (self._cells == demand.cell) & (self._signs * demand.shift > 0)
        lower[moving], upper[moving] = abs(demand.shift), self._limits[moving]
        # Sums are scaled to the demand, so that the solver's tolerance is relative to it.
        unit = 1.0 if self._problem.whole else abs(demand.shift)
        lower, upper = lower / unit, upper / unit
        moves = self._solve(lower, upper)
        self.proof = self._proof() if moves is None else None
        if moves is not None and self._problem.whole:
            moves = self._round(moves, lower, upper)
        if moves is None:
            return None
        used = np.flatnonzero(moves > 1e-9)
        return Witness(self._cells[used], (moves * self._signs)[used] * unit)

    def _solve(self, lower: Floats, upper: Floats) -> Floats | None:
        self._highs.changeColsBounds(lower.size, np.arange(lower.size, dtype=np.int32), lower, upper)
        moves = solve(self._highs)
        self.work += (self._highs.getInfo().simplex_iteration_count + 30) * (self._cells.size + 1000) // 10
        return moves

    def _proof(self) -> Floats | None:
        if self._highs.getModelStatus() != highspy.HighsModelStatus.kInfeasible:
            return None
        _, found, weights = self._highs.getDualRay()  # type: ignore[attr-defined]
        return self._rows.T @ weights if found else None

    def _round(self, moves: Floats | None, lower: Floats, upper: Floats) -> Floats | None:
        """Push one fractional cell up at a time. With spare cells, there is always a way to follow it."""
        bounds = lower.copy(), upper.copy()
        for _ in range(MOST_ROUNDINGS):
            if moves is None:
                break
            wanting = (self._signs * -moves) % 1
            fractional = np.flatnonzero(abs(moves - np.round(moves)) > TOLERANCE)
            if not fractional.size:
                return np.round(moves)
            column = fractional[wanting[fractional].argmin()]
            if self._signs[column] > 0:
                lower[column] = np.ceil(moves[column])
                upper[(self._cells == self._cells[column]) & (self._signs < 0)] = 0
            else:
                upper[column] = np.floor(moves[column])
            moves = self._solve(lower, upper)
        return self._any_whole(bounds) if self._may_add else None

    def _any_whole(self, bounds: tuple[Floats, Floats]) -> Floats:
        highs = model(self._matrix, (0, 0), bounds, self._highs.getLp().col_cost_, whole=True)
        highs.setOptionValue("mip_rel_gap", 0.9)
        moves = solve(highs)
        if moves is None:
            raise WaymaskError("the solver found no way to protect a cell")
        return np.round(moves)
