"""Witnesses made of shortest cycles, for tables too large for a linear program a cell.

In two dimensions every consistent change is a sum of cycles that rise and fall in turn along rows and
columns. In three, a cycle in one layer and its opposite in another, a prism, keeps every sum. Bellman and
Ford's search runs on all partner layers at once. Changes here are *signed*: negated once for each axis on
which the cell is a total, so that every line sums to zero.
"""

import functools

import numpy as np

from waymask_sdc.microdata.columns import Floats
from waymask_sdc.tables.problem import Demand, Problem, Witness

MOST_PRISMS = 4


def find_prisms(problem: Problem, demand: Demand, prices: Floats) -> Witness | None:
    """A cheap witness, given what it costs to move each cell: above 0, and infinite where it may not."""
    grid, at = problem.layout.place_of(demand.cell)
    if grid.ndim == 1:
        return None
    signs = _signs(grid.shape)
    signs = signs * signs[at] * np.sign(demand.shift)
    prices = prices.astype(np.float32)
    prices[[demand.cell, *problem.known_to(demand.insiders)]] = np.inf
    price, room, changes = prices[grid], problem.room[grid], np.zeros(grid.shape)
    missing = abs(demand.shift)
    least_step = np.ceil(missing / MOST_PRISMS)
    while missing:
        stuck = room + changes < min(least_step, missing)
        forth, back = (np.where(stuck & (signs == sign), np.inf, price) for sign in (-1, 1))
        pattern = _cheapest_prism(forth, back, at)
        if pattern is None:
            return None
        pattern *= signs
        amount = (room + changes)[pattern < 0].min(initial=missing)
        if not amount:
            return None
        changes += amount * pattern
        price[pattern != 0] = np.minimum(price[pattern != 0], problem.price_if_hidden[grid[pattern != 0]])
        price[at], missing = np.inf, missing - amount
    return Witness(grid[changes != 0], changes[changes != 0])


@functools.cache
def _signs(shape: tuple[int, ...]) -> Floats:
    return functools.reduce(np.multiply.outer, [np.r_[np.ones(length - 1), -1.0] for length in shape])


def _cheapest_prism(forth: Floats, back: Floats, at: tuple[int, ...]) -> Floats | None:
    """+1 and -1 on the cells of the cheapest prism with +1 `at`, at the prices `forth` and `back`."""
    pattern = np.zeros(forth.shape)
    if forth.ndim == 2:
        found = _cheapest_cycle(forth[..., None], back[..., None], np.zeros(1), at[0], at[1], np.inf)
        return None if found is None else found[2]
    best = np.inf
    for axis in np.argsort(forth.shape)[::-1].tolist():
        row, column = (position for other, position in enumerate(at) if other != axis)
        ahead, behind = np.moveaxis(forth, axis, -1), np.moveaxis(back, axis, -1)
        layers = np.flatnonzero(behind[row, column] < best)
        if not layers.size:
            continue
        rises = ahead[..., at[axis], None] + behind.take(layers, axis=-1)
        falls = behind[..., at[axis], None] + ahead.take(layers, axis=-1)
        if found := _cheapest_cycle(rises, falls, behind[row, column, layers], row, column, best):
            best, layer, cycle = found
            pattern[:] = 0
            layered = np.moveaxis(pattern, axis, -1)
            layered[..., at[axis]], layered[..., layers[layer]] = cycle, -cycle
            if best < 1:  # it suppresses nothing more
                break
    return None if best == np.inf else pattern


def _cheapest_cycle(
    rises: Floats, falls: Floats, entry: Floats, row: int, column: int, limit: float
) -> tuple[float, int, Floats] | None:
    """The price, layer and cycle, if one costs under `limit`. Prices have shape (rows, columns, layers)."""
    to_rows = falls[:, column] + entry.astype(np.float32)
    while True:
        to_columns = (to_rows[:, None] + rises).min(0)
        to_columns[column] = entry
        nearer = (to_columns + falls).min(1)
        if not (nearer < np.minimum(to_rows, min(limit, nearer[row].min()))).any():
            break
        to_rows = nearer
    layer = int(nearer[row].argmin())
    price = float(nearer[row, layer])
    if not price < limit:
        return None
    cycle = np.zeros_like(rises[..., 0], float)
    cycle[row, column] = 1
    while True:
        across = (to_columns[:, layer] + falls[row, :, layer]).argmin()
        cycle[row, across] = -1
        if across == column:
            return price, layer, cycle
        row = int((to_rows[:, layer] + rises[:, across, layer]).argmin())
        cycle[row, across] = 1
