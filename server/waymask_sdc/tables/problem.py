"""What must be protected, in the terms that the search works in.

A *demand* asks that the published table stay consistent with one cell lying a given distance from its
value. A *witness* proves it: a change to suppressed cells only, which keeps every sum and every floor.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waymask_sdc.microdata.columns import Floats, Mask
from waymask_sdc.tables.layout import Cells, Layout

NOBODY = -1


class Demand(NamedTuple):
    """`cell` must be able to move by `shift`, while the cells that `insiders` are alone in stay put."""

    cell: int
    shift: float
    insiders: frozenset[int] = frozenset()


class Witness(NamedTuple):
    cells: Cells
    changes: Floats


@dataclass(frozen=True)
class Problem:
    """All arrays have shape (cells,), and amounts are in whole units."""

    layout: Layout
    above: Floats  # the range that a primary cell needs above its value; 0 for other cells
    below: Floats
    above_for_insiders: Floats
    room: Floats  # how far the cell can fall
    movable: Mask  # false where the reader is taken to know the cell, suppressed or not
    owner: Cells  # the cell's lone contributor, or NOBODY
    cost: Floats  # of suppressing the cell
    whole: bool  # whether witnesses must be whole numbers

    @functools.cached_property
    def given(self) -> Mask:
        """The cells that are out of sight whatever is chosen: primary, or in no published table."""
        return self.movable & ((self.above > 0) | (np.arange(self.layout.size) >= self.layout.published))

    @functools.cached_property
    def price_if_hidden(self) -> Floats:
        """Keeps witnesses short and off lone contributors. It is uneven, as ties stall a search."""
        uneven = 1 + (np.arange(self.layout.size) * 0.618034) % 1
        return 1e-3 * uneven * np.where(self.owner == NOBODY, 1, 4)

    @functools.cached_property
    def _cells_by_owner(self) -> dict[int, list[int]]:
        cells: dict[int, list[int]] = {}
        for cell in np.flatnonzero(self.owner != NOBODY).tolist():
            cells.setdefault(int(self.owner[cell]), []).append(cell)
        return cells

    def known_to(self, insiders: frozenset[int]) -> list[int]:
        return [cell for insider in insiders for cell in self._cells_by_owner[insider]]

    def insiders_in(self, cells: Cells, cell: int) -> frozenset[int]:
        """Who is alone in one of `cells`, other than `cell`'s own lone contributor."""
        return frozenset(self.owner[cells].tolist()) - {NOBODY, int(self.owner[cell])}

    def demands(self) -> Iterator[Demand]:
        """The outside reader's demands, widest first."""
        for cell in np.argsort(-self.above, kind="stable")[: np.count_nonzero(self.above)].tolist():
            yield Demand(cell, float(self.above[cell]))
            if self.below[cell]:
                yield Demand(cell, -float(self.below[cell]))

    def for_insiders(self, cell: int, insiders: frozenset[int]) -> Demand:
        return Demand(cell, float(self.above_for_insiders[cell]), insiders)
