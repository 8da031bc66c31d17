"""What gives capped flows a scale: how many people they come from, and how much those travel."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask_server import noise
from waymask_server.models.fitting import denoised
from waymask_server.models.flows import Flows
from waymask_server.models.noisy import Noisy

SHARE = 0.06
HOMES_SHARE = 0.06
"""Of a publication's ε; the second only if it is expanded to a population."""


@dataclass(frozen=True)
class People:
    """Exact figures, one entry a person. Nothing here may be published."""

    days: NDArray[np.int64]  # with anything observed
    trips: NDArray[np.int64]
    home: NDArray[np.int64]  # a zone
    most_days: int  # public limits, to which each person is clipped
    most_trips: int


@dataclass(frozen=True)
class Scale:
    """Noisy figures. The rate and its 95% interval are None where the noise swamps the person-days."""

    contributors: int
    contributors_margin: int  # 95%, either way
    person_days: int
    trips_per_person_day: float | None = None
    trips_per_person_day_low: float | None = None
    trips_per_person_day_high: float | None = None


def measure_scale(people: People, epsilon: float) -> Scale:
    for_people, for_days, for_trips = noise.split(epsilon, [1, 2, 3])
    contributors = _clipped_sum(np.ones_like(people.days), 1, for_people)
    days = _clipped_sum(people.days, people.most_days, for_days)
    trips = _clipped_sum(people.trips, people.most_trips, for_trips)
    days_scale, trips_scale = people.most_days / for_days, people.most_trips / for_trips
    counts = max(contributors, 0), noise.laplace_margin(1, for_people), max(days, 0)
    if days < 6 * days_scale or trips < 3 * trips_scale:
        return Scale(*counts)
    rate = trips / days
    margin = 3 * float(np.hypot(trips_scale, rate * days_scale)) / days
    return Scale(*counts, rate, max(rate - margin, 0), rate + margin)


def _clipped_sum(values: NDArray[np.int64], most: int, epsilon: float) -> int:
    return int(noise.laplace([np.minimum(values, most).sum()], most, epsilon)[0])


def measure_residents(people: People, population: np.ndarray, epsilon: float) -> np.ndarray:
    """Contributors by home zone, pulled towards the public `population` as far as they agree with it."""
    seen = Noisy(noise.laplace(np.bincount(people.home, minlength=len(population)), 1, epsilon), 1 / epsilon)
    return denoised(seen, population + 0.01 * population.mean(), float(seen.total().above_zero()[0])).sums


def expand_by_residents(
    flows: Flows, residents: np.ndarray, population: np.ndarray, rate: float
) -> np.ndarray:
    """Each flow's trips, if the whole population made `rate` trips each, in the way its neighbours do.

    A trip's maker is taken to live at one of its ends: likelier where residents are many for the traffic.
    """
    zones = len(population)
    ends = np.array([flows.origin, flows.destination])
    traffic = np.bincount(ends.ravel(), np.tile(flows.count, 2), zones)[ends]
    trips = flows.count * (population[ends] / traffic).sum(0) / (residents[ends] / traffic).sum(0)
    return trips * rate * population.sum() / max(trips.sum(), 1e-12)


def expand_by_origin(flows: Flows, population: np.ndarray) -> np.ndarray:
    """Each flow's trips, if every resident of its origin made one."""
    return flows.count * population[flows.origin] / np.bincount(flows.origin, flows.count)[flows.origin]
