"""The secrets that still lie ahead in each slot of a day.

A secret is a hidden place in one slot, or at all in one day. Its *excess* is its chance less its limit.
Given a context, excess is an average over what follows; so a secret with no positive excess in one slot
has none in any earlier slot, and is left out. Shapes: T slots, n contexts, h hidden places.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waymask.model import Chain

MAX_DAYS_AHEAD = 7


class Gains(NamedTuple):
    """How far above its prior each kind of secret has its limit; `day` is at least `slot`."""

    slot: float
    day: float


@dataclass(frozen=True)
class Outlook:
    priors: np.ndarray  # (T, h): of each slot's own secrets
    now: np.ndarray  # (T, n, h): the excess of each slot's own secrets
    ahead: list[np.ndarray]  # T of (n, secrets): that of later slots and later days
    later_today: np.ndarray  # (T, n, h): the chance of a visit from this slot to the day's end
    day_limit: np.ndarray  # (h,)


def look_ahead(chain: Chain, visits: np.ndarray, gains: Gains, weekday: int, prior: np.ndarray) -> Outlook:
    """For a day whose first slot has distribution `prior` (n,) before any output is seen."""
    # Forwards, until today is forgotten. `reach` leads from today's last slot to the latest dawn.
    priors, reach = [prior], np.eye(chain.contexts)
    beyond = np.zeros((chain.contexts, 0))  # the excess of all later days, given a day's last slot
    for day in range(weekday, weekday + MAX_DAYS_AHEAD + 1):
        night, through = chain.night_after(day), chain.on(day).from_dawn[-1]
        dawn = priors[-1] @ through @ night
        reach = night if day == weekday else reach @ through @ night
        # No event from a slot on can gain more than that slot's total variation from its prior.
        if (_variation(reach, dawn) <= gains.slot).all():
            break
        if day == weekday + MAX_DAYS_AHEAD:
            beyond = _variation(night, dawn)[:, None] - gains.slot
        else:
            priors.append(dawn)

    for day, dawn in list(enumerate(priors, weekday))[:0:-1]:
        later = _one_day(chain.on(day), visits, gains, dawn, beyond)
        whole_day = later.later_today[0] - later.day_limit
        beyond = chain.night_after(day - 1) @ np.hstack([later.now[0], later.ahead[0], whole_day])
    return _one_day(chain.on(weekday), visits, gains, prior, beyond)


def _variation(rows: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return abs(rows - prior).sum(1) / 2


def _one_day(kind: Chain, visits: np.ndarray, gains: Gains, prior: np.ndarray, beyond: np.ndarray) -> Outlook:
    priors = kind.marginals(prior) @ visits
    now = visits - (priors + gains.slot)[:, None]
    ahead, later = [beyond[:, beyond.max(0) > 0]], [visits]
    for move, own in zip(kind.transitions[::-1], now[:0:-1], strict=True):
        excess = move @ np.concatenate([own, ahead[-1]], axis=1)
        ahead.append(excess[:, excess.max(0) > 0])
        later.append(np.maximum(visits, move @ later[-1]))
    return Outlook(priors, now, ahead[::-1], np.array(later[::-1]), prior @ later[-1] + gains.day)
