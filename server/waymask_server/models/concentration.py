"""How much prior weight α each colour needs so that draws from a Pólya urn are private.

The urn holds a destination's trips by origin, plus α for each of its `colours`, and is drawn from
`draws` times. Neighbouring inputs differ by up to `cap` trips, in any urns. docs/publication-privacy.md
has the derivations.
"""

import math

import numpy as np
from scipy.special import betainc, betaincinv

INNER_SHARE = 0.9
"""The share of ε at which (ε, δ)-DP is proved; the rest turns that into a bound on the loss itself."""

_SAFETY = 1 + 1e-6


def pure_alpha(draws: np.ndarray, epsilon: float, cap: int) -> np.ndarray:
    """One more trip changes the chance of any output by a factor of at most 1 + draws / α."""
    return _SAFETY * draws / math.expm1(min(epsilon / cap, 700))


def probabilistic_alpha(
    draws: np.ndarray, colours: np.ndarray, epsilon: float, delta: float, cap: int
) -> np.ndarray:
    """An α at which the loss exceeds ε with probability at most δ."""
    inner = INNER_SHARE * min(epsilon, 20.0 * cap, 500.0)
    for_person = delta * -math.expm1(inner - epsilon) / (1 + math.exp(-epsilon))
    for_trip = for_person * math.expm1(inner / cap) / math.expm1(inner) / _SAFETY
    enough = pure_alpha(draws, inner, cap)
    short = np.minimum(enough, 1e-3)
    for _ in range(24):
        alpha = np.sqrt(short * enough)
        holds = trip_delta(alpha, draws, colours, inner / cap, for_trip / 4) <= for_trip
        short, enough = np.where(holds, short, alpha), np.where(holds, alpha, enough)
    return enough


def trip_delta(
    alpha: np.ndarray, draws: np.ndarray, colours: np.ndarray, epsilon: float, coupling: float
) -> np.ndarray:
    """A δ at which the urn is (ε, δ)-DP for one more trip, whatever it held.

    Draw each colour's count from a negative binomial of its weight, and keep a random `draws` of
    them: that is the urn, unless too few were drawn. So its δ is at most that of NB(α) against
    NB(α + 1), plus what too few can add, which is held near `coupling`.
    """
    factor = math.exp(epsilon)
    p = betaincinv(colours * alpha, draws, coupling / (1 + factor))
    too_few = betainc(colours * alpha, draws, p)
    p = np.maximum(p, 1e-300)
    # The ratio of the two distributions at x is p (1 + x / α).
    above = np.maximum(np.floor(np.minimum(alpha * (factor / p - 1), 1e300)) + 1, 1)
    upper = betainc(above, alpha + 1, 1 - p) - factor * betainc(above, alpha, 1 - p)
    below = np.ceil(np.minimum(alpha * (1 / (factor * p) - 1), 1e300))
    lower = betainc(alpha, np.maximum(below, 1), p) - factor * betainc(alpha + 1, np.maximum(below, 1), p)
    bound = np.maximum(np.maximum(upper, np.where(below > 0, lower, 0)), 0) + (1 + factor) * too_few
    return np.where(p > 1e-7, bound, 1.0)  # below that, 1 - p has too few digits to trust
