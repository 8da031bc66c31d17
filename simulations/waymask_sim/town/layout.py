"""Where things are. Positions are complex numbers: kilometres east, plus i times kilometres north."""

import functools
import math
from dataclasses import dataclass, replace
from datetime import date
from string import ascii_uppercase

import numpy as np

from waymask import Calendar, Study, Zone
from waymask.study.zones import METRES_PER_DEGREE

LAT, LON = 47.0117, 4.0183  # the town is invented; any spot would do
SENSITIVE = ("Clinic", "Therapist", "Union office", "Place of worship", "Law centre")

_HALF_WIDTH_KM, _HALF_HEIGHT_KM = 2.9, 2.3
_APART_KM = 0.25
# Each district's centre and spread in km, then its share of homes, of jobs, and of shops and leisure.
_DISTRICTS = (
    (0.0 + 0.0j, 0.6, 0.10, 0.45, 0.45),  # the centre
    (2.5 - 1.5j, 0.5, 0.02, 0.27, 0.10),  # the industrial park
    (-2.2 + 1.6j, 0.5, 0.08, 0.14, 0.10),  # the campus
    (-2.4 - 1.2j, 0.8, 0.28, 0.04, 0.12),
    (2.0 + 1.6j, 0.8, 0.27, 0.05, 0.12),
    (0.0 - 2.2j, 0.7, 0.14, 0.03, 0.06),
    (-0.1 + 2.3j, 0.7, 0.11, 0.02, 0.05),
)
_HOMES, _JOBS, _LEISURE = np.array([district[2:] for district in _DISTRICTS]).T
_VENUES = (
    *((name, 1, _LEISURE) for name in SENSITIVE),
    ("College", 2, np.eye(len(_DISTRICTS))[2]),
    ("Work", 40, _JOBS),
    ("Shop", 12, _LEISURE),
    ("Café", 12, _LEISURE),
    ("Gym", 5, _LEISURE),
    ("Park", 5, _HOMES),
)


def degrees(km: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes."""
    offset = km * 1000 / METRES_PER_DEGREE
    return LAT + offset.imag, LON + offset.real / math.cos(math.radians(LAT))


@dataclass(frozen=True)
class Site:
    name: str
    km: complex

    @property
    def lat(self) -> float:
        return float(degrees(np.array(self.km))[0])

    @property
    def lon(self) -> float:
        return float(degrees(np.array(self.km))[1])


@dataclass(frozen=True)
class Town:
    seed: int = 0
    calendar: Calendar = Calendar("Europe/Paris")  # noqa: RUF009

    def study(self, start: date, days: int = 7, epsilon: float = 1.0) -> Study:
        return Study("A generated town", self.calendar, start, days, days, epsilon, _zones())

    @property
    def venues(self) -> tuple[Site, ...]:
        return _venues(self.seed)

    def dwelling(self, name: str, rng: np.random.Generator) -> Site:
        return Site(name, _free_spot(_HOMES, self.venues, rng))


@functools.cache
def _zones() -> tuple[Zone, ...]:
    from waymask_server.zoning import hexagons

    corner = complex(_HALF_WIDTH_KM, _HALF_HEIGHT_KM)
    (south, north), (west, east) = degrees(np.array([-corner, corner]))
    cells = hexagons((west, south, east, north), resolution=7)
    return tuple(replace(cell, id=letter) for cell, letter in zip(cells, ascii_uppercase, strict=False))


@functools.lru_cache(maxsize=4)
def _venues(seed: int) -> tuple[Site, ...]:
    rng = np.random.default_rng(seed)
    venues: tuple[Site, ...] = ()
    for name, count, shares in _VENUES:
        for _ in range(count):
            venues += (Site(name, _free_spot(shares, venues, rng)),)
    return venues


def _free_spot(shares: np.ndarray, taken: tuple[Site, ...], rng: np.random.Generator) -> complex:
    others = np.array([site.km for site in taken])
    while True:
        centre, spread_km, *_ = _DISTRICTS[rng.choice(len(shares), p=shares)]
        spot = centre + complex(*rng.normal(0, spread_km, 2))
        inside = abs(spot.real) < _HALF_WIDTH_KM and abs(spot.imag) < _HALF_HEIGHT_KM
        if inside and (abs(others - spot) > _APART_KM).all():
            return spot
