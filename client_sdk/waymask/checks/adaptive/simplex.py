"""A small dual simplex, for a box and many rows of which few bind. Its answers are never trusted."""

import numpy as np

TOLERANCE = 1e-9


class Simplex:
    """Maximises `value` · x over x in [0, 1]ᴺ, under rows that may be added at any time.

    It starts from the best corner of the box, and meets the most violated row at each pivot. A *column* is
    a way to leave the present vertex: a variable off its bound, or a binding row gone slack.
    """

    def __init__(self, value: np.ndarray, pivots: int) -> None:
        self.x = (value > 0) * 1.0
        self.pivots_left = pivots
        self._rows, self._bounds = np.zeros((0, len(value))), np.zeros(0)
        self._steps = np.diag(1 - 2 * self.x)  # (columns, N): how x moves for each unit of a column
        self._cost = abs(value)  # the value lost for each unit
        self._span = np.ones(len(value))  # how many units there are

    def require(self, rows: np.ndarray, bounds: np.ndarray) -> None:
        """Add `rows` x <= `bounds`, and move to the optimum, as far as the pivots last."""
        scale = abs(rows).sum(1)
        self._rows = np.concatenate([self._rows, rows / scale[:, None]])
        self._bounds = np.concatenate([self._bounds, bounds / scale])
        while self.pivots_left:
            over, outside = self._rows @ self.x - self._bounds, abs(self.x - 0.5)
            row, variable = over.argmax(), outside.argmax()
            if outside[variable] > 0.5 + TOLERANCE:
                sign = 1 if self.x[variable] > 1 else -1
                self._pivot(sign * self._steps[:, variable], outside[variable] - 0.5, span=1)
            elif over[row] > TOLERANCE:
                self._pivot(self._steps @ self._rows[row], over[row], span=1e30)
            else:
                return

    def _pivot(self, slope: np.ndarray, violation: float, span: float) -> None:
        """Meet a row that each column changes by `slope`, using the cheapest columns first."""
        steps, cost = self._steps, self._cost
        useful = (slope < -1e-11).nonzero()[0]
        if not len(useful):
            self.pivots_left = 0
            return
        self.pivots_left -= 1
        useful = useful[(cost[useful] / slope[useful]).argsort()[::-1]]
        relief = (slope[useful] * -self._span[useful]).cumsum()
        used_up = min(relief.searchsorted(violation), len(useful) - 1)
        if used_up:
            flipped = useful[:used_up]
            violation -= relief[used_up - 1]
            self.x += steps[flipped].sum(0)
            steps[flipped] *= -1
            cost[flipped] *= -1
            slope[flipped] *= -1
        entering = useful[used_up]
        step, price = steps[entering] / slope[entering], cost[entering] / slope[entering]
        self.x -= step * violation
        steps -= np.dot(slope[:, None], step[None])
        cost -= slope * price
        steps[entering], cost[entering], self._span[entering] = -step, -price, span
