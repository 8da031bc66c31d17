"""A small dual simplex for many constraints of which few bind. Its answers are never trusted."""

import numpy as np

TOLERANCE = 1e-9


def maximise(value: np.ndarray, rows: np.ndarray, bounds: np.ndarray, pivots: int) -> np.ndarray:
    """x in [0, 1]ᴺ with the largest `value` · x such that `rows` x <= `bounds`, or the last try.

    It starts from the best corner of the box and takes in the most violated row at each pivot. The tableau
    holds only the basic variables; a nonbasic column is a variable at a bound, or a binding row's slack.
    """
    size = len(value)
    x = (value > 0) * 1.0
    # x moves by steps[j] for each unit of nonbasic column j, which costs cost[j] and has span[j] units.
    steps = np.diag(1 - 2 * x)
    cost, span = abs(value), np.ones(size)
    rows = np.vstack([rows, np.eye(size), -np.eye(size)])
    first_box = len(bounds)
    bounds = np.concatenate([bounds, np.ones(size), np.zeros(size)])
    for _ in range(pivots):
        over = rows @ x - bounds
        worst = over.argmax()
        if over[worst] <= TOLERANCE:
            break
        slope = steps @ rows[worst]
        useful = (slope < -1e-11).nonzero()[0]
        if not len(useful):
            break
        useful = useful[(cost[useful] / slope[useful]).argsort()[::-1]]
        # Columns that are used up before the row is met flip to their other bound.
        count = min((slope[useful] * -span[useful]).cumsum().searchsorted(over[worst]), len(useful) - 1)
        entering = useful[count]
        if count:
            flipped = useful[:count]
            x += steps[flipped].sum(0)
            steps[flipped] *= -1
            cost[flipped] *= -1
            slope[flipped] *= -1
        step, price = steps[entering] / slope[entering], cost[entering] / slope[entering]
        x -= step * (rows[worst] @ x - bounds[worst])
        steps -= slope[:, None] * step
        cost -= slope * price
        steps[entering], cost[entering] = -step, -price
        span[entering] = 1 if worst >= first_box else 1e30
    return x
