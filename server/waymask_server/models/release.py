"""One budget, spent once: the model's flows, and the figures that give them a scale."""

from dataclasses import dataclass

import numpy as np

from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.models import scale
from waymask_server.models.flows import Flows, Synthetic
from waymask_server.models.geography import Geography
from waymask_server.models.gravity import gravity
from waymask_server.models.onthemap import onthemap
from waymask_server.models.tally import Tally
from waymask_server.models.weighing import choose_level, trip_weight, weighed

LEAST_SIGNAL = 100
"""Below this many people at the cap for each unit of 1 / ε, no flow stands out from the noise."""

MOST_ERROR = 0.4


@dataclass(frozen=True)
class Recipe:
    """The public choices. `prior` and `population`, shape (zones,), are public data."""

    model: str
    epsilon: float
    delta: float = 0.0
    periods: int = 1
    draws: int = 0
    prior: Flows | None = None
    population: np.ndarray | None = None


@dataclass(frozen=True)
class Release:
    """All of it is private at the recipe's ε and this `delta`."""

    synthetic: Synthetic
    delta: float
    level: int  # at which people reach the cap: see `weighing`
    mostly_noise: bool
    scale: scale.Scale | None
    expanded: np.ndarray | None  # (flows,)

    @property
    def trip_weight(self) -> float:
        return trip_weight(self.level)


def grain_of(model: str) -> int:
    """The parts in a trip. Fine parts spare `gravity` the cap's sampling error; an urn needs whole trips."""
    return 16 if model == "gravity" else 1


def release(
    tally: Tally,
    people: scale.People | None,
    geography: Geography,
    recipe: Recipe,
    progress: Progress = silent,
) -> Release:
    """Without `people`, all of ε goes to the flows."""
    shares = [0.0, 0.0]
    if people is not None:
        shares = [scale.SHARE, 0.0 if recipe.population is None else scale.HOMES_SHARE]
    for_flows, for_scale, for_homes = noise.split(recipe.epsilon, [1 - sum(shares), *shares])
    delta = recipe.delta if recipe.model == "onthemap" else 0.0
    level = 0
    if tally.grain > 1:  # people, for gravity
        level, for_flows = choose_level(tally, geography.size, for_flows)
        tally = weighed(tally, level)
    if recipe.model == "onthemap":
        made = onthemap(tally, geography, for_flows, delta, recipe.periods, recipe.prior, progress)
    else:
        made = gravity(tally, geography, for_flows, recipe.periods, recipe.prior, recipe.draws, progress)

    figures = None if people is None else scale.measure_scale(people, for_scale)
    expanded = None
    if recipe.population is not None:
        if people is None:
            expanded = scale.expand_by_origin(made.flows, recipe.population)
        elif figures and figures.trips_per_person_day:
            residents = scale.measure_residents(people, recipe.population, for_homes)
            rate = figures.trips_per_person_day
            expanded = scale.expand_by_residents(made.flows, residents, recipe.population, rate)
    mostly_noise = (
        made.trips * recipe.epsilon / tally.cap < LEAST_SIGNAL
        or (made.expected_error or 0) > MOST_ERROR
        or (made.prior_share or 0) > 0.5
    )
    return Release(made, delta, level, bool(mostly_noise), figures, expanded)
