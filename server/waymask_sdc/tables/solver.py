"""The one way that this package sets up HiGHS: silent, on one thread, and so repeatable."""

import highspy
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from waymask_sdc.microdata.columns import Floats

TOLERANCE = 1e-6


def model(
    matrix: sparse.sparray,
    rows: tuple[ArrayLike, ArrayLike],
    columns: tuple[ArrayLike, ArrayLike],
    cost: ArrayLike = 0.0,
    whole: bool = False,
) -> highspy.Highs:
    """Minimise `cost @ x`, with `matrix @ x` and x between the bounds `rows` and `columns`."""
    matrix = sparse.csc_array(matrix)
    height, width = matrix.shape
    problem = highspy.HighsLp()
    problem.num_row_, problem.num_col_ = height, width
    problem.row_lower_, problem.row_upper_ = (np.full(height, bound, float) for bound in rows)
    problem.col_lower_, problem.col_upper_ = (np.full(width, bound, float) for bound in columns)
    problem.col_cost_ = np.full(width, cost, float)
    problem.a_matrix_.start_, problem.a_matrix_.index_ = matrix.indptr, matrix.indices
    problem.a_matrix_.value_ = matrix.data
    if whole:
        problem.integrality_ = [highspy.HighsVarType.kInteger] * width
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.setOptionValue("presolve", "on" if whole else "off")
    highs.passModel(problem)
    return highs


def solve(highs: highspy.Highs) -> Floats | None:
    """The best solution, or None if there is none, or none was proved best."""
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    return np.array(highs.getSolution().col_value)
