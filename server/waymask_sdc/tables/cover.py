"""The cheapest pattern that meets the conditions found so far (Fischetti and Salazar, 2001).

Every consistent change sums to zero under any combination of the table's equations. So for a cell to move,
the other suppressed cells under those weights must be able to make up for it: one linear condition.
"""

import numpy as np
from scipy import sparse

from waymask_sdc.microdata.columns import Floats, Mask
from waymask_sdc.tables.layout import Cells
from waymask_sdc.tables.problem import Demand, Problem
from waymask_sdc.tables.solver import TOLERANCE, model

MOST_NODES = 200
MOST_INSIDERS_IN_A_LINE = 3


class Cover:
    """Starts with the conditions that single rows and columns give."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._conditions: dict[bytes, tuple[Cells, Floats]] = {}
        self.work = 0
        lines = problem.layout.lines
        by_cell = lines.tocsc()
        # No condition comes of a line in which enough primary cells are free to move both ways.
        ample = problem.given & (problem.owner < 0) & (problem.room > 0)
        reach = (lines > 0) @ (problem.room * ample)
        for demand in problem.demands():
            for line in by_cell.indices[by_cell.indptr[demand.cell] : by_cell.indptr[demand.cell + 1]]:
                if reach[line] < abs(demand.shift) + problem.room[demand.cell]:
                    span = slice(lines.indptr[line], lines.indptr[line + 1])
                    self._add_line(demand, lines.indices[span], lines.data[span])

    def __len__(self) -> int:
        return len(self._conditions)

    def _add_line(self, demand: Demand, cells: Cells, signs: Floats) -> None:
        self.add(demand, cells, signs)
        insiders = self._problem.insiders_in(cells[self._problem.given[cells]], demand.cell)
        if demand.shift > 0 and len(insiders) <= MOST_INSIDERS_IN_A_LINE:
            for insider in sorted(insiders):
                self.add(self._problem.for_insiders(demand.cell, frozenset([insider])), cells, signs)

    def add(self, demand: Demand, cells: Cells, weights: Floats) -> None:
        """Require what `weights` on `cells`, a combination of equations, implies for `demand`."""
        problem = self._problem
        own = weights[cells == demand.cell].sum() * demand.shift
        if not own:
            return
        others = problem.movable[cells] & (cells != demand.cell) & (abs(weights) > 1e-9)
        for insider in demand.insiders:
            others &= problem.owner[cells] != insider
        cells, weights = cells[others], weights[others] / own
        shares = np.where(weights < 0, 1, weights * problem.room[cells])
        missing = 1 - shares[problem.given[cells]].sum()
        if missing > TOLERANCE:
            open_ = ~problem.given[cells] & (shares > 0)
            cells, shares = cells[open_], np.minimum(shares[open_] / missing, 1)
            self._conditions[cells.tobytes() + shares.round(6).tobytes()] = cells, shares

    def matrix(self) -> sparse.csr_array:
        """A pattern meets the conditions if `matrix @ pattern >= 1`. Shape (conditions, cells)."""
        cells, shares = zip((np.zeros(0, np.int64), np.zeros(0)), *self._conditions.values(), strict=True)
        starts = np.cumsum([len(row) for row in cells])
        shape = len(self), self._problem.layout.size
        return sparse.csr_array((np.concatenate(shares), np.concatenate(cells), starts), shape)

    def cheapest(self) -> Mask:
        """The cheapest pattern that could be found. Limits are on work, never on time."""
        hidden, matrix = self._problem.given.copy(), self.matrix()
        candidates = np.unique(matrix.indices)
        if not candidates.size:
            return hidden
        highs = model(matrix[:, candidates], (1, np.inf), (0, 1), self._problem.cost[candidates], whole=True)
        highs.setOptionValue("mip_max_nodes", MOST_NODES)
        highs.setOptionValue("mip_rel_gap", 0.01)
        highs.run()
        self.work += 2000 * (highs.getInfo().simplex_iteration_count + 100)
        if highs.getSolution().value_valid:
            hidden[candidates] = np.array(highs.getSolution().col_value) > 0.5
        return hidden
