"""Which paths share a mark.

The more a mark says about past visits, the more finely each release can mix visitors with others. So each
slot splits every mark by the hidden place that is being visited, and then merges the most alike until few
are left. The rule depends only on the observer's belief, and any rule is safe.
"""

import numpy as np


class Marker:
    def __init__(self, visits: np.ndarray, most: int) -> None:
        # Contexts that are a visit to the same places, or to none, are of one kind.
        self._kind = np.unique(visits, axis=0, return_inverse=True)[1].ravel()
        self._of_kind = np.eye(self._kind.max() + 1)[self._kind].T  # (kinds, n)
        self._most = most

    def next_marks(self, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each state's next mark (n, M), from a belief's table and the weight of each row but the mass."""
        n, rows, marks = table.shape
        groups = (self._of_kind @ table.reshape(n, -1)).reshape(-1, rows, marks).transpose(0, 2, 1)
        live = groups[..., 0] > 0  # (kinds, M)
        groups = groups[live]
        merged = np.zeros(live.shape, int)
        merged[live] = _merge(groups[:, 0], groups[:, 1:] / groups[:, :1] * weights, self._most)
        return merged[self._kind]


def _merge(mass: np.ndarray, profiles: np.ndarray, most: int) -> np.ndarray:
    """Greedy k-medoids: a mark for each group, by its mass (groups,) and its profile (groups, secrets)."""
    square = (profiles**2).sum(1)
    distance = square[:, None] + square - 2 * profiles @ profiles.T
    weight = np.sqrt(mass)  # the rare paths are the visitors, and they matter more than their mass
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
