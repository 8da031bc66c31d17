"""The check that a pattern is safe. It uses plain arithmetic, so no fault in a search can expose a cell."""

import numpy as np
from scipy import sparse

from waymask.errors import WaymaskError
from waymask_sdc.microdata.columns import Mask
from waymask_sdc.tables.problem import Demand, Problem, Witness
from waymask_sdc.tables.solver import TOLERANCE

Proofs = dict[Demand, list[Witness]]
"""For each outside demand, its witness, and then as many more as its cell needs against insiders."""


def unanswered(problem: Problem, cell: int, witnesses: list[Witness]) -> frozenset[int]:
    """The lone contributors who could rule out every one of the witnesses."""
    return frozenset.intersection(*(problem.insiders_in(witness.cells, cell) for witness in witnesses))


def verify(problem: Problem, hidden: Mask, proofs: Proofs) -> None:
    """Raise unless each demand's witnesses are other tables that would be published just the same."""
    targets, shifts, witnesses = [], [], []
    for demand in problem.demands():
        proof = proofs[demand]
        if demand.shift > 0 and unanswered(problem, demand.cell, proof):
            raise WaymaskError("a lone contributor could work out a cell, so nothing was written")
        targets += [demand.cell] * len(proof)
        shifts += [demand.shift] + [problem.above_for_insiders[demand.cell]] * (len(proof) - 1)
        witnesses += proof
    if not witnesses:
        return
    rows = np.repeat(np.arange(len(witnesses)), [witness.cells.size for witness in witnesses])
    cells, changes = (np.concatenate(column) for column in zip(*witnesses, strict=True))
    moves = sparse.csr_array((changes, (rows, cells)), (len(witnesses), hidden.size))
    entries, sums = moves.tocoo(), (moves @ problem.layout.lines.T).tocoo()
    reached = moves[np.arange(len(witnesses)), np.array(targets)] * np.sign(shifts)
    slack = (0 if problem.whole else TOLERANCE) * np.abs(shifts)
    if not (
        (hidden & problem.movable)[cells].all()
        and (reached >= np.abs(shifts) - slack).all()
        and (entries.data >= -problem.room[entries.col] - slack[entries.row]).all()
        and (abs(sums.data) <= slack[sums.row]).all()
        and (not problem.whole or (changes == np.round(changes)).all())
    ):
        raise WaymaskError("the pattern failed its own check, so nothing was written")
