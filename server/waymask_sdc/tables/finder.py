"""Finds a witness by the quickest means that works: boxes, then prisms, then a linear program."""

import numpy as np

from waymask_sdc.microdata.columns import Floats, Mask
from waymask_sdc.tables.boxes import Boxes
from waymask_sdc.tables.flows import Flows
from waymask_sdc.tables.layout import Cells
from waymask_sdc.tables.prisms import find_prisms
from waymask_sdc.tables.problem import Demand, Problem, Witness

MOST_CELLS_FOR_PROGRAMS = 4000


class Finder:
    """Works on the pattern `hidden`. `work` counts its effort in a way that is the same on every run."""

    def __init__(self, problem: Problem, hidden: Mask) -> None:
        self._problem = problem
        self._boxes = Boxes(problem)
        self._beyond: Flows | None = None
        self.thorough = problem.layout.size <= MOST_CELLS_FOR_PROGRAMS
        self.work = 0
        self.proof: Floats | None = None
        self.use(hidden)

    def use(self, hidden: Mask) -> None:
        self.hidden = hidden
        self._within: Flows | None = None
        self._boxes.use(hidden)

    def set(self, cells: Cells | int, hidden: bool) -> None:
        self.hidden[cells] = hidden
        self.use(self.hidden)

    def within(self, demand: Demand) -> Witness | None:
        """A witness among the hidden cells. If there is none, `proof` may say why."""
        self.proof = None
        own = self._problem.layout.in_one_grid[demand.cell]
        if own and (witness := self._boxes.find(demand) or self._prisms(demand, self.hidden)):
            return witness
        if own and not self.thorough:
            return None
        self._within = self._within or Flows(self._problem, self.hidden)
        witness = self._program(self._within, demand)
        self.proof = self._within.proof
        return witness

    def beyond(self, demand: Demand) -> Witness | None:
        """A witness that suppresses as little more as can be found; its cells join the pattern."""
        problem, witness = self._problem, None
        if problem.layout.in_one_grid[demand.cell] and not self.thorough:
            witness = self._prisms(demand, problem.movable)
        if not witness:
            self._beyond = self._beyond or Flows(problem, self.hidden, problem.movable)
            self._beyond.make_free(self.hidden)
            witness = self._program(self._beyond, demand)
        if witness:
            self.set(witness.cells, True)
        return witness

    def _prisms(self, demand: Demand, usable: Mask) -> Witness | None:
        problem = self._problem
        self.work += problem.layout.size + 5000
        prices = problem.price_if_hidden + problem.cost * ~self.hidden
        return find_prisms(problem, demand, np.where(usable & problem.layout.in_one_grid, prices, np.inf))

    def _program(self, flows: Flows, demand: Demand) -> Witness | None:
        before, witness = flows.work, flows.find(demand)
        self.work += flows.work - before
        return witness
