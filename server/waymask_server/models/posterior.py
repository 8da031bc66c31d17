"""What a count probably was, given what a model expects of it and its noisy figure.

The prior is negative binomial, which is one cell of a Dirichlet-multinomial whose total is not
fixed, with a little weight on a power-law tail, so that a clear figure always overrules the model.
The likelihood is that of the Laplace noise. Cells that are alike share one row of the arithmetic.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from waymask_server.models.noisy import Noisy

TAIL_WEIGHT = 0.02
_STEPS = np.arange(28)
_TINY = 1e-9


@dataclass(frozen=True)
class Spread:
    """A count of mean m has the variance m + clumping m + misfit m²."""

    clumping: float
    misfit: float

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 + self.clumping + self.misfit * mean)


def first_guess(cap: int) -> Spread:
    """People with several trips repeat them, so their counts come in clumps."""
    return Spread(clumping=0.3 * cap, misfit=0.2)


@dataclass(frozen=True)
class Posterior:
    """Cell i has the distribution of row `kind[i]`, on a rising grid of counts."""

    kind: np.ndarray  # the cells' shape
    counts: np.ndarray  # (kinds, points)
    chances: np.ndarray  # (kinds, points); rows sum to 1

    @property
    def mean(self) -> np.ndarray:
        return (self.chances * self.counts).sum(1)[self.kind]

    @property
    def variance(self) -> np.ndarray:
        mean = (self.chances * self.counts).sum(1, keepdims=True)
        return (self.chances * (self.counts - mean) ** 2).sum(1)[self.kind]

    @property
    def deviation(self) -> np.ndarray:
        """The mean absolute distance from the mean."""
        mean = (self.chances * self.counts).sum(1, keepdims=True)
        return (self.chances * np.abs(self.counts - mean)).sum(1)[self.kind]

    def quantile(self, level: float | np.ndarray) -> np.ndarray:
        """For each cell: at one level, or at a level of its own."""
        return self.quantile_of(self.kind, level)

    def quantile_of(self, kind: np.ndarray, level: float | np.ndarray) -> np.ndarray:
        """The arguments broadcast. A point of the grid stands for the counts nearest it."""
        kinds = len(self.counts)
        below = np.c_[np.zeros(kinds), np.cumsum(self.chances, 1)] + 2 * np.arange(kinds)[:, None]
        return np.maximum(np.rint(np.interp(2 * kind + level, below.ravel(), _edges(self.counts).ravel())), 0)


def update(expected: np.ndarray, noisy: Noisy, spread: Spread) -> Posterior:
    kind, mean, seen, scale = _kinds(expected, noisy, step=0.03)
    counts, joint = _joint(mean, seen, scale, spread)
    return Posterior(kind, counts, joint / joint.sum(1, keepdims=True))


def fit_spread(expected: np.ndarray, noisy: Noisy, guess: Spread) -> Spread:
    """The likeliest spread. Where the noise hides it, that is `guess`."""
    kind, mean, seen, scale = _kinds(expected, noisy, step=0.15)
    cells = np.bincount(kind.ravel())
    start = np.log([guess.clumping, guess.misfit])
    scores: dict[tuple[float, ...], float] = {}

    def score(move: np.ndarray) -> float:
        if (key := tuple(move)) not in scores:
            _, joint = _joint(mean, seen, scale, Spread(*np.exp(start + move)))
            scores[key] = cells @ np.log(joint.sum(1)) - move @ move / 4
        return scores[key]

    best = np.zeros(2)
    for stride in (1.2, 0.4):
        moves = stride * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, -1], [-1, 1]])
        while not np.array_equal(better := max((best + moves).round(3), key=score), best):
            best = better
    return Spread(*np.exp(start + best))


def _kinds(expected: np.ndarray, noisy: Noisy, step: float) -> tuple[np.ndarray, ...]:
    """Each cell's kind; each kind's expected count, figure and scale. Within a kind they differ by `step`."""
    expected = np.maximum(expected, _TINY)
    level = np.rint(np.log(np.maximum(expected, 1e-3 * step)) / step).astype(np.int64)
    # Below zero, the likelihood has the same shape whatever the figure.
    seen, scale = np.maximum(noisy.values, 0), np.broadcast_to(noisy.scale, expected.shape)
    rung = np.ceil((seen / scale + np.log1p(seen)) / (2 * step))
    width = np.rint(np.log(scale) / (2 * step)).astype(np.int64)
    key = (np.unique(rung, return_inverse=True)[1].reshape(rung.shape) * 4096 + level) * 4096 + width
    _, kind, cells = np.unique(key, return_inverse=True, return_counts=True)
    kind = kind.reshape(expected.shape)
    return kind, *(np.bincount(kind.ravel(), values.ravel()) / cells for values in (expected, seen, scale))


def _joint(
    mean: np.ndarray, seen: np.ndarray, scale: np.ndarray, spread: Spread
) -> tuple[np.ndarray, np.ndarray]:
    """A grid of counts (kinds, points), and the chance of each together with the figure, up to a constant."""
    mean, seen, scale = mean[:, None], seen[:, None], scale[:, None]
    excess = spread.clumping + spread.misfit * mean
    counts = _grid(mean, np.sqrt(spread.variance(mean)), excess, seen, scale)
    shape = mean / excess
    log_bulk = gammaln(counts + shape) - gammaln(shape) - gammaln(counts + 1)
    log_bulk -= counts * np.log1p(1 / excess) + shape * np.log1p(excess)
    reach = np.maximum(mean, 1)
    tail = (reach / (reach + counts)) ** 2 - (reach / (reach + counts + 1)) ** 2
    tail_weight = TAIL_WEIGHT * mean / reach
    prior = ((1 - tail_weight) * np.exp(log_bulk) + tail_weight * tail) * np.diff(_edges(counts))
    away = np.abs(counts - seen)
    likelihood = np.exp((away.min(1, keepdims=True) - away) / scale)
    return counts, prior / prior.sum(1, keepdims=True) * likelihood + 1e-300


def _grid(
    mean: np.ndarray, sd: np.ndarray, excess: np.ndarray, seen: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Whole numbers over the prior's bulk and around the figure, consecutive where those are narrow."""
    low = np.maximum(np.floor(mean - 5 * sd), 0)
    span = mean + 6 * sd + 8 * excess - low
    # A prior that reaches zero may have a spike there, which needs the finest steps.
    steep = np.where(excess > mean / 2, np.maximum(1.4, span**0.045) ** _STEPS - 1, np.inf)
    bulk = low + np.maximum(_STEPS, np.rint(np.minimum(span * (_STEPS / _STEPS[-1]) ** 2, steep)))
    steps = _STEPS[1:15]
    away = np.maximum(steps, np.rint(12 * scale * (steps / steps[-1]) ** 2))
    near = np.maximum(np.rint(seen) + np.c_[-away, 0 * seen, away], 0)
    return np.sort(np.c_[bulk, near], axis=1)


def _edges(counts: np.ndarray) -> np.ndarray:
    """(kinds, points + 1): where one point's counts end and the next one's begin."""
    return np.c_[counts[:, :1] - 0.5, (counts[:, 1:] + counts[:, :-1]) / 2, counts[:, -1:] + 0.5]
