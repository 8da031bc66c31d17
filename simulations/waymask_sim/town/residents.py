"""A resident's routine, and the fixes that their phone takes of it. Hours count from midnight.

Routines are not Markov chains: stays have lengths, and habits have weekdays.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from waymask import Fixes, Setting
from waymask.study.calendar import DAY_START_HOUR
from waymask_sim.town.layout import SENSITIVE, Site, Town, degrees

HIDING_A_PLACE = 0.25
HIDING_HOME_AREA = 0.03
"""The shares of residents who hide their visits to a place, and who never show their home's area."""

_FIX_EVERY_S = 900
_SPEED_KMH = 18
# Each occupation's share, venue, usual start and length in hours, and chance of going on a weekday and not.
_OCCUPATIONS = (
    (0.55, "Work", 8.5, 8.3, 0.88, 0.02),
    (0.06, "Work", 6.2, 8.0, 0.80, 0.40),
    (0.06, "Work", 13.8, 8.0, 0.80, 0.40),
    (0.13, "College", 9.5, 6.0, 0.85, 0.08),
    (0.20, "Work", 10.0, 4.0, 0.15, 0.0),  # mostly at home
)
# Each errand's chance on a free day, its usual hour and its usual length in hours.
_ERRANDS = {
    "Shop": (0.5, 11.0, 0.9),
    "Café": (0.3, 15.0, 1.4),
    "Gym": (0.2, 17.5, 1.4),
    "Park": (0.25, 14.0, 1.6),
    "Friend": (0.25, 19.0, 2.8),
}
_Stay = tuple[float, float, Site]  # the hour that it is meant to start, and its length


@dataclass(frozen=True)
class Resident:
    """`sensitive` is a place that they go to now and then; `choices` are their settings other than share."""

    town: Town
    number: int
    home: Site
    work: Site
    errands: tuple[Site, ...]
    sensitive: Site
    choices: tuple[tuple[Site, Setting], ...]
    _hours: tuple[float, ...]  # as an occupation's, from its start on
    _liking: tuple[float, ...]  # a factor on the chance of each errand
    _visits: tuple[float, float]  # to the sensitive place: the chance a day, and the usual hour

    @property
    def places(self) -> tuple[Site, ...]:
        return self.home, self.work, *self.errands, self.sensitive

    def fixes(self, first_day: date, days: int) -> Fixes:
        """A fix about every 15 minutes, with noise, some coarse ones, and hours without any."""
        parts = [self._fixes_on(first_day + timedelta(offset)) for offset in range(days)]
        time, km, accuracy_m = map(np.concatenate, zip(*parts, strict=True))
        return Fixes(time, *degrees(km), accuracy_m)

    def _fixes_on(self, day: date) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng = np.random.default_rng([self.town.seed, self.number, day.toordinal()])
        hours, km = self._route(self._stays(day, rng))
        start, end = self.town.calendar.edges(day)[[0, -1]]
        time = np.arange(start, end, _FIX_EVERY_S)
        time += rng.integers(0, _FIX_EVERY_S // 2, len(time))
        hour = DAY_START_HOUR + (time - start) / 3600
        accuracy_m = np.round(rng.lognormal(2.7, 0.5, len(time)) + 400 * (rng.random(len(time)) < 0.01))
        noise_km = rng.normal(0, 1, (len(time), 2)) @ [1, 1j] * accuracy_m / 1500
        on = (abs(hour - rng.uniform(4, 28)) > rng.exponential(0.8)) & (rng.random(len(time)) > 0.05)
        return time[on], (np.interp(hour, hours, km) + noise_km)[on], accuracy_m[on]

    def _stays(self, day: date, rng: np.random.Generator) -> list[_Stay]:
        start, length, *chances = self._hours
        works = rng.random() < chances[day.weekday() >= 5]
        stays = [(rng.normal(start, 0.3), rng.normal(length, 0.5), self.work)] if works else []
        for site, liking in zip(self.errands, self._liking, strict=True):
            chance, hour, usual = _ERRANDS[site.name]
            if rng.random() < chance * liking * (0.45 if works else 1):
                stays.append((max(rng.normal(hour, 1.5), 9.5), usual * rng.uniform(0.7, 1.4), site))
        chance, hour = self._visits
        if day.weekday() < 6 and rng.random() < chance:
            stays.append((rng.normal(hour, 0.8), rng.uniform(0.8, 1.6), self.sensitive))
        return sorted(stays, key=lambda stay: stay[0])

    def _route(self, stays: list[_Stay]) -> tuple[np.ndarray, np.ndarray]:
        """The hours and positions between which the resident stands still or moves in a line."""
        route = [(float(DAY_START_HOUR), self.home.km)]

        def go(site: Site, arrival: float) -> None:
            hour, here = route[-1]
            travel = 0.1 + abs(site.km - here) / _SPEED_KMH
            leaving = max(hour, arrival - travel)
            route.extend([(leaving, here), (leaving + travel, site.km)])

        for start, length, site in stays:
            if route[-1][0] > 22:
                break
            if start - route[-1][0] > 1.5:
                go(self.home, 0)
            go(site, start)
            route.append((route[-1][0] + length, site.km))
        go(self.home, 0)
        hours, km = zip(*route, strict=True)
        return np.array(hours), np.array(km)


def resident(town: Town, number: int) -> Resident:
    rng = np.random.default_rng([town.seed, number, 0])
    home = town.dwelling("Home", rng)

    def nearby(name: str, reach_km: float) -> Site:
        sites = [site for site in town.venues if site.name == name]
        pull = np.exp([-abs(site.km - home.km) / reach_km for site in sites])
        return sites[rng.choice(len(sites), p=pull / pull.sum())]

    _, venue, start, *hours = _OCCUPATIONS[rng.choice(len(_OCCUPATIONS), p=[row[0] for row in _OCCUPATIONS])]
    errands = [town.dwelling(name, rng) if name == "Friend" else nearby(name, 1.2) for name in _ERRANDS]
    sensitive, wish = nearby(SENSITIVE[rng.integers(len(SENSITIVE))], 5), rng.random()
    hides = wish < HIDING_A_PLACE
    choices = [(sensitive, Setting.HIDE)] * hides + [(home, Setting.NEVER_SHOW_AREA)] * (
        wish > 1 - HIDING_HOME_AREA
    )
    return Resident(
        town,
        number,
        home,
        nearby(venue, 6),
        tuple(errands),
        sensitive,
        tuple(choices),
        (start + rng.normal(0, 0.5), *hours),
        tuple(rng.uniform(0.2, 1.6, len(errands))),
        (rng.uniform(0.1, 0.3) if hides else 0.02, 10.5 if start > 12 else rng.uniform(15, 18.5)),
    )
