"""Which paths share a mark.

The more a mark says about past visits, the more finely each release can mix visitors with others. So each
slot splits every mark by the hidden place that is being visited, and then merges the most alike until few
are left. The rule depends only on the observer's belief, and any rule is safe.
"""

import numpy as np


def merge(mass: np.ndarray, profiles: np.ndarray, most: int) -> np.ndarray:
    """Greedy k-medoids: a mark below `most` for each group, by its mass (groups,) and profile (groups, secrets)."""
    square = (profiles**2).sum(1)
    distance = square[:, None] + square - 2 * profiles @ profiles.T
    weight = np.sqrt(mass)  # rare paths are the visitors, and they matter more than their mass
    centres = [mass.argmax()]
    nearest = distance[centres[0]]
    while len(centres) < most:
        gain = np.maximum(nearest - distance, 0) @ weight
        best = gain.argmax()
        if gain[best] < 1e-6:
            break
        centres.append(best)
        nearest = np.minimum(nearest, distance[best])
    return distance[centres].argmin(0)
