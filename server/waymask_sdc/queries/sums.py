"""Auditing sums of real values (Chin and Özsoyoglu, 1982).

Sums fix a person's value exactly when that person's unit vector lies in the span of the sets summed. That
does not depend on the answers, so the online rule is simulatable (Kenthapadi, Mishra and Nissim, 2005).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from waymask.errors import WaymaskError
from waymask_sdc.microdata.columns import Ints, Mask, class_ids, first_rows
from waymask_sdc.queries.auditor import Number, masks
from waymask_sdc.queries.span import Span


class SumAuditor:
    """Refuses a sum if it and the sums answered would fix someone's value. Takes O(rank x people)."""

    def __init__(self, people: int) -> None:
        self._people = people
        self._span = Span.empty(people)
        self._last: tuple[bytes, Span] | None = None

    def refusal(self, members: ArrayLike) -> str | None:
        if self._after(members).fixed().size:
            return "with the sums already answered, it would fix one person's value"
        return None

    def record(self, sets: ArrayLike, answers: Sequence[Number] = ()) -> None:
        self._span, self._last = self._after(sets), None

    def _after(self, sets: ArrayLike) -> Span:
        sets = masks(sets, self._people)
        if not self._last or self._last[0] != sets.tobytes():
            self._last = sets.tobytes(), self._span.with_sets(sets)
        return self._last[1]


def fixed_by_sums(sets: ArrayLike, at_low: ArrayLike = False, at_high: ArrayLike = False) -> Ints:
    """The people whose values follow from the sums over `sets`, shape (sets, people).

    If values have known bounds, `at_low` and `at_high` mark the people on them: a zero sum of non-negative
    values fixes them all.
    """
    sets = masks(sets)
    side = np.broadcast_to(np.asarray(at_low, int) - np.asarray(at_high, int), sets.shape[1:])
    held = _held_on_bounds(sets, side) if side.any() else np.zeros(sets.shape[1], bool)
    return np.union1d(np.flatnonzero(held), Span.empty(held.size).with_sets(sets & ~held).fixed())


def _held_on_bounds(sets: Mask, side: Ints) -> Mask:
    """Who cannot leave their bound by any change that keeps the sums: one linear program.

    Such changes form a cone, so one of them moves everyone who can move by 1 or more.
    """
    from waymask_sdc.tables.solver import model, solve

    group = class_ids([side + 1, *sets], side.size)
    leaders = first_rows(group)
    inward = side[leaders]
    sums = sparse.csc_array(sets[:, leaders]) * np.where(inward, inward, 1.0)
    # Columns: the first step of 1 off the bound, which earns, and then the rest of the change.
    lower = np.r_[np.zeros(inward.size), np.where(inward, 0, -np.inf)]
    upper = np.r_[abs(inward), np.full(inward.size, np.inf)]
    cost = np.r_[-abs(inward), np.zeros(inward.size)]
    steps = solve(model(sparse.hstack([sums, sums]), (0, 0), (lower, upper), cost))
    if steps is None:
        raise WaymaskError("the solver could not tell whom the bounds fix, so the audit is not complete")
    return (side != 0) & (steps[group] < 0.5)
