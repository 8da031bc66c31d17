"""What a policy releases and what it gives away, on weeks drawn from its own chain."""

from dataclasses import dataclass

import numpy as np

from waymask.checks.observer import day_gains, posterior, prior
from waymask.checks.policy import Policy
from waymask.progress import Progress, silent


@dataclass(frozen=True)
class Audit:
    """The gains are the worst that were met, one for each hidden place."""

    days: int
    share: float
    ceiling: float
    slot_gains: tuple[float, ...]
    day_gains: tuple[float, ...]


def audit(policy: Policy, rng: np.random.Generator, weeks: int = 8, progress: Progress = silent) -> Audit:
    chain, visits = policy.chain, policy.secrets.visits
    before = prior(chain, 7 * chain.slots)
    shares, in_slot, in_day = [], np.zeros(visits.shape[1]), np.zeros(visits.shape[1])
    for week in range(weeks):
        output = policy.mask(chain.sample(rng, days=7), rng)
        shares.append(np.mean([shown is not None for shown in output]))
        in_slot = np.maximum(in_slot, ((posterior(policy, output) - before) @ visits).max(0))
        in_day = np.maximum(in_day, day_gains(policy, output).max(0))
        progress(week + 1, weeks)
    return Audit(
        7 * weeks, float(np.mean(shares)), ceiling(policy), tuple(in_slot.tolist()), tuple(in_day.tolist())
    )


def ceiling(policy: Policy) -> float:
    """The most that any δ-private policy could release in a week.

    A visit of probability p needs a gap with probability p / (p + δ), and what is never shown needs one too.
    """
    before, secrets = prior(policy.chain, 7 * policy.chain.slots), policy.secrets
    visit = before @ secrets.visits
    cover = (visit / np.minimum(1, visit + secrets.delta)).max(1, initial=0)
    return float(np.minimum(before @ secrets.showable, 1 - cover).mean())
