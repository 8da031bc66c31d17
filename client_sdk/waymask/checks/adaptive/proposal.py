"""The chances that release the most: one linear programme a slot. Nothing here bears on safety."""

import numpy as np

from waymask.checks.adaptive.simplex import TOLERANCE, Simplex

MAX_PIVOTS = 400
_MAX_ROUNDS = 30
_SILENT_ROWS_A_ROUND = 6


def propose(value: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Chances (n, M) of most `value` (n, M) that leave no outcome a positive `excess` (n, secrets, M).

    There is a row for each secret and outcome. They are taken in as they are violated: in each round the
    worst for each release, and the worst few for silence.
    """
    proposal = np.zeros(value.shape)
    # A context is out if some secret is over its limit under every one of its marks.
    usable = (value > 0) & (((excess <= 0) @ (value > 0)[..., None]).all(1))
    contexts, marks = usable.nonzero()
    if not len(contexts):
        return proposal
    columns = excess[contexts, :, marks].T  # (secrets, variables)
    whole = excess.sum((0, 2))
    size = (abs(excess) @ usable[..., None].astype(float))[..., 0] + 1e-300  # (n, secrets)
    whole_size = size.sum(0)
    simplex = Simplex(value[contexts, marks], MAX_PIVOTS)
    for _ in range(_MAX_ROUNDS):
        proposal[contexts, marks] = simplex.x
        released = (excess @ proposal[..., None])[..., 0]
        over, silent = released / size, (whole - released.sum(0)) / whole_size
        shown = (over.max(1) > 2 * TOLERANCE).nonzero()[0]
        worst = silent.argsort()[-_SILENT_ROWS_A_ROUND:]
        worst = worst[silent[worst] > 2 * TOLERANCE]
        if not (len(shown) + len(worst) and simplex.pivots_left):
            break
        rows = [-columns[worst], columns[over[shown].argmax(1)] * (contexts == shown[:, None])]
        simplex.require(np.concatenate(rows), np.concatenate([-whole[worst], np.zeros(len(shown))]))
    return np.where(proposal < 1e-7, 0, np.where(proposal > 1 - 1e-10, 1, proposal))
