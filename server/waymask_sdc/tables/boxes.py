"""Witnesses made of boxes, which settle most demands without a linear program.

Adding to and taking from the corners of a box in turn keeps every sum of its table; a corner on a margin
moves with its inner neighbour. Several boxes through one cell add up.
"""

import itertools

import numpy as np

from waymask_sdc.microdata.columns import Floats, Mask
from waymask_sdc.tables.layout import Cells
from waymask_sdc.tables.problem import NOBODY, Demand, Problem, Witness

MOST_BOXES = 8
PARTNERS_BY_DIMENSIONS = {1: (10_000,), 2: (24, 400), 3: (40,)}


class Boxes:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def use(self, hidden: Mask) -> None:
        """Build boxes from these cells from now on."""
        usable = hidden & self._problem.layout.in_one_grid
        # (2, cells): how far each cell can rise, and fall.
        self._reach = np.stack([np.where(usable, np.inf, 0), usable * self._problem.room])
        self._reach_unowned = np.where(self._problem.owner == NOBODY, self._reach, 0)

    def find(self, demand: Demand) -> Witness | None:
        """Boxes that avoid all lone contributors are tried first, as they serve against them too."""
        grid, at = self._problem.layout.place_of(demand.cell)
        for reach in (self._reach_unowned, self._reach):
            known = self._problem.known_to(demand.insiders)
            kept, reach[:, known] = reach[:, known], 0
            witness = self._pack(grid, at, demand, reach)
            reach[:, known] = kept
            if witness:
                return witness
        return None

    def _pack(self, grid: Cells, at: tuple[int, ...], demand: Demand, reach: Floats) -> Witness | None:
        missing, falls = abs(demand.shift), demand.shift < 0
        changes = {demand.cell: demand.shift}
        kept: dict[int, float] = {}
        for _ in range(MOST_BOXES):
            for partners in PARTNERS_BY_DIMENSIONS[grid.ndim]:
                amount, corners = _widest_box(grid, at, falls, reach, partners)
                if amount:
                    break
            amount = min(amount, missing)
            for cell, corner_falls in corners:
                changes[cell] = changes.get(cell, 0) + (-amount if corner_falls else amount)
                if corner_falls:
                    kept.setdefault(cell, reach[1, cell])
                    reach[1, cell] -= amount
            missing -= amount
            if not amount or not missing:
                break
        reach[1, list(kept)] = list(kept.values())
        return None if missing else Witness(np.array(list(changes)), np.array(list(changes.values())))


def _widest_box(
    grid: Cells, at: tuple, falls: bool, reach: Floats, most_partners: int
) -> tuple[float, list[tuple[int, bool]]]:
    """How far the best box can move the cell `at`, and its other corners with whether each falls."""
    partners, flips = [], []
    for axis, length in enumerate(grid.shape):
        line = grid[(*at[:axis], slice(None), *at[axis + 1 :])]
        flip = np.full(length, at[axis] != length - 1)
        flip[-1] = False
        width = reach[(flip ^ falls).view(np.int8), line]
        width[at[axis]] = 0
        best = np.argsort(-width, kind="stable")[: min(most_partners, np.count_nonzero(width))]
        if not best.size:
            return 0.0, []
        shape = (-1,) + (1,) * (grid.ndim - 1 - axis)
        partners.append(best.reshape(shape))
        flips.append(flip[best].reshape(shape))
    corners = list(itertools.product((False, True), repeat=grid.ndim))[1:]
    width = np.array(np.inf)
    for corner in corners:
        cells, corner_falls = _corner(grid, at, falls, corner, partners, flips)
        width = np.minimum(width, reach[corner_falls.view(np.int8), cells])
    choice = np.unravel_index(width.argmax(), width.shape)
    if not width[choice]:
        return 0.0, []
    partners = [options.flat[position] for options, position in zip(partners, choice, strict=True)]
    flips = [options.flat[position] for options, position in zip(flips, choice, strict=True)]
    chosen = (_corner(grid, at, falls, corner, partners, flips) for corner in corners)
    return float(width[choice]), [(int(cell), bool(corner_falls)) for cell, corner_falls in chosen]


def _corner(
    grid: Cells, at: tuple, falls: bool, corner: tuple[bool, ...], partners: list, flips: list
) -> tuple[np.ndarray, np.ndarray]:
    """The cells at one corner of the boxes, and whether they fall; `corner` says which axes it is far on."""
    where, corner_falls = list(at), np.asarray(falls)
    for axis in itertools.compress(range(grid.ndim), corner):
        where[axis] = partners[axis]
        corner_falls = corner_falls ^ flips[axis]
    return grid[tuple(where)], corner_falls
