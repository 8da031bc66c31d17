"""The noisy figures that `gravity` is fitted to.

Each is a histogram in which a part of a trip falls in one bin, so one person changes it by at most
the tally's sensitivity. Their budgets add up to the ε given, and depend on noisy figures only.
"""

import math
from dataclasses import dataclass

import numpy as np

from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.models.geography import Geography
from waymask_server.models.tally import Tally


@dataclass(frozen=True)
class Noisy:
    """Figures with Laplace noise of a known scale."""

    values: np.ndarray
    scale: float

    @property
    def variance(self) -> float:
        return 2 * self.scale**2

    def above_zero(self) -> np.ndarray:
        """The posterior mean, if all that is known is that no figure is negative."""
        seen = np.maximum(self.values, 0)
        doubt = np.exp(-seen / self.scale)
        return (2 * seen + self.scale * doubt) / (2 - doubt)

    def total(self) -> "Noisy":
        return Noisy(np.array([self.values.sum()]), self.scale * math.sqrt(self.values.size))


@dataclass(frozen=True)
class Survey:
    """In trips. If `mirrored`, the flows are the same both ways, and so is their noise."""

    total: Noisy  # (1,)
    origins: Noisy  # (zones,)
    destinations: Noisy  # (zones,)
    lengths: Noisy  # (bands,)
    cells: Noisy  # (zones, zones)
    mirrored: bool


def measure(tally: Tally, bins: np.ndarray, size: int, epsilon: float, progress: Progress = silent) -> Noisy:
    """Trips in each of `size` bins, given each row's bin."""
    parts = noise.laplace(tally.sums(bins, size), tally.sensitivity, epsilon, progress)
    return Noisy(parts / tally.grain, tally.cap / epsilon)


def measure_total(tally: Tally, epsilon: float) -> Noisy:
    return measure(tally, np.zeros_like(tally.origin), 1, epsilon)


def measure_ends(tally: Tally, zones: int, epsilon: float) -> tuple[Noisy, Noisy]:
    """Trips from each zone, and to each."""
    half, other = noise.split(epsilon, [1, 1])
    return measure(tally, tally.origin, zones, half), measure(tally, tally.destination, zones, other)


def take_survey(
    tally: Tally,
    geography: Geography,
    epsilon: float,
    total: Noisy,
    mirrored: bool,
    progress: Progress = silent,
) -> Survey:
    """`total` is already paid for. A tally of round trips is `mirrored`: a pair of zones needs one figure."""
    zones, origin, destination = geography.size, tally.origin, tally.destination
    signal = total.above_zero()[0] * epsilon / tally.cap
    weights = _budget_weights(signal * (2 if mirrored else 1), geography)
    for_ends, for_lengths, for_cells = noise.split(epsilon, weights)
    lengths = measure(tally, geography.bands[origin, destination], geography.bands.max() + 1, for_lengths)
    if mirrored:
        origins = destinations = measure(tally, origin, zones, for_ends)
        pairs = measure(
            tally, _pair_number(origin, destination), zones * (zones + 1) // 2, for_cells, progress
        )
        halves = pairs.values[_pair_number(*np.indices((zones, zones)))] / 2
        cells = Noisy(halves * ~np.eye(zones, dtype=bool), pairs.scale / 2)
    else:
        origins, destinations = measure_ends(tally, zones, for_ends)
        flat = measure(tally, origin * zones + destination, zones**2, for_cells, progress)
        cells = Noisy(flat.values.reshape(zones, zones) * geography.possible, flat.scale)
    return Survey(total, origins, destinations, lengths, cells, mirrored)


def _pair_number(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    high = np.maximum(one, other)
    return high * (high + 1) // 2 + np.minimum(one, other)


def _budget_weights(signal: float, geography: Geography) -> list[float]:
    """For zone totals, lengths and cells. `signal` is the trips over the scale of the noise.

    Margins matter when the average cell is far below the noise, and cells when it is not.
    """
    density = math.log10(signal / geography.size**2)
    ends = float(np.interp(density, [-1.1, -0.8, -0.5, 0.3, 1], [0.65, 0.45, 0.12, 0.01, 0.002]))
    lengths = float(np.interp(density, [-1.1, -0.5, 0.3, 1, 1.5], [0.1, 0.04, 0.02, 0.015, 0.002]))
    lengths = 0.002 if geography.centres is None else lengths
    return [ends, lengths, 1 - ends - lengths]
