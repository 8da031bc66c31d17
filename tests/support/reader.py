"""A reader of suppressed tables who shares no code with the product: one unknown for each joint cell."""

import itertools

import numpy as np
import polars as pl
from scipy.optimize import Bounds, LinearConstraint, milp


def random_rows(seed, rows, **sizes):
    """Skewed categories, people with several rows, and amounts with a long tail."""
    rng = np.random.default_rng(seed)
    columns = {name: rng.choice(size, rows, p=rng.dirichlet([1.5] * size)) for name, size in sizes.items()}
    return pl.DataFrame(
        {name: [f"{name}{code}" for code in codes] for name, codes in columns.items()}
        | {"who": rng.integers(rows // 2, size=rows), "amount": rng.lognormal(3, 1.5, rows).round(2)}
    )


def rows_of(counts):
    """One row a person for a matrix of counts."""
    cells = [(f"a{i}", f"b{j}") for (i, j), count in np.ndenumerate(counts) for _ in range(count)]
    return pl.DataFrame(cells, ["a", "b"], orient="row")


class Reader:
    """`published` has a row for each cell: its labels, and last its figure, null if suppressed."""

    def __init__(self, published, whole=False):
        names = np.array(published[:, :-1].rows())
        joint = np.array(list(itertools.product(*(sorted(set(column) - {"Total"}) for column in names.T))))
        self.holds = 1.0 * ((names[:, None] == joint) | (names[:, None] == "Total")).all(2)  # (cells, joint)
        self.figures = published[:, -1].cast(pl.Float64).to_numpy()
        self.whole = whole

    def interval(self, cell, known=None, floors=0):
        """With `known` cells' values; `floors` are the least that each suppressed cell can be."""
        return self.extreme(cell, 1, known, floors), self.extreme(cell, -1, known, floors)

    def extreme(self, cell, sign, known=None, floors=0):
        figures = self.figures.copy()
        for other, value in (known or {}).items():
            figures[other] = value
        hidden = np.isnan(figures)
        sums = LinearConstraint(
            self.holds, np.where(hidden, floors, figures), np.where(hidden, np.inf, figures)
        )
        result = milp(
            sign * self.holds[cell], constraints=sums, integrality=int(self.whole), bounds=Bounds(0, 1e7)
        )
        assert result.success
        return np.inf if -result.fun > 9e6 else sign * result.fun
