"""Fixes and labels in the one form in which they are stored and labelled: an array sorted by time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waymask.errors import InputError
from waymask.places.place import Place
from waymask.study.zones import EARTH_RADIUS_M, METRES_PER_DEGREE

READING = np.dtype([("time", "<f8"), ("lat", "<f8"), ("lon", "<f8"), ("accuracy_m", "<f4"), ("label", "<i4")])
"""`label` is a place id, or `IS_FIX`."""
Readings = NDArray[np.void]

IS_FIX = -1
ASSUMED_ACCURACY_M = 30.0
COARSE_M = 250.0
"""A fix less accurate than this cannot tell one place from the next."""
MAX_READINGS_A_DAY = 20_000
_CELL_DEGREES = 20 / METRES_PER_DEGREE
_LAST_TIME = 32_503_680_000  # the year 3000


def fix_readings(time: ArrayLike, lat: ArrayLike, lon: ArrayLike, accuracy_m: ArrayLike) -> Readings:
    readings = _timed(time)
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 180)).all():
        raise InputError("a fix needs a latitude from -90 to 90 and a longitude from -180 to 180")
    accuracy_m = np.asarray(accuracy_m, float)
    readings["lat"], readings["lon"], readings["label"] = lat, lon, IS_FIX
    # Phones report an unknown accuracy as 0 or below.
    readings["accuracy_m"] = np.where(accuracy_m > 0, np.minimum(accuracy_m, 1e7), ASSUMED_ACCURACY_M)
    return readings


def label_readings(time: ArrayLike, place_ids: ArrayLike) -> Readings:
    readings = _timed(time)
    readings["label"] = place_ids
    return readings


def are_labels(readings: Readings) -> bool:
    return len(readings) > 0 and bool(readings["label"][0] != IS_FIX)


def thinned(readings: Readings) -> Readings:
    """Sorted, without those that repeat the one before: same minute, 20 m cell, accuracy and label."""
    readings = readings.take(np.lexsort((readings["label"], readings["lat"], readings["time"])))
    keys = np.stack(
        [
            readings["time"] // 60,
            readings["lat"] // _CELL_DEGREES,
            readings["lon"] // _CELL_DEGREES,
            np.log2(1 + readings["accuracy_m"]) // 1,
            readings["label"],
        ]
    )
    return readings.compress(np.diff(keys, prepend=np.nan).any(0))


def capped(day: Readings) -> Readings:
    """One day's readings; past the limit, the first of every ten seconds."""
    if len(day) <= MAX_READINGS_A_DAY:
        return day
    return day.compress(np.diff(day["time"] // 10, prepend=np.nan) != 0)


def points_m(lat: ArrayLike, lon: ArrayLike) -> NDArray[np.float64]:
    """Positions as (points, 3) metres from the Earth's centre, so that poles and 180° need no care."""
    lat, lon = np.radians(lat), np.radians(lon)
    across = np.cos(lat)
    return EARTH_RADIUS_M * np.column_stack([across * np.cos(lon), across * np.sin(lon), np.sin(lat)])


def centres_m(places: Sequence[Place]) -> NDArray[np.float64]:
    return points_m(*np.array([(place.lat, place.lon) for place in places], float).reshape(-1, 2).T)


def apart_m(points: NDArray[np.float64], others: NDArray[np.float64]) -> NDArray[np.float64]:
    """Distances between points (..., 3) that broadcast."""
    difference = points - others
    return np.sqrt(np.einsum("...i,...i", difference, difference))


def _timed(time: ArrayLike) -> Readings:
    time = np.asarray(time, float)
    if not ((time >= 0) & (time < _LAST_TIME)).all():
        raise InputError("a time must be in seconds since 1970, not in milliseconds")
    readings = np.zeros(len(time), READING)
    readings["time"] = time
    return readings
