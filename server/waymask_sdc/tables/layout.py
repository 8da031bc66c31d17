"""The cells of one table, or of linked tables, and the sums that tie them together.

Cells come in blocks, one for each set of dimensions; the empty set is the grand total. Tables that
share a block share its cells. Tables linked in a ring (A x B, B x C, A x C) say more together than their
common margins do, so the layout then also holds their joint table, which is never published.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from waymask.errors import InputError

TOTAL = "Total"
MAX_DIMENSIONS = 3
MAX_CELLS = 2_000_000

Block = tuple[str, ...]
Cells = NDArray[np.int64]


class Layout:
    """Cells are numbered from 0; those below `published` appear in some table."""

    def __init__(self, labels: Mapping[str, Sequence[str]], tables: Sequence[Sequence[str]]) -> None:
        self.labels = dict(labels)
        blocks = list(dict.fromkeys(tuple(name for name in labels if name in table) for table in tables))
        self.tables = _widest(blocks)
        for table in self.tables:
            if not 1 <= len(table) <= MAX_DIMENSIONS:
                raise InputError(f"a table has 1 to {MAX_DIMENSIONS} dimensions, not {len(table)}")
        ring = _ring(self.tables)
        self._joint = [tuple(name for name in labels if name in ring)] if ring else []
        self.starts: dict[Block, int] = {}
        self.size = 0
        self._add_blocks(self.tables)
        self.published = self.size
        self._add_blocks(self._joint)

    def _add_blocks(self, tables: list[Block]) -> None:
        for block in itertools.chain.from_iterable(map(_subsets, tables)):
            if block not in self.starts:
                self.starts[block] = self.size
                self.size += math.prod(self.shape(block))
            if self.size > MAX_CELLS:
                sizes = ", ".join(f"{name} has {len(labels):,}" for name, labels in self.labels.items())
                raise InputError(f"more than {MAX_CELLS:,} cells; use fewer categories ({sizes})")

    def shape(self, block: Block) -> tuple[int, ...]:
        return tuple(len(self.labels[name]) for name in block)

    def cells_of(self, block: Block, codes: Mapping[str, Cells], rows: int) -> Cells:
        """The cell of `block` that holds each row, given the rows' positions among the labels."""
        offsets = np.zeros(rows, np.int64)
        for name in block:
            offsets = offsets * len(self.labels[name]) + codes[name]
        return self.starts[block] + offsets

    def grid(self, table: Block) -> Cells:
        """The table's cells, one axis a dimension, with the total last on each axis."""
        grid = np.empty([length + 1 for length in self.shape(table)], np.int64)
        for block in _subsets(table):
            where = tuple(slice(-1) if name in block else -1 for name in table)
            shape = self.shape(block)
            grid[where] = self.starts[block] + np.arange(math.prod(shape)).reshape(shape)
        return grid

    @functools.cached_property
    def grids(self) -> list[Cells]:
        """The grid of each table, the unpublished joint table included."""
        return [self.grid(table) for table in self.tables + self._joint]

    @functools.cached_property
    def _outer(self) -> dict[Block, Cells]:
        """The grids that lie inside no other."""
        return {table: self.grid(table) for table in _widest(self.tables + self._joint)}

    @functools.cached_property
    def in_one_grid(self) -> NDArray[np.bool_]:
        """The cells of just one outer grid, of few dimensions: changing these leaves the rest alone."""
        uses = np.zeros(self.size, int)
        for grid in self._outer.values():
            uses[grid] += 1 if grid.ndim <= MAX_DIMENSIONS else 2
        return uses == 1

    @functools.cached_property
    def inner(self) -> NDArray[np.bool_]:
        """The cells that are no margin of their table."""
        inner = np.zeros(self.size, bool)
        for grid in self.grids:
            inner[grid[(slice(-1),) * grid.ndim]] = True
        return inner

    def place_of(self, cell: int) -> tuple[Cells, tuple[int, ...]]:
        """An outer grid that holds `cell`, and its position there."""
        codes = dict(zip(self.labels, self.codes[cell].tolist(), strict=True))
        places = ((grid, tuple(codes[name] for name in table)) for table, grid in self._outer.items())
        return next((grid, at) for grid, at in places if grid[at] == cell)

    @functools.cached_property
    def codes(self) -> Cells:
        """Each cell's position among each dimension's labels, past the end for a total: (cells, dims)."""
        codes = np.tile([len(labels) for labels in self.labels.values()], (self.size, 1))
        for table, grid in zip(self.tables + self._joint, self.grids, strict=True):
            for name, positions in zip(table, np.indices(grid.shape), strict=True):
                codes[grid, list(self.labels).index(name)] = positions
        return codes

    def names_of(self, cells: Cells) -> pl.DataFrame:
        """A column of labels for each dimension."""
        return pl.DataFrame(
            pl.Series(name, [*labels, TOTAL], pl.String).gather(codes)
            for (name, labels), codes in zip(self.labels.items(), self.codes[cells].T, strict=True)
        )

    def reading_order(self) -> Cells:
        """The published cells, table by table and row by row, each once."""
        cells = np.concatenate([grid.ravel() for grid in self.grids[: len(self.tables)]])
        return cells[np.sort(np.unique(cells, return_index=True)[1])]

    @functools.cached_property
    def lines(self) -> sparse.csr_array:
        """Every sum, as `lines @ values == 0`: +1 for each part, -1 for the total. Shape (sums, cells)."""
        return self._sums([(block, name) for block in self.starts for name in block])

    @functools.cached_property
    def equations(self) -> sparse.csr_array:
        """Enough of `lines` to imply the rest: one for each margin of each table."""
        steps = []
        for table in self.tables + self._joint:
            for margin in _subsets(table)[1:]:
                name = min((n for n in table if n not in margin), key=lambda n: len(self.labels[n]))
                steps.append((tuple(n for n in table if n in margin or n == name), name))
        return self._sums(list(dict.fromkeys(steps)))

    def _sums(self, steps: list[tuple[Block, str]]) -> sparse.csr_array:
        matrices = []
        for block, name in steps:
            along = np.moveaxis(self.grid(block), block.index(name), -1)
            lines = along[(slice(-1),) * (len(block) - 1)].reshape(-1, along.shape[-1])
            signs = np.ones(lines.shape)
            signs[:, -1] = -1
            starts = np.arange(len(lines) + 1) * lines.shape[1]
            matrices.append(sparse.csr_array((signs.ravel(), lines.ravel(), starts), (len(lines), self.size)))
        return sparse.vstack(matrices, format="csr")


def named(names: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Both side by side, even if a dimension has the name of a fact."""
    return names.rename(lambda name: f"{name} (label)" if name in facts.columns else name).hstack(facts)


def _widest(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if not any(set(block) < set(other) for other in blocks)]


def _subsets(table: Block) -> list[Block]:
    """The table's inner block first, the grand total last."""
    return [block for size in range(len(table), -1, -1) for block in itertools.combinations(table, size)]


def _ring(tables: list[Block]) -> set[str]:
    """The dimensions that Graham's reduction leaves: none unless the tables are linked in a ring."""
    edges = {frozenset(table) for table in tables}
    while True:
        uses = Counter(name for edge in edges for name in edge)
        trimmed = {frozenset(name for name in edge if uses[name] > 1) for edge in edges}
        trimmed = {edge for edge in trimmed if not any(edge < other for other in trimmed)}
        if trimmed == edges:
            return set(uses)
        edges = trimmed
