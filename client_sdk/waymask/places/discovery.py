"""Finding places: fixes become stays, and the densest stays become places.

A stay is a fix that is still in the same spot, within its accuracy, ten minutes later or at the next
fix. Stays are clustered by mean shift, heaviest first, each weighted by its length and accuracy.
Weakness: two places under about 100 m apart become one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask.places.labelling import STAY_HOLDS_S, locate
from waymask.places.nearness import MAX_FOUND_RADIUS_M
from waymask.places.place import NOWHERE, Place
from waymask.places.readings import COARSE_M, Readings, apart_m, centres_m, points_m

MIN_STAY_S = 15 * 60
MIN_RADIUS_M, MAX_RADIUS_M = 40.0, MAX_FOUND_RADIUS_M
_STILL_S = 10 * 60
_STILL_M = 50.0
_KERNEL_M = 60.0
_CELL_M = 20.0
_LONGEST_WEIGHT_S = 3600


@dataclass(frozen=True)
class Spot:
    lat: float
    lon: float
    radius_m: float


@dataclass(frozen=True)
class _Stays:
    """`points` has shape (stays, 3), the others (stays,)."""

    points: NDArray[np.float64]
    seconds: NDArray[np.float64]
    accuracy_m: NDArray[np.float64]


def find_places(fixes: Readings, known: Sequence[Place]) -> Iterator[Spot]:
    """The places in `fixes` that are not among `known`, longest stayed at first."""
    fixes = fixes.compress(fixes["accuracy_m"] <= COARSE_M)
    stays = _gathered(_stays(fixes, locate(fixes, known) == NOWHERE))
    weights = stays.seconds / np.maximum(stays.accuracy_m, 20) ** 2
    free = np.ones(len(weights), bool)
    taken, taken_radii_m = centres_m(known), [place.radius_m for place in known]
    for seed in np.argsort(-weights, kind="stable"):
        if not free[seed]:
            continue
        centre = _mode(stays.points, weights * free, stays.points[seed])
        distances = apart_m(stays.points, centre)
        radius_m = _radius_m(distances, weights * free)
        members = free & (distances <= radius_m + np.minimum(stays.accuracy_m, MAX_RADIUS_M))
        free &= ~members
        free[seed] = False
        clear = (apart_m(taken, centre) > np.add(taken_radii_m, radius_m)).all()
        if clear and stays.seconds[members].sum() >= MIN_STAY_S:
            taken, taken_radii_m = np.vstack([taken, centre]), [*taken_radii_m, radius_m]
            x, y, z = centre
            lat, lon = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).round(6).tolist()
            yield Spot(lat, lon, radius_m)


def _stays(fixes: Readings, unplaced: NDArray[np.bool_]) -> _Stays:
    times, accuracy_m = fixes["time"], fixes["accuracy_m"].astype(float)
    points = points_m(fixes["lat"], fixes["lon"])
    later = np.searchsorted(times, times + _STILL_S)
    first = np.flatnonzero(unplaced & np.append(unplaced, False)[later])
    last = later[first]
    still = times[last] - times[first] <= STAY_HOLDS_S
    for other in (last, (first + last) // 2):  # halfway too, as a round trip is no stay
        slack_m = np.minimum(np.hypot(accuracy_m[first], accuracy_m[other]), 2 * _STILL_M)
        still &= apart_m(points[first], points[other]) <= _STILL_M + slack_m
    first, last = first[still], last[still]
    # Each counts until the next still fix, so no time counts twice.
    until = np.minimum(np.append(first[1:], len(times)), last)
    share = accuracy_m[last] ** 2 / (accuracy_m[first] ** 2 + accuracy_m[last] ** 2)
    return _Stays(
        points[first] * share[:, None] + points[last] * (1 - share[:, None]),
        np.clip(times[until] - times[first], 1e-3, _LONGEST_WEIGHT_S),
        np.minimum(accuracy_m[first], accuracy_m[last]),
    )


def _gathered(stays: _Stays) -> _Stays:
    """One stay for each small cell, so that clustering costs the same for any rate of fixes."""
    cells = (stays.points // _CELL_M).astype(np.int64) @ (1 << np.array([40, 20, 0], np.int64))
    cell = np.unique(cells, return_inverse=True)[1]
    seconds = np.bincount(cell, stays.seconds).astype(float)
    columns = (*stays.points.T, stays.accuracy_m)
    means = np.column_stack([np.bincount(cell, stays.seconds * column) / seconds for column in columns])
    return _Stays(means[:, :3], seconds, means[:, 3])


def _mode(points: np.ndarray, weights: np.ndarray, centre: np.ndarray) -> np.ndarray:
    for _ in range(4):
        near = weights * (apart_m(points, centre) <= _KERNEL_M)
        centre = near @ points / near.sum()
    return centre


def _radius_m(distances: np.ndarray, weights: np.ndarray) -> float:
    """Twice the root mean square distance of the stays nearby."""
    near = weights * (distances <= MAX_RADIUS_M)
    return float(round(min(max(2 * np.sqrt(near @ distances**2 / near.sum()), MIN_RADIUS_M), MAX_RADIUS_M)))
