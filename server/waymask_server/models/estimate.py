"""A noisy survey of one table, turned into whole trips with intervals."""

from dataclasses import dataclass

import numpy as np

from waymask_server import noise
from waymask_server.models.fitting import Margin, Survey, expected_flows
from waymask_server.models.flows import Flows
from waymask_server.models.geography import Geography
from waymask_server.models.posterior import Posterior, first_guess, update
from waymask_server.models.rounding import AREA_SLACK, ZONE_SLACK, likeliest_trips

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """The sum of independent `layers`. `count` and the properties have the cells' shape."""

    count: np.ndarray
    layers: tuple[Posterior, ...]
    trips: float

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.count + other.count, self.layers + other.layers, self.trips + other.trips)

    @property
    def mean(self) -> np.ndarray:
        return np.sum([layer.mean for layer in self.layers], axis=0)

    @property
    def absolute_error(self) -> float:
        """The trips that are expected to be missing from a cell or too many in it, over all cells."""
        return float(np.linalg.norm([layer.deviation for layer in self.layers], axis=0).sum())

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The layers' distances from mean to bound add up in squares, as their variances do."""
        tail = (1 - CONFIDENCE) / 2
        below, above = (
            np.linalg.norm([layer.quantile(level) - layer.mean for layer in self.layers], axis=0)
            for level in (tail, 1 - tail)
        )
        return np.maximum(np.rint(self.mean - below), 0), np.rint(self.mean + above)

    def draw(self) -> np.ndarray:
        rng = noise.generator()
        drawn = [layer.quantile(rng.random(self.count.shape)) for layer in self.layers]
        return np.sum(drawn, axis=0).astype(np.int64)


def estimate_table(survey: Survey, geography: Geography, cap: int, prior: np.ndarray | None) -> Estimate:
    """`prior` holds smooth public rates, (zones, zones)."""
    expected, spread = expected_flows(survey, geography, first_guess(cap), prior)
    posterior = update(expected, survey.cells, spread)
    origin, destination = np.meshgrid(np.arange(geography.size), np.arange(geography.size), indexing="ij")
    district = geography.groups(halvings=min(4, int(np.log2(geography.size) / 2 + 0.5)))
    districts = district[origin] * (district.max() + 1) + district[destination]
    # The model's lengths are as measured; the posterior's are biased wherever its spread is off.
    count = likeliest_trips(
        posterior,
        Margin.within(expected, geography.bands),
        [(districts, AREA_SLACK), (origin, ZONE_SLACK), (destination, ZONE_SLACK)],
    )
    return Estimate(count * geography.possible, (posterior,), float(survey.sums.total.values[0]))


def flows_of(count: np.ndarray, *interval: np.ndarray) -> Flows:
    """From tables of shape (zones, zones)."""
    cells = np.nonzero(count)
    return Flows(cells[0], cells[1], count[cells], *(bound[cells] for bound in interval)).tidy()
