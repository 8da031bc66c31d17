"""The secrets that still lie ahead in each slot of a day.

A secret is a hidden place in one slot, or at all in one day. Its *excess* given a context is its chance
less its limit. Excess is an average over what follows, so a secret with no positive excess in one slot has
none in any earlier slot, and is dropped.
"""

from dataclasses import dataclass

import numpy as np

from waymask.checks.secrets import Secrets
from waymask.model import Chain

MARGIN = 1e-6
"""Limits lie this share of δ below the bound, which leaves room for rounding."""
MAX_DAYS_AHEAD = 7


@dataclass(frozen=True)
class Outlook:
    now: np.ndarray  # (T, n, places): the excess of each slot's own secrets
    ahead: list[np.ndarray]  # T of (n, secrets): that of later slots and days
    later_today: np.ndarray  # (T, n, places): the chance of a visit from this slot to the day's end
    day_limit: np.ndarray  # (places,)
    next_prior: np.ndarray  # (n,): the prior of tomorrow's first slot


def outlook(chain: Chain, secrets: Secrets, weekday: int, prior: np.ndarray) -> Outlook:
    """For a day whose first slot has distribution `prior` before any output is seen."""
    kind = chain.on(weekday)
    next_prior = prior @ kind.from_dawn[-1] @ chain.night_after(weekday)
    beyond = np.zeros((chain.contexts, 0))
    if kind.overnight is not None:
        beyond = kind.overnight @ _days_ahead(chain, secrets, weekday + 1, next_prior, kind.overnight, 1)
    return Outlook(*_one_day(kind, secrets, prior, beyond), next_prior)


def _days_ahead(
    chain: Chain, secrets: Secrets, weekday: int, prior: np.ndarray, reach: np.ndarray, days: int
) -> np.ndarray:
    """The excess of every secret from that day on, given its first slot: (n, secrets).

    `reach` (n, n) leads there from today's last slot. No later event can gain more than the total variation
    between a slot's distribution and its prior, so the search stops once today has been forgotten.
    """
    gain = secrets.delta * (1 - MARGIN)
    if (abs(reach - prior).sum(1) / 2 <= gain).all():
        return np.zeros((chain.contexts, 0))
    kind = chain.on(weekday)
    across = kind.from_dawn[-1] @ chain.night_after(weekday)
    if days == MAX_DAYS_AHEAD:
        beyond = abs(chain.night_after(weekday) - prior @ across).sum(1, keepdims=True) / 2 - gain
    else:
        following = _days_ahead(chain, secrets, weekday + 1, prior @ across, reach @ across, days + 1)
        beyond = chain.night_after(weekday) @ following
    now, ahead, later_today, day_limit = _one_day(kind, secrets, prior, beyond)
    return np.hstack([now[0], ahead[0], later_today[0] - day_limit])


def _one_day(
    kind: Chain, secrets: Secrets, prior: np.ndarray, beyond: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray, np.ndarray]:
    visits, gain = secrets.visits, secrets.delta * (1 - MARGIN)
    now = visits - (kind.marginals(prior) @ visits + gain)[:, None]
    ahead, later = [beyond[:, (beyond > 0).any(0)]], [visits]
    for slot in range(kind.slots - 2, -1, -1):
        excess = kind.transitions[slot] @ np.hstack([now[slot + 1], ahead[-1]])
        ahead.append(excess[:, (excess > 0).any(0)])
        later.append(np.maximum(visits, kind.transitions[slot] @ later[-1]))
    return now, ahead[::-1], np.array(later[::-1]), prior @ later[-1] + gain
