"""A gravity model fitted to a survey: what each cell is expected to hold before its own figure is seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from waymask_server.models.geography import Geography
from waymask_server.models.noisy import Noisy, pooled
from waymask_server.models.posterior import Spread, fit_spread, update

_TINY = 1e-12


@dataclass(frozen=True)
class Margin:
    """The sums that a table should have: cell i counts towards `sums[bins[i]]`."""

    bins: np.ndarray  # the table's shape
    sums: np.ndarray

    @classmethod
    def within(cls, table: np.ndarray, bins: np.ndarray) -> "Margin":
        """The sums that `table` has."""
        return cls(bins, np.bincount(bins.ravel(), table.ravel()))

    def of(self, table: np.ndarray) -> np.ndarray:
        return np.bincount(self.bins.ravel(), table.ravel(), len(self.sums))


def rake(table: np.ndarray, margins: Sequence[Margin]) -> np.ndarray:
    """Iterative proportional fitting."""
    for _ in range(25):
        worst = 0.0
        for margin in margins:
            sums = margin.of(table) + _TINY
            worst = max(worst, np.abs(sums - margin.sums).sum() / sums.sum())
            table = table * ((margin.sums + _TINY) / sums)[margin.bins]
        if worst < 1e-3:
            break
    return table


@dataclass(frozen=True)
class Sums:
    """A table's trips."""

    total: Noisy  # (1,)
    origins: Noisy  # (zones,)
    destinations: Noisy  # (zones,)
    lengths: Noisy  # (bands,)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*map(Noisy.__add__, vars(self).values(), vars(other).values()))

    def pooled(self, other: "Sums") -> "Sums":
        """With independent figures for the same table."""
        return Sums(*map(pooled, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Survey:
    """If `mirrored`, the flows are the same both ways, and so is their noise."""

    sums: Sums
    cells: Noisy  # (zones, zones)
    mirrored: bool


@dataclass(frozen=True)
class Denoised:
    sums: np.ndarray
    doubt: float  # the relative variance of the sum that an average trip is in


def denoised(noisy: Noisy, shape: np.ndarray, total: float, misfit: float = 0.3) -> Denoised:
    """Positive figures that sum to `total`, pulled towards `shape` as far as they agree with it."""
    expected = total * (shape + _TINY) / (shape + _TINY).sum()
    posterior = update(expected, noisy, fit_spread(expected, noisy, Spread(1.0, misfit)))
    mean = posterior.mean + _TINY
    return Denoised(mean * total / mean.sum(), float((posterior.variance / (mean + 1)).sum() / mean.sum()))


def gravity_model(
    sums: Sums, geography: Geography, mirrored: bool, prior: np.ndarray | None
) -> tuple[np.ndarray, list[Margin], float]:
    """The flows, (zones, zones), that `sums` suggest; their margins; and their relative variance."""
    total = float(sums.total.above_zero()[0])
    shape = geography.possible.astype(float) if prior is None else prior
    leaving, arriving = (
        denoised(figures, shape.sum(axis), total, 0.5 if prior is None else 0.1)
        for figures, axis in ((sums.origins, 1), (sums.destinations, 0))
    )
    table = np.outer(leaving.sums, arriving.sums) * geography.possible + _TINY
    if mirrored:
        np.fill_diagonal(table, _TINY)
    table, lengths = _with_decay(table, sums.lengths, geography, total)
    fitted = lengths, leaving, arriving
    bins = geography.bands, *np.indices(table.shape)
    margins = [Margin(each, figures.sums) for each, figures in zip(bins, fitted, strict=True)]
    doubt = sum(figures.doubt for figures in fitted) + min(sums.total.variance[0] / total**2, 1)
    return rake(table, margins), margins, doubt


def expected_flows(
    survey: Survey, geography: Geography, guess: Spread, prior: np.ndarray | None
) -> tuple[np.ndarray, Spread]:
    """The model, (zones, zones), and how far the truth strays from it. `prior` may be on any scale."""
    cells = survey.cells
    table, margins, doubt = gravity_model(survey.sums, geography, survey.mirrored, prior)
    if prior is not None:
        table = _adjusted(table, [np.log((prior + _TINY) / (table + _TINY))], 1.0, survey, guess, margins)
    spread = fit_spread(table, cells, guess)
    table = _adjusted(table, _hints(table, survey, geography, spread), 0.2, survey, spread, margins)
    spread = fit_spread(table, cells, guess)
    # The model was fitted to noisy figures, so it is itself in doubt, even where the cells seem to agree.
    return table, Spread(spread.clumping, max(spread.misfit, doubt))


def smoothed(flows: np.ndarray, geography: Geography) -> np.ndarray:
    """Public counts, (zones, zones), as rates: small ones are pulled towards their own gravity model."""
    flows = (flows + 0.01 * flows.mean()) * geography.possible
    margins = [Margin.within(flows, bins) for bins in (geography.bands, *np.indices(flows.shape))]
    model = rake(geography.possible.astype(float), margins)
    weight = 3 * flows[flows > 0.02 * flows.mean()].min(initial=flows.max())
    return model * (flows + weight) / (model + weight)


def _with_decay(
    table: np.ndarray, noisy: Noisy, geography: Geography, total: float
) -> tuple[np.ndarray, Denoised]:
    """`table`, falling smoothly with distance as d^a e^(bd), and the trips in each band of length."""
    bands, km = geography.bands, geography.distances_km
    seen = Margin(bands, noisy.values)
    km = km + np.diag(np.sort(km, axis=1)[:, min(1, geography.size - 1)] / 2)
    km += 0.1 * np.median(np.diag(km)) + 1e-3
    terms = np.array([np.log(km), 2 * km / km.max(), 2.0 * (bands == 0)])
    if geography.centres is not None:
        table /= km
    table *= total / table.sum()
    mass = seen.of(table)
    by_band = np.array([seen.of(table * term) / mass for term in terms])
    centred = by_band - (by_band @ mass / total)[:, None]
    slopes = regress(noisy.values, mass, centred, noisy.variance, Spread(1.0, 0.03), 0.0, 1.0)
    table *= np.exp(np.tensordot(slopes, terms, 1))
    lengths = denoised(noisy, seen.of(table), total, 0.05)
    return table * geography.possible, lengths


def _hints(table: np.ndarray, survey: Survey, geography: Geography, spread: Spread) -> list[np.ndarray]:
    """By what log factor related cells beat the model: the way back, and flows at neighbouring zones.

    No hint for a cell uses that cell's own noise, which would then count twice.
    """
    weight = table / (spread.variance(table) + survey.cells.variance)
    near = geography.neighbours

    def related(values: np.ndarray) -> list[np.ndarray]:
        around = near @ values @ near.T - near * near.T * values.T
        back = [] if survey.mirrored else [values.T * ~np.eye(len(values), dtype=bool)]
        return [near @ values, values @ near.T, around, *back]

    surplus, evidence = related(weight * (survey.cells.values - table)), related(weight * table)
    doubt = 1 / (spread.misfit + spread.clumping / (1 + table))
    return [np.log(np.maximum(1 + s / (e + doubt), 0.1)) for s, e in zip(surplus, evidence, strict=True)]


def _adjusted(
    table: np.ndarray,
    hints: Sequence[np.ndarray],
    trust: float,
    survey: Survey,
    spread: Spread,
    margins: Sequence[Margin],
) -> np.ndarray:
    """`table` times each hint, to the power that the noisy cells bear out; `trust` where they cannot tell."""
    # Only the part of a hint that the margins do not undo can be judged.
    terms = np.array([np.log((rake(table * np.exp(h), margins) + _TINY) / (table + _TINY)) for h in hints])
    cells = survey.cells
    flat = terms.reshape(len(hints), -1)
    powers = regress(cells.values.ravel(), table.ravel(), flat, cells.variance.ravel(), spread, trust, 0.4)
    return rake(table * np.exp(np.tensordot(np.clip(powers, 0, 1.2), terms, 1)), margins)


def regress(
    seen: np.ndarray,
    base: np.ndarray,
    terms: np.ndarray,
    noise_variance: np.ndarray | float,
    spread: Spread,
    guess: float,
    doubt: float,
) -> np.ndarray:
    """Slopes s, each Normal(guess, doubt) beforehand, so that `seen` is near c `base` exp(s @ terms)."""
    terms = np.vstack([np.ones_like(base), terms])
    start = np.r_[0.0, np.full(len(terms) - 1, guess)]
    slopes = start.copy()
    for _ in range(8):
        mean = base * np.exp(np.minimum(slopes @ terms, 30))
        weight = mean / (spread.variance(mean) + noise_variance)
        curvature = (terms * (weight * mean)) @ terms.T + np.eye(len(terms)) / doubt**2
        step = np.linalg.solve(curvature, terms @ (weight * (seen - mean)) - (slopes - start) / doubt**2)
        slopes += step / max(1.0, 2 * np.abs(step).max())
        if np.abs(step).max() < 0.01:
            break
    return slopes[1:]
