"""From a posterior to one table of whole trips."""

from collections.abc import Sequence

import numpy as np

from waymask_server import noise
from waymask_server.models.fitting import Margin
from waymask_server.models.posterior import Posterior

AREA_SLACK, ZONE_SLACK = 1.5, 3.0
"""Posterior standard deviations that a loose sum may move, for each unit of log odds that it saves."""

_STEP = 0.25
_LOG_ODDS = np.arange(-6, 14, _STEP)


def likeliest_trips(
    posterior: Posterior, firm: Margin, loose: Sequence[tuple[np.ndarray, float]]
) -> np.ndarray:
    """The table of least expected absolute error that has `firm`'s sums, and nearly the posterior's others.

    Rounding the mean scatters trips over cells that are nearly all empty. With sums to keep, the
    best table instead takes each cell at a quantile, whose log odds add up one offset for each bin
    that the cell is in. Each of `loose` gives every cell's bin, and the slack of the bins' sums.
    """
    mean, variance, curves = posterior.mean, posterior.variance, _Curves(posterior)
    margins = [firm, *(Margin.within(mean, bins) for bins, _ in loose)]
    slacks = [np.zeros(1), *(slack * np.sqrt(Margin.within(variance, bins).sums) for bins, slack in loose)]
    offsets = [np.zeros(len(margin.sums)) for margin in margins]
    log_odds = curves.meeting(firm, np.zeros(mean.shape), reach=8.0)
    for reach in np.geomspace(0.8, 0.1, 8):
        for margin, slack, offset in zip(margins, slacks, offsets, strict=True):
            short = margin.sums - margin.of(curves.trips(log_odds)) - slack * offset
            step = np.clip(short / (margin.of(curves.slopes(log_odds)) + slack + 0.5), -reach, reach)
            offset += step
            log_odds += step[margin.bins]
    return _rounded(curves.trips(curves.meeting(firm, log_odds, reach=1.0)), firm.bins)


class _Curves:
    """Each cell's quantile as a function of the log odds of its level, in straight pieces."""

    def __init__(self, posterior: Posterior) -> None:
        kinds = np.arange(len(posterior.counts))[:, None]
        quantiles = posterior.quantile_of(kinds, 1 / (1 + np.exp(-_LOG_ODDS)))
        # Quantiles are stairs, so a useful slope spans a few of them.
        padded = np.pad(quantiles, ((0, 0), (2, 3)), mode="edge")
        self._slopes = ((padded[:, 5:] - padded[:, :-5]) / (5 * _STEP)).ravel()
        self._quantiles, self._rises = quantiles.ravel(), np.diff(quantiles.ravel())
        self._first = posterior.kind * len(_LOG_ODDS)

    def trips(self, log_odds: np.ndarray) -> np.ndarray:
        position = self._position(log_odds)
        piece = position.astype(np.intp)
        return self._quantiles[piece] + self._rises[piece] * (position - piece)

    def slopes(self, log_odds: np.ndarray) -> np.ndarray:
        return self._slopes[self._position(log_odds).astype(np.intp)]

    def meeting(self, margin: Margin, log_odds: np.ndarray, reach: float) -> np.ndarray:
        """`log_odds`, moved by up to `reach` in each bin so that the trips meet `margin`."""
        for halving in range(1, 11):
            over = margin.of(self.trips(log_odds)) > margin.sums
            log_odds = log_odds + (np.where(over, -reach, reach) / 2**halving)[margin.bins]
        return log_odds

    def _position(self, log_odds: np.ndarray) -> np.ndarray:
        return self._first + np.clip((log_odds - _LOG_ODDS[0]) / _STEP, 0, len(_LOG_ODDS) - 1.001)


def _rounded(trips: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Whole numbers, each unbiased, with every bin's sum off by less than 1."""
    order = np.argsort(bins, axis=None, kind="stable")
    whole = np.empty(trips.size, np.int64)
    whole[order] = np.diff(np.floor(np.cumsum(trips.ravel()[order]) + noise.generator().random()), prepend=0)
    return whole.reshape(trips.shape)


def shared_out(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each count, (rows,), in whole parts in proportion to its row of `weights`, (rows, parts)."""
    before = np.cumsum(weights + 1e-12, axis=1)
    start = noise.generator().random((len(counts), 1))
    return np.diff(np.floor(before / before[:, -1:] * counts[:, None] + start), prepend=0).astype(np.int64)
