"""The last word on every decision. It takes any proposal, so safety does not rest on the optimiser."""

import numpy as np


def make_safe(proposal: np.ndarray, mass: np.ndarray, excess: np.ndarray, room: float) -> np.ndarray:
    """Lower the chances (n, M) until no outcome leaves any posterior more than `room` over its limit.

    `mass` (n, M) is the observer's belief; `excess` (n, secrets, M) is that mass times the posterior's
    excess. Each outcome is measured against its own mass, however small.
    """
    # Chances are multiples of 2⁻⁵³, so a coin meets them exactly and 1 - chance is exact.
    chances = _on_grid(np.where((mass > 1e-250) & (proposal > 0), np.minimum(proposal, 1), 0))
    for _ in range(4):
        released = (excess @ chances[..., None])[..., 0].max(1, initial=-np.inf)
        chances[~(released <= room * (mass * chances).sum(1))] = 0
        silent = _total(excess, 1 - chances) - room * (mass * (1 - chances)).sum()
        if (silent <= 0).all():
            return chances
        # Silence is linear in a common scale. Aim inside the room, so that some is left next time.
        aim = excess - room / 2 * mass[:, None]
        slack, spent = -aim.sum((0, 2)), -_total(aim, chances)
        over = ~(silent <= 0)
        if not ((slack[over] > 0) & (spent[over] > 0)).all():
            break
        chances = _on_grid(chances * min((slack[over] / spent[over]).min(), 1 - 1e-12))
    return np.zeros_like(chances)


def _total(excess: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (excess @ weights[..., None]).sum((0, 2))


def _on_grid(chances: np.ndarray) -> np.ndarray:
    return np.floor(chances * 2.0**53) / 2.0**53
