"""Figures with noise of a known scale, and the arithmetic on them."""

from dataclasses import dataclass

import numpy as np

from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.models.tally import Tally


@dataclass(frozen=True)
class Noisy:
    """Figures with independent Laplace noise: of one scale, or each of its own."""

    values: np.ndarray
    scale: float | np.ndarray

    @property
    def variance(self) -> np.ndarray:
        """Of each figure."""
        return np.broadcast_to(2 * self.scale**2, self.values.shape)

    def __add__(self, other: "Noisy") -> "Noisy":
        return Noisy(self.values + other.values, np.hypot(self.scale, other.scale))

    def above_zero(self) -> np.ndarray:
        """The posterior mean, if all that is known is that no figure is negative."""
        seen = np.maximum(self.values, 0)
        doubt = np.exp(-seen / self.scale)
        return (2 * seen + self.scale * doubt) / (2 - doubt)

    def sums(self, bins: np.ndarray) -> "Noisy":
        """In each bin, given each figure's."""
        values, variance = (np.bincount(bins.ravel(), each.ravel()) for each in (self.values, self.variance))
        return Noisy(values, np.sqrt(variance / 2))

    def total(self) -> "Noisy":
        return self.sums(np.zeros(self.values.shape, np.intp))


def pooled(*figures: Noisy) -> Noisy:
    """The best linear estimate from independent figures for the same thing."""
    weights = [1 / (figure.scale**2 + 1e-30) for figure in figures]
    values = sum(figure.values * weight for figure, weight in zip(figures, weights, strict=True))
    return Noisy(np.asarray(values / sum(weights)), sum(weights) ** -0.5)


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
