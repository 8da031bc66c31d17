"""What error to expect, from generated or public data only: it costs no ε."""

from dataclasses import dataclass

import numpy as np

from waymask.errors import InputError
from waymask.study.terms import MAX_DAYS
from waymask.study.zones import METRES_PER_DEGREE
from waymask_server.models.flows import Flows
from waymask_server.models.geography import Geography
from waymask_server.publication.settings import PublicationSettings, check_budget

PEOPLE_PER_ZONE = 75
MAX_PARTICIPANTS = 1_000_000
MAX_ZONES = 1024
TRIPS_KEPT = 0.7
TRIPS_KEPT_HIDING_HOME = 0.03
"""The assumed share of a person's trips that masking leaves."""

_OUTINGS_A_DAY = np.array([0.6, 0.25, 0.15, 0.1])  # to work, and to three other places


def zones_for(participants: int, epsilon: float, epochs: int = 1) -> int:
    """How many zones a study can fill. `epsilon` is the whole study's."""
    return max(2, round(participants * min(epsilon / epochs, 2) / PEOPLE_PER_ZONE))


@dataclass(frozen=True)
class Plan:
    """One epoch of a study."""

    participants: int
    epsilon: float
    days: int = 56
    hiding_home: float = 0.1
    cap: int = 8

    def __post_init__(self) -> None:
        check_budget(self.epsilon, 0)
        PublicationSettings(cap=self.cap)
        if not 1 <= self.participants <= MAX_PARTICIPANTS:
            raise InputError(
                f"forecasts take 1 to {MAX_PARTICIPANTS:,} participants, not {self.participants:,}"
            )
        if not 1 <= self.days <= MAX_DAYS:
            raise InputError(f"an epoch lasts 1 to {MAX_DAYS} days, not {self.days}")
        if not 0 <= self.hiding_home <= 1:
            raise InputError(f"the share who hide their home is from 0 to 1, not {self.hiding_home}")


@dataclass(frozen=True)
class Forecast:
    """Errors are total variation: the share of trips that are in the wrong flow."""

    noise_error: float  # against the capped trips
    total_error: float  # against all the trips that participants made
    top_error: float  # the mean relative error of the ten largest flows' shares


@dataclass(frozen=True)
class Town:
    geography: Geography
    commutes: np.ndarray  # (zones, zones): how often people live in one and work in the other, on any scale

    @classmethod
    def generated(cls, zones: int, rng: np.random.Generator) -> "Town":
        """20 km across, with jobs near the middle, and an affinity between zones that no model foresees."""
        _check_zones(zones)
        km = rng.uniform(-10, 10, (zones, 2))
        geography = Geography(zones, km * 1000 / METRES_PER_DEGREE, loops=False)
        jobs = rng.lognormal(0, 0.7, zones) * np.exp(-np.hypot(*km.T) / 6)
        affinity = rng.lognormal(0, 0.4, (zones, zones)) * np.exp(-geography.distances_km / 6)
        return cls(geography, np.outer(rng.lognormal(0, 0.4, zones), jobs) * affinity)

    @classmethod
    def public(cls, geography: Geography, flows: Flows) -> "Town":
        _check_zones(geography.size)
        return cls(Geography(geography.size, geography.centres, loops=False), flows.matrix(geography.size))

    def trips(self, people: int, days: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Person, origin, destination and trips, each (rows,): from home to four places, and back."""
        zones, places = self.geography.size, len(_OUTINGS_A_DAY)
        before = np.r_[0, np.cumsum(self.commutes)]
        home = rng.choice(zones, people, p=self.commutes.sum(1) / self.commutes.sum()).repeat(places)
        cell = (
            np.searchsorted(before, rng.uniform(before[home * zones], before[(home + 1) * zones]), "right")
            - 1
        )
        away = np.clip(cell - home * zones, 0, zones - 1)
        outings = rng.poisson(np.outer(rng.gamma(6, days / 6, people), _OUTINGS_A_DAY)).ravel() * (
            home != away
        )
        person = np.arange(people).repeat(places)
        return np.tile(person, 2), np.r_[home, away], np.r_[away, home], np.tile(outings, 2)


def forecast(plan: Plan, town: Town, rng: np.random.Generator) -> Forecast:
    """Publish one imagined epoch with the `gravity` model, and compare it with the imagined truth."""
    from waymask_server.models.release import Recipe, grain_of, release
    from waymask_server.models.scale import SHARE
    from waymask_server.models.tally import tally_people
    from waymask_server.models.weighing import weighed

    zones = town.geography.size
    person, origin, destination, made = town.trips(plan.participants, plan.days, rng)
    hides = rng.random(plan.participants) < plan.hiding_home
    kept = rng.binomial(made, np.where(hides, TRIPS_KEPT_HIDING_HOME, TRIPS_KEPT)[person])
    tally = tally_people(person, origin, destination, 0 * person, kept, plan.cap, grain_of("gravity"))
    drawn = release(tally, None, town.geography, Recipe("gravity", plan.epsilon * (1 - SHARE)))
    tables = (
        drawn.synthetic.flows,
        Flows(tally.origin, tally.destination, weighed(tally, drawn.level).parts),
        Flows(origin, destination, made),
    )
    published, capped, true = (table.matrix(zones).ravel() / max(table.count.sum(), 1) for table in tables)
    top = np.argsort(-true)[: min(10, np.count_nonzero(true))]
    return Forecast(
        noise_error=1 - float(np.minimum(published, capped).sum()),
        total_error=1 - float(np.minimum(published, true).sum()),
        top_error=float(np.abs(published[top] / true[top] - 1).mean()) if len(top) else 1.0,
    )


def _check_zones(zones: int) -> None:
    if not 2 <= zones <= MAX_ZONES:
        raise InputError(f"forecasts take 2 to {MAX_ZONES:,} zones, not {zones:,}")
