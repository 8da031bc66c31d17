"""What the optimiser aims for, so that one slot does not starve the next. Nothing here bears on safety.

Releasing the most that is safe leaves many secrets exactly at their limits. No later release can then keep
them all there, and the stream falls silent for days. So a fresh secret keeps a reserve, which it gives up as
it ages, while the marks forget it. Shapes: n contexts, M marks, h hidden places.
"""

import numpy as np

from waymask.checks.adaptive.belief import Belief, Filter
from waymask.model import Chain

RESERVE = 0.12
RESERVE_HOURS = 6.0
MEMORY_HOURS = 4.0
VISITOR_WORTH = 3.0
ARRIVAL_WORTH = 2.0
DEPARTURE_WORTH = 1.0
TRIP_SLOTS = 2
RISK_COST = 0.5
TODAY_WEIGHT = 0.7


def most_marks(chain: Chain) -> int:
    """As many as keep a decision near a millisecond: its cost grows with states, chains and slots."""
    by_states = min(16, max(8, 192 // chain.contexts)) // (1 + len(chain.rivals))
    return max(3, min(by_states, 400 // chain.slots))


def aim(observer: Filter, belief: Belief, excess: np.ndarray) -> np.ndarray:
    """`excess` (n, secrets, M) measured from the reserve's edge, or from where a secret stands if higher."""
    places = observer.visits.shape[1]
    reserve = np.full(excess.shape[1], RESERVE / _boldness(observer) * observer.gains.slot)
    reserve[places : places + len(belief.ages)] *= _fade(observer, belief.ages + 1, RESERVE_HOURS)
    level = np.maximum(excess.sum((0, 2)) + observer.room / 500, -reserve)
    return excess - level[:, None] * belief.table[:, :1]


def value(observer: Filter, belief: Belief, excess: np.ndarray, time: int) -> np.ndarray:
    """What releasing each state (n, M) is worth, now and later.

    A study wants trips, so a release that ends one, or is likely to begin one, is worth more. So is a past
    visitor, who ties up others as cover. A context from which a visit is likely will soon need a gap again,
    so is worth less, and makes the best cover.
    """
    outlook, (day, slot) = observer.outlook(belief, time), divmod(time, observer.chain.slots)
    risk = (outlook.later_today[slot] / outlook.day_limit).max(1)
    worth = 1 - RISK_COST * np.minimum(risk, 1)
    if slot < observer.chain.slots - 1:
        worth += DEPARTURE_WORTH * (1 - observer.chain.on(day).transitions[slot].diagonal())
    if belief.last_release and time - belief.last_release[1] <= TRIP_SLOTS:
        worth += ARRIVAL_WORTH * (np.arange(len(worth)) != belief.last_release[0])
    visitor = excess[:, : belief.table.shape[1] - 1].max(1).clip(0)
    return belief.table[:, 0] * worth[:, None] + VISITOR_WORTH * visitor


def memory(observer: Filter, belief: Belief, time: int) -> np.ndarray:
    """How much the marks should tell of each of today's secrets and each past one: (h + past secrets,)."""
    binding = observer.outlook(belief, time).day_limit < 1
    return np.concatenate(
        [TODAY_WEIGHT * binding, _fade(observer, belief.ages, MEMORY_HOURS * _boldness(observer))]
    )


def _boldness(observer: Filter) -> int:
    """Independent days get all their slack back each night, so they can reserve less and remember more."""
    return 3 if observer.chain.overnight is None else 1


def _fade(observer: Filter, slots: np.ndarray, hours: float) -> np.ndarray:
    return np.exp(slots * (-24 / observer.chain.slots / hours))
