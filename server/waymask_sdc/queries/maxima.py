"""Auditing maxima of real values, ties allowed (Kenthapadi, Mishra and Nissim, 2005).

A person's *ceiling* is the least answer among the queries that include them. A query's *candidates* are its
members whose ceiling is its answer. A value is fixed exactly when its owner is some query's only candidate.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Floats, Ints, Mask
from waymask_sdc.queries.auditor import Number, masks


class MaxAuditor:
    """Refuses a maximum if any answer that fits the past would fix a value. Takes O(queries x people)."""

    def __init__(self, people: int) -> None:
        self._ceilings = np.full(people, np.inf)
        self._answers = np.zeros(0)
        self._candidates = np.zeros((0, people), bool)

    def refusal(self, members: ArrayLike) -> str | None:
        (members,) = masks(members, self._ceilings.size)
        # An answer below a past one leaves that query only its candidates outside `members`.
        outside = np.count_nonzero(self._candidates & ~members, axis=1)
        least_possible = self._answers[outside == 0].max(initial=-np.inf)
        # The new query has fewest candidates when its answer is the highest ceiling among its members.
        ceilings = self._ceilings[members]
        alone_on_top = np.count_nonzero(ceilings == ceilings.max(initial=-np.inf)) == 1
        if alone_on_top or (self._answers[outside == 1] > least_possible).any():
            return (
                "with the maxima already answered, one of its possible answers would fix one person's value"
            )
        return None

    def record(self, sets: ArrayLike, answers: Sequence[Number]) -> None:
        sets = np.vstack([self._candidates, masks(sets, self._ceilings.size)])
        answered = np.r_[self._answers, np.array(answers, float)]
        ceilings = self._ceilings.copy()
        for members, answer in zip(sets[self._answers.size :], answered[self._answers.size :], strict=True):
            ceilings[members] = np.minimum(ceilings[members], answer)
        candidates = sets & (ceilings == answered[:, None])
        if not candidates.any(1).all():
            raise InputError("no values have all these maxima")
        self._ceilings, self._answers, self._candidates = ceilings, answered, candidates

    def fixed(self, low: float = -np.inf) -> Ints:
        """The people whose values follow from the past, if no value is below `low`."""
        alone: Mask = self._candidates[np.count_nonzero(self._candidates, axis=1) == 1].any(0)
        return np.flatnonzero(alone | (self._ceilings <= low))


def fixed_by_maxima(sets: ArrayLike, answers: Floats | Sequence[Number], low: float = -np.inf) -> Ints:
    """The people whose values follow from the maxima over `sets`, shape (answers, people)."""
    auditor = MaxAuditor(masks(sets).shape[1])
    auditor.record(sets, list(answers))
    return auditor.fixed(low)
