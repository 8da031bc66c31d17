"""Generated studies, trips and tables for the tests of publishing."""

from datetime import date

import numpy as np

from waymask.study import Calendar, Study, Zone
from waymask_server.models.geography import Geography
from waymask_server.models.tally import Tally
from waymask_server.trips import GAP, EventBlock

MONDAY = date(2027, 1, 4)


def grid_study(zones=12, days=7, epoch_days=None, names=None, labels=False, name="Test town"):
    """Square zones of about 2 km, four or more to a row."""
    across, made = max(4, round(zones**0.5)), []
    for index, id in enumerate(names or [f"Z{number + 1}" for number in range(zones)]):
        lat, lon = 41 + 0.02 * (index // across), -71 + 0.026 * (index % across)
        ring = tuple((lon + 0.013 * x, lat + 0.01 * y) for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)])
        made.append(Zone(id) if labels else Zone(id, lat, lon, (ring,)))
    return Study(name, Calendar(), MONDAY, days, epoch_days or days, 1.0, tuple(made))


def commuters(study, people, seed=0, masked=0.2):
    """At work from 08:00 to 17:00 on weekdays, with an errand after it on some days."""
    rng, zones, days = np.random.default_rng(seed), len(study.zones), study.days
    pull = rng.lognormal(0, 0.8, zones)
    home, work = rng.integers(zones, size=people), rng.choice(zones, people, p=pull / pull.sum())
    day = np.tile(np.arange(days), people)
    slots = home.repeat(days)[:, None].repeat(24, axis=1)
    slots[day % 7 < 5, 4:13] = work.repeat(days)[day % 7 < 5, None]
    errand = rng.random(len(day)) < 0.3
    slots[errand, 13:15] = rng.choice(zones, (errand.sum(), 1), p=pull / pull.sum())
    slots[rng.random(slots.shape) < masked] = GAP
    return EventBlock(np.arange(people).repeat(days), day + MONDAY.toordinal(), slots.astype(np.uint32))


def region(zones, seed=0, misfit=0.4):
    """A geography, and each flow's share of the trips: gravity, times an affinity that it cannot foresee."""
    rng = np.random.default_rng(seed)
    geography = Geography(zones, rng.uniform([41, -71], [41.4, -70.5], (zones, 2)), loops=True)
    rates = np.outer(rng.lognormal(0, 0.4, zones), rng.lognormal(0, 1, zones))
    rates *= rng.lognormal(0, misfit, rates.shape) / (geography.distances_km + 2) ** 1.5
    return geography, rates / rates.sum()


def sample(shares, trips, seed=0):
    return np.random.default_rng(seed).poisson(shares * trips)


def tally_of(table):
    """One person a trip."""
    origin, destination = np.nonzero(table)
    return Tally(
        origin, destination, 0 * origin, 0 * origin, table[origin, destination], 0 * origin, cap=1, grain=1
    )


def total_variation(one, other):
    return np.abs(one / one.sum() - other / other.sum()).sum() / 2


def seed_noise(monkeypatch, seed=0):
    """The same distributions from a seeded generator, so that tests of accuracy are quick and repeat."""
    rng = np.random.default_rng(seed)

    def laplace(counts, sensitivity, epsilon, progress=None):
        chance, shape = -np.expm1(-epsilon / sensitivity), np.shape(counts)
        return np.asarray(counts) + rng.geometric(chance, shape) - rng.geometric(chance, shape)

    monkeypatch.setattr("waymask_server.noise.laplace", laplace)
    monkeypatch.setattr("waymask_server.noise.generator", lambda: rng)
    monkeypatch.setattr("waymask_server.noise.uniform_below", lambda bounds: rng.integers(bounds))
