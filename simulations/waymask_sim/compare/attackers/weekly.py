"""The attacker who watches for a gap at the same hour of every week. It needs no true visits to learn from.

It holds that half of the prior comes from standing appointments, which are kept four weeks in five, and
takes the rate of cover at an hour from that hour on the other weekdays. Then it applies Bayes' rule.
"""

import numpy as np

_KEPT = 0.8
_SUSPECT = 0.1


def weekly_gain(suspicion: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """All of shape (days, slots, H)."""
    suspect = suspicion >= _SUSPECT
    days = np.arange(len(suspect))
    same = (days[:, None] - days) % 7 == 0  # (days, days)
    weeks, hits = same.sum(1)[:, None, None], np.tensordot(same * 1.0, suspect, 1)
    elsewhere = (suspect.sum(0) - hits + 0.5) / (len(days) - weeks + 1)
    cover = np.where(suspect.all(0), 1, np.clip((elsewhere - prior) / (1 - prior + 1e-9), 0.01, 1))

    standing = np.minimum(prior / 2 / _KEPT, 0.5)
    weights = np.array([standing, 1 - standing])  # (2, days, slots, H), as are all below
    kept = np.maximum(_KEPT, prior)
    visit = np.array([kept, (prior - standing * kept) / (1 - standing)])
    gap = visit + (1 - visit) * cover
    weights = weights * gap**hits * (1 - gap) ** (weeks - hits) + 1e-300
    return suspect * (weights * visit / gap).sum(0) / weights.sum(0) - prior
