"""How many known points single a pseudonym out (de Montjoye, Hidalgo, Verleysen and Blondel, 2013)."""

import numpy as np

from waymask_sdc.microdata.columns import Floats, Ints
from waymask_sdc.pseudonyms.matching import counts_of

MOST_POINTS = 10
_TRIALS, _TRIALS_A_BLOCK = 2000, 250


def unicity(holders: Ints, points: Ints, rng: np.random.Generator) -> Floats:
    """For 1 to `MOST_POINTS` random points of a random holder, how often nobody else has them all.

    `holders` and `points` have shape (rows,). A holder with fewer points is known by all of them.
    """
    has = counts_of(holders, points, (holders.max() + 1, points.max() + 1)).sign()
    who_has, sizes = has.T.tocsr(), np.diff(has.indptr)
    targets = np.resize(rng.permutation(len(sizes)), max(_TRIALS // len(sizes) * len(sizes), 0) or _TRIALS)
    known = has.indices[has.indptr[targets, None] + _draws(sizes[targets], rng)]  # (trials, points)
    alone = np.zeros(MOST_POINTS)
    for block in np.array_split(known, len(known) // _TRIALS_A_BLOCK):
        left = who_has[block[:, 0]]  # (open trials, holders)
        for count in range(MOST_POINTS):
            left = left.multiply(who_has[block[:, count]])
            still_open = np.diff(left.indptr) > 1
            alone[count] += np.count_nonzero(~still_open)
            left, block = left[still_open], block[still_open]
    return alone.cumsum() / len(targets)


def _draws(sizes: Ints, rng: np.random.Generator) -> Ints:
    """Positions below each of `sizes`, without repeats until they run out: (trials, points)."""
    drawn = np.zeros((len(sizes), MOST_POINTS), np.int64)
    for count in range(MOST_POINTS):
        position = rng.integers(np.maximum(sizes - count, 1))
        for taken in np.sort(drawn[:, :count], axis=1).T:
            position += position >= taken
        drawn[:, count] = np.where(count < sizes, position, 0)
    return drawn


def points_needed(singled_out: Floats, share: float = 0.95) -> int | None:
    """The fewest points that single out `share` of the holders; None if `MOST_POINTS` do not."""
    enough = np.flatnonzero(singled_out >= share)
    return int(enough[0]) + 1 if len(enough) else None
