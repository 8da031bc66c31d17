"""The last word on every decision. It takes any proposal, so safety does not rest on the optimiser."""

import numpy as np

_ROUNDS = 3


def make_safe(proposal: np.ndarray, breach: np.ndarray) -> np.ndarray:
    """Lower the chances (n, M) until every outcome keeps every secret within its bound.

    `breach` (n, secrets, M) is each state's mass times the secret's posterior there less its bound. An
    outcome is safe if its share of these sums to at most 0. There is no tolerance, so the test is one of
    posteriors and holds however small the outcome's mass. If nothing passes, nothing is released, which
    leaves every posterior as it was.
    """
    chances = _on_grid(np.where(proposal > 0, np.minimum(proposal, 1), 0))
    slack = -breach.sum((0, 2))
    for _ in range(_ROUNDS):
        chances[~(_weigh(breach, chances) <= 0).all(1)] = 0
        silent = _weigh(breach, 1 - chances).sum(0)
        failed = ~(silent <= 0)
        if not failed.any():
            return chances
        if not (slack[failed] > 0).all():
            break
        # Silence moves in a line from -slack at scale 0 to `silent` at scale 1. Stop short of the bound.
        chances = _on_grid(chances * 0.999 * (slack[failed] / (slack + silent)[failed]).min())
    return np.zeros_like(chances)


def _weigh(breach: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (breach @ weights[..., None])[..., 0]


def _on_grid(chances: np.ndarray) -> np.ndarray:
    """Multiples of 2⁻³⁰: a coin meets them exactly, and no possible outcome is very unlikely in its state."""
    return np.floor(chances * 2.0**30) / 2.0**30
