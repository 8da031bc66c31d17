"""Zones for recorded people who came without any. They depend on the traces, so they are not public."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from waymask import Fixes, InputError, Labels, Zone
from waymask.study.zones import METRES_PER_DEGREE, distance_m
from waymask_server.forecast import zones_for
from waymask_server.zoning import hexagons, label_zones

_LEAST_ZONES, _MOST_ZONES = 9, 256
_LEAST_SIDE_KM = 1.5
"""Of a square as large as a zone. Home is sent only in a zone of 2 km² or more."""
_REACHES_KM = (40, 80, 160, 320, 640, 1280)
_SAMPLES = 400
_TIME_COVERED = 0.85


def zones_around(records: Sequence[Fixes | Labels], epsilon: float) -> tuple[Zone, ...]:
    if fixes := [record for record in records if isinstance(record, Fixes)]:
        return _areas(fixes, min(max(zones_for(len(records), epsilon), _LEAST_ZONES), _MOST_ZONES))
    counts = Counter(label for record in records if isinstance(record, Labels) for label in record.label)
    commonest: dict[str, str] = {}
    for label, _ in counts.most_common():
        commonest.setdefault(" ".join(label.casefold().split()), label)
    commonest.pop("", None)
    if len(commonest) < 2:
        raise InputError("these traces hold only one label, so nobody goes anywhere")
    return label_zones(list(commonest.values())[:_MOST_ZONES])


def _areas(records: Sequence[Fixes], zones: int) -> tuple[Zone, ...]:
    """Cover where most time is spent. Journeys far away fall outside, and are sent as gaps."""
    lat, lon = np.concatenate([_sample(fixes) for fixes in records], axis=1)
    probes = np.linspace(0, len(lat) - 1, _SAMPLES).astype(int)
    apart_km = distance_m(lat[probes, None], lon[probes, None], lat[probes], lon[probes]) / 1000
    reach_km = next((km for km in _REACHES_KM if (apart_km < km).mean(1).max() >= 0.6), _REACHES_KM[0])
    centre = probes[np.exp(-apart_km / reach_km).sum(1).argmax()]
    away_km = distance_m(lat, lon, lat[centre], lon[centre]) / 1000
    near = away_km <= np.quantile(away_km[away_km < reach_km], _TIME_COVERED)
    east_of_centre = (lon[near] - lon[centre] + 180) % 360 - 180
    low, high = np.quantile([east_of_centre + lon[centre], lat[near]], [0, 1], axis=1)
    degree_km = METRES_PER_DEGREE / 1000 * np.array([math.cos(math.radians(lat[centre])), 1])
    half = np.maximum(1.1 * (high - low), _LEAST_SIDE_KM * math.sqrt(zones) / degree_km) / 2
    (west, south), (east, north) = (low + high) / 2 - half, (low + high) / 2 + half
    return hexagons(((west + 180) % 360 - 180, south, (east + 180) % 360 - 180, north), zones)


def _sample(fixes: Fixes) -> np.ndarray:
    """Latitudes and longitudes, (2, samples), spread evenly over the hours with a fix."""
    hourly = np.unique(fixes.time // 3600, return_index=True)[1]
    rows = hourly[np.linspace(0, len(hourly) - 1, _SAMPLES).astype(int)]
    return np.array([fixes.lat[rows], fixes.lon[rows]])
