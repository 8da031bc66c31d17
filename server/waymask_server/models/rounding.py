"""From a posterior to one table of whole trips."""

from collections.abc import Sequence

import numpy as np

from waymask_server import noise
from waymask_server.models.fitting import Margin
from waymask_server.models.posterior import Posterior

SLACK = 1.5
"""Posterior standard deviations that a loose sum may move, for each unit of log odds that it saves."""

_STEP = 0.25
_LOG_ODDS = np.arange(-6, 14, _STEP)


def likeliest_trips(posterior: Posterior, firm: np.ndarray, loose: Sequence[np.ndarray]) -> np.ndarray:
    """The table of least expected absolute error that keeps the posterior mean's sums over some bins.

    Rounding the mean scatters trips over cells that are nearly all empty. With sums to keep, the
    best table instead takes each cell at a quantile, whose log odds add up one offset for each bin
    that the cell is in. `firm` and each of `loose` give every cell's bin.
    """
    mean, variance = posterior.mean, posterior.variance
    kinds = np.arange(len(posterior.counts))[:, None]
    quantiles = posterior.quantile_of(kinds, 1 / (1 + np.exp(-_LOG_ODDS))).ravel()
    # Quantiles are stairs, so Newton's steps use the slope across a few of them.
    rows = quantiles.reshape(len(kinds), -1)
    padded = np.pad(rows, ((0, 0), (2, 3)), mode="edge")
    slopes = ((padded[:, 5:] - padded[:, :-5]) / (5 * _STEP)).ravel()
    row_start = posterior.kind * len(_LOG_ODDS)

    def at(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        position = np.clip((log_odds - _LOG_ODDS[0]) / _STEP, 0, len(_LOG_ODDS) - 1.001)
        whole = position.astype(np.intp)
        lower = quantiles[row_start + whole]
        return lower + (quantiles[row_start + whole + 1] - lower) * (position - whole), slopes[
            row_start + whole
        ]

    margins = [Margin.within(mean, bins) for bins in (*loose, firm)]
    slacks = [*(SLACK * np.sqrt(margin.of(variance)) for margin in margins[:-1]), np.zeros(1)]
    offsets = [np.zeros(len(margin.sums)) for margin in margins]
    log_odds = np.zeros(mean.shape)
    for reach in np.geomspace(1.0, 0.1, 14):
        for margin, slack, offset in zip(margins, slacks, offsets, strict=True):
            trips, slope = at(log_odds)
            short = margin.sums - margin.of(trips) - slack * offset
            step = np.clip(short / (margin.of(slope) + slack + 0.5), -reach, reach)
            offset += step
            log_odds += step[margin.bins]
    return _rounded(at(log_odds)[0], firm)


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
