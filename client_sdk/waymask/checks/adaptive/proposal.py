"""Which chances to propose. Nothing here bears on safety."""

import numpy as np

from waymask.checks.adaptive.simplex import maximise


def propose(
    mass: np.ndarray, excess: np.ndarray, showable: np.ndarray, room: float, worth: np.ndarray | float = 1.0
) -> np.ndarray:
    proposal = np.zeros(mass.shape)
    contexts, marks = np.nonzero((mass > 0) & showable[:, None])
    if not len(contexts):
        return proposal
    total = excess.sum((0, 2))
    excess = excess - np.maximum(total + room * 1e-3, 0)[:, None] * mass[:, None]
    columns = excess[contexts, :, marks].T
    slack = -excess.sum((0, 2))
    binding = np.maximum(-columns, 0).sum(1) > slack
    context, secret = np.nonzero((excess > 0).any(2) & showable[:, None])
    cones = columns[secret] * (contexts == context[:, None])
    rows = np.vstack([-columns[binding], cones])
    bounds = np.concatenate([slack[binding], np.zeros(len(cones))])
    scale = abs(rows).sum(1)
    x = maximise((mass * worth)[contexts, marks], rows / scale[:, None], bounds / scale, 400)
    proposal[contexts, marks] = np.where(x < 1e-9, 0, x)
    return proposal
