"""The attacker who compares the rate of gaps before and after a new model.

The secret is whether the days added to the model held hidden visits, at even odds. The person's model is
relearned halfway, once from the true days and once with their visits taken out. Both then mask the same
later days, after the same earlier output, so only the relearning can tell them apart.
"""

from datetime import timedelta

import numpy as np

from waymask import plan
from waymask_sim.compare.case import Case
from waymask_sim.compare.defences import Masked

LEAST_PEOPLE = 6


def gap_shifts(case: Case, masked: Masked) -> tuple[float, float] | None:
    """The rise in the rate of gaps with the visits and without. None if there is nothing to tell apart."""
    half = case.days // 2
    added = case.later[:half].ravel()
    visited = case.visits[added].sum(1) > 0
    if not masked.policy or half < 3 or not 0 < visited.sum() < len(visited):
        return None
    stayed = np.maximum.accumulate(np.where(visited, visited.argmin(), np.arange(len(added))))
    secrets, shifts = masked.policy.secrets, []
    for world, days in enumerate((added, added[stayed])):
        chain = case.learn_also(np.arange(half), days.reshape(half, -1))
        policy = plan(chain, secrets.hidden, secrets.withheld, secrets.delta, masked.policy.check)
        rng, first_day = case.rng(f"relearning {world}"), case.first_day + timedelta(half)
        output = policy.mask(case.contexts[len(added) :], rng, first_day)
        shifts.append(output.count(None) / len(output) - float((~masked.shown[: len(added)]).mean()))
    return shifts[0], shifts[1]


def relearning_gains(shifts: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Shifts (rows, 2) to gains. Each `person` (rows,) is judged by a regression on the other people."""
    from sklearn.linear_model import LogisticRegression

    gains = np.full(shifts.shape, np.nan)
    if len(set(person)) >= LEAST_PEOPLE:
        scaled = shifts / (shifts.std() or 1)
        for own in person == np.unique(person)[:, None]:
            model = LogisticRegression().fit(scaled[~own].reshape(-1, 1), np.tile([1, 0], (~own).sum()))
            gains[own] = model.predict_proba(scaled[own].reshape(-1, 1))[:, 1].reshape(-1, 2) - 0.5
    return gains
