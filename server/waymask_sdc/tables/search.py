"""Secondary suppression: the cheapest pattern for which every demand has a witness.

Small tables alternate between the cheapest pattern under the known conditions and the conditions that it
fails, until it fails none. When the allowance of work runs out, cells are added for each demand still unmet,
and those that turn out not to be needed are published again. Safety rests on `verify` alone.
"""

from collections.abc import Callable

import numpy as np

from waymask.errors import WaymaskError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Mask
from waymask_sdc.tables.cover import Cover
from waymask_sdc.tables.finder import Finder
from waymask_sdc.tables.problem import Demand, Problem, Witness
from waymask_sdc.tables.proofs import Proofs, unanswered, verify
from waymask_sdc.tables.solver import TOLERANCE

LEARNING_WORK = 25_000_000
COMPLETING_WORK = 200_000_000
PRUNING_WORK = 150_000_000


def choose_pattern(problem: Problem, progress: Progress = silent) -> Mask:
    """The cells to keep out of sight, primary ones included."""
    search = _Search(problem, progress)
    while (
        search.finder.thorough and search.cover.work + search.finder.work < LEARNING_WORK and search.learn()
    ):
        progress(0, 2 * len(search.demands))
    search.complete()
    search.prune()
    hidden = problem.given.copy()
    for witnesses in search.proofs.values():
        for witness in witnesses:
            hidden[witness.cells] = True
    verify(problem, hidden, search.proofs)
    return hidden


class _Search:
    def __init__(self, problem: Problem, progress: Progress) -> None:
        self.problem, self.progress = problem, progress
        self.demands = list(problem.demands())
        self.cover = Cover(problem)
        self.finder = Finder(problem, self.cover.cheapest())
        self.proofs: Proofs = {}

    def learn(self) -> bool:
        """Find the conditions that the pattern fails, and choose it anew. False if there are none."""
        finder, before = self.finder, len(self.cover)

        def find(demand: Demand) -> Witness | None:
            witness = finder.within(demand)
            if finder.proof is not None and len(demand.insiders) <= 1:
                cells = np.flatnonzero(finder.proof)
                self.cover.add(demand, cells, finder.proof[cells])
            return witness

        for demand in self.demands:
            self._prove(demand, find)
        if len(self.cover) > before:
            finder.use(self.cover.cheapest())
        return len(self.cover) > before

    def complete(self) -> None:
        """Meet every demand, suppressing more where it has no witness."""

        def find(demand: Demand) -> Witness | None:
            witness = self.finder.within(demand)
            return witness if witness or len(demand.insiders) > 1 else self.finder.beyond(demand)

        for done, demand in enumerate(self.demands):
            self.progress(done, 2 * len(self.demands))
            self.finder.thorough &= self.finder.work < COMPLETING_WORK
            if not self._prove(demand, find):
                raise WaymaskError("the solver found no way to protect a cell")

    def prune(self) -> None:
        """Publish each secondary cell that every demand can do without, while the allowance lasts."""
        finder, conditions = self.finder, self.cover.matrix()
        finder.work = 0
        users: dict[int, dict[Demand, None]] = {}
        for demand in self.demands:
            self._enrol(demand, users)
        unused = np.setdiff1d(np.flatnonzero(finder.hidden & ~self.problem.given), list(users))
        finder.set(unused.astype(np.int64), False)
        cells = sorted(users, key=lambda cell: (len(users[cell]) / self.problem.cost[cell], cell))
        for done, cell in enumerate(cells):
            if finder.work > PRUNING_WORK:
                break
            self.progress(len(cells) + done, 2 * len(cells))
            finder.set(cell, False)
            needed = not (conditions @ finder.hidden > 1 - TOLERANCE).all()
            for demand in [] if needed else list(users[cell]):
                if needed := not self._prove(demand, finder.within):
                    break
                self._enrol(demand, users)
            if needed:
                finder.set(cell, True)

    def _enrol(self, demand: Demand, users: dict[int, dict[Demand, None]]) -> None:
        """Note which secondary cells the demand's witnesses use."""
        for witness in self.proofs[demand]:
            for cell in witness.cells[~self.problem.given[witness.cells]].tolist():
                users.setdefault(cell, {})[demand] = None

    def _prove(self, demand: Demand, find: Callable[[Demand], Witness | None]) -> bool:
        """Keep the witnesses that still hold and find the rest. On failure, `proofs` is left as it was."""
        problem, earlier = self.problem, self.proofs.get(demand, [])
        standing = [witness for witness in earlier if self.finder.hidden[witness.cells].all()]
        if not standing or standing[0] is not earlier[0]:
            if not (first := find(demand)):
                return False
            standing.insert(0, first)
        while demand.shift > 0 and (insiders := unanswered(problem, demand.cell, standing)):
            witness = find(problem.for_insiders(demand.cell, insiders))
            if not witness and len(insiders) > 1:
                witness = find(problem.for_insiders(demand.cell, frozenset([min(insiders)])))
            if not witness:
                return False
            standing.append(witness)
        self.proofs[demand] = standing
        return True
