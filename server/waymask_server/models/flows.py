"""What the models make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Flows:
    """Trips between zones, which are given by position. Arrays of shape (flows,); a pair not listed has none.

    `low` and `high` bound a 95% interval, where the model gives one.
    """

    origin: NDArray[np.int64]
    destination: NDArray[np.int64]
    count: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.count)

    def matrix(self, zones: int) -> np.ndarray:
        """Origins by destinations."""
        table = np.zeros((zones, zones), self.count.dtype)
        np.add.at(table, (self.origin, self.destination), self.count)
        return table

    def tidy(self) -> "Flows":
        """One row for each pair that has trips, by origin and then destination."""
        pairs, row = np.unique(self.origin << 32 | self.destination, return_inverse=True)
        kept = np.bincount(row, self.count) > 0

        def summed(values: np.ndarray) -> np.ndarray:
            return np.bincount(row, values)[kept].astype(values.dtype)

        count = summed(self.count)
        origin, destination = np.divmod(pairs[kept], 1 << 32)
        if self.low is None or self.high is None:
            return Flows(origin, destination, count)
        low, high = np.minimum(summed(self.low), count), np.maximum(summed(self.high), count)
        return Flows(origin, destination, count, low.astype(np.int64), high.astype(np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Flows"]) -> "Flows":
        """The parts, which all have intervals or all have none, added up."""
        columns = zip(*((p.origin, p.destination, p.count, p.low, p.high) for p in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns if column[0] is not None)).tidy()


@dataclass(frozen=True)
class Synthetic:
    """A model's private output."""

    flows: Flows
    periods: Sequence[Flows]  # they add up to `flows`; empty if the trips were not split by time
    draws: Sequence[Flows]
    trips: float  # an unbiased figure for the capped trips, so it may be negative
    expected_error: float | None = None  # gravity: total variation from the capped trips, as it sees it
    prior_share: float | None = None  # onthemap: the share of draws that come from the prior, not the data
