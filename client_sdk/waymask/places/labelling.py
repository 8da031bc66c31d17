"""One place a slot, and the hidden places that the slot touches.

The history that a chain is learned from and the slots that are decided go through this one rule:
- a slot's place is the one that holds most of it, if that is at least a third;
- a slot in which any fix may lie in a hidden place is a visit to it, whatever else it holds;
- so is a slot that gets its place from such a fix in another slot.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask.places.nearness import parts_of
from waymask.places.place import NOWHERE, Place, hidden_ids
from waymask.places.readings import COARSE_M, Readings, apart_m, are_labels, centres_m, points_m
from waymask.study.zones import EARTH_RADIUS_M

FIX_HOLDS_S = 45 * 60
"""A fix speaks for the time this near it."""
STAY_HOLDS_S = 12 * 3600
"""How long a label holds, and the longest silence between two fixes at one place that is a stay there."""
HIDDEN_REACH_M = 500.0
"""The most that a fix's accuracy adds to a hidden place's radius."""
_PLACE_REACH_M = 100.0
_PROBES = 12
_CHUNK = 4096


@dataclass(frozen=True)
class Labelled:
    """Both of shape (slots,). Bit k of `touched` is the k-th of `hidden_ids(places)`."""

    place: NDArray[np.int64]
    touched: NDArray[np.int64]


def label_slots(
    readings: Readings, places: Sequence[Place], starts: NDArray[np.float64], ends: NDArray[np.float64]
) -> Labelled:
    """`starts` and `ends`, shape (slots,), are rising times; `readings` should reach 12 h past them."""
    if not len(readings) or not len(starts):
        return Labelled(np.zeros(len(starts), np.int64), np.zeros(len(starts), np.int64))
    times = readings["time"]
    at = locate(readings, places)
    touches = _touches(readings, at, places)
    probes = starts[:, None] + (ends - starts)[:, None] * (np.arange(_PROBES) + 0.5) / _PROBES
    if are_labels(readings):
        source, carried = _last_label(times, probes), _last_label(times, starts)
    else:
        telling = _telling(readings)
        source = np.append(telling, -1)[_speaking_fix(times[telling], at[telling], probes)]
        carried = source[:, _PROBES // 2]
    probed, touches_or_none = np.append(at, NOWHERE)[source], np.append(touches, 0)
    place = _commonest(probed)
    names_it = (probed == place[:, None]) & (probed != NOWHERE)
    touched = touches_or_none[carried] | np.bitwise_or.reduce(touches_or_none[source] * names_it, axis=1)
    slot = np.searchsorted(starts, times, side="right") - 1
    inside = (touches != 0) & (slot >= 0) & (times < ends[slot])
    np.bitwise_or.at(touched, slot[inside], touches[inside])
    lasts = ends > starts
    return Labelled(place * lasts, touched * lasts)


def locate(readings: Readings, places: Sequence[Place]) -> NDArray[np.int64]:
    """The id of the nearest place that each reading lies in, or NOWHERE: shape (readings,)."""
    ids = np.array([place.id for place in places], np.int64)
    if are_labels(readings):
        return np.where(np.isin(readings["label"], ids), readings["label"], NOWHERE).astype(np.int64)
    found = np.full(len(readings), NOWHERE, np.int64)
    if not places:
        return found
    centres, radii_m = centres_m(places), np.array([place.radius_m for place in places])
    for start in range(0, len(readings), _CHUNK):
        part = readings[start : start + _CHUNK]
        distances = _distances_m(part, centres)
        distances[distances > radii_m + np.minimum(part["accuracy_m"], _PLACE_REACH_M)[:, None]] = np.inf
        inside = np.isfinite(distances.min(1)) & (part["accuracy_m"] <= COARSE_M)
        found[start : start + _CHUNK] = ids[distances.argmin(1)] * inside
    return found


def _distances_m(fixes: Readings, centres: NDArray[np.float64]) -> NDArray[np.float64]:
    """Shape (fixes, centres), to within a few decimetres."""
    products = points_m(fixes["lat"], fixes["lon"]) @ centres.T
    return np.sqrt(np.maximum(2 * (EARTH_RADIUS_M**2 - products), 0))


def _touches(readings: Readings, at: NDArray[np.int64], places: Sequence[Place]) -> NDArray[np.int64]:
    """For each reading, located `at` a place, the bits of the hidden places that it may lie in."""
    by_id = {place.id: place for place in places}
    hidden = [by_id[id] for id in hidden_ids(places)]
    if are_labels(readings) or not hidden:
        inside = readings["label"][:, None] == [place.id for place in hidden]
    else:
        reach_m = np.minimum(readings["accuracy_m"], HIDDEN_REACH_M)[:, None]
        inside = _distances_m(readings, centres_m(hidden)) <= reach_m + [place.radius_m for place in hidden]
        for column, place in enumerate(hidden):
            inside[:, column] |= np.isin(at, [part.id for part in parts_of(place, places)])
    return inside @ (1 << np.arange(len(hidden), dtype=np.int64))


def _telling(fixes: Readings) -> NDArray[np.intp]:
    """The indices of all but the coarse fixes that agree with the last good one."""
    good = fixes["accuracy_m"] <= COARSE_M
    last_good = np.maximum.accumulate(np.where(good, np.arange(len(fixes)), -1))
    coarse = np.flatnonzero(~good & (last_good >= 0))
    here, before = (points_m(fixes["lat"][at], fixes["lon"][at]) for at in (coarse, last_good[coarse]))
    keep = np.ones(len(fixes), bool)
    keep[coarse] = apart_m(here, before) > 2 * fixes["accuracy_m"][coarse]
    return np.flatnonzero(keep)


def _speaking_fix(times: np.ndarray, at: np.ndarray, probes: np.ndarray) -> NDArray[np.intp]:
    """The index of the fix that speaks for each probe time, or -1."""
    after = np.searchsorted(times, probes, side="right")
    padded = np.concatenate([[-np.inf], times, [np.inf]])
    since, until = probes - padded[after], padded[after + 1] - probes
    stays = np.concatenate([[False], at[1:] == at[:-1], [False]])[after] & (since + until <= STAY_HOLDS_S)
    stays &= at[after - 1] != NOWHERE
    return np.where(stays | (np.minimum(since, until) <= FIX_HOLDS_S), after - (since <= until), -1)


def _last_label(times: np.ndarray, probes: np.ndarray) -> NDArray[np.intp]:
    """The index of the label that holds at each probe time, or -1."""
    last = np.searchsorted(times, probes, side="right") - 1
    return np.where(probes - times[last] < STAY_HOLDS_S, last, -1)


def _commonest(probed: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each row's commonest place, (slots, probes) -> (slots,); a tie goes to the one nearest the middle."""
    votes = (probed[:, :, None] == probed[:, None, :]).sum(2) * (probed != NOWHERE)
    best = (votes * _PROBES - np.abs(np.arange(_PROBES) - _PROBES // 2)).argmax(1)
    rows = np.arange(len(probed))
    return np.where(3 * votes[rows, best] >= _PROBES, probed[rows, best], NOWHERE)
