"""The stored readings: adding to them, keeping them bounded, and reading them as slots."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from waymask.errors import InputError
from waymask.guard._state import KEPT_DAYS, paused
from waymask.guard._store import Store
from waymask.places import Place
from waymask.places.labelling import Labelled, label_slots
from waymask.places.readings import READING, Readings, capped, thinned

COUNTING_SPAN_S = 6 * 3600
"""A day is learned from if its first and last readings are this far apart."""
_AHEAD_S = 86400


def record(store: Store, readings: Readings, now: float) -> int:
    """Store the readings that are `accepted`. Returns how many are new."""
    times = readings["time"]
    keep = accepted(store, times, now)
    recent = np.unique(times[keep] // 86400)[-2 * KEPT_DAYS - 2 :]
    if not len(recent):
        return 0
    readings = thinned(readings.compress(keep & (times >= recent[0] * 86400)))
    days, starts = np.unique(store.calendar.numbers_at(readings["time"]) // store.calendar.slots, True)
    stored = set(store.days())
    oldest = sorted(stored.union(days.tolist()))[-KEPT_DAYS:][0]
    added = 0
    for day, part in zip(days.tolist(), np.split(readings, starts[1:]), strict=True):
        if day < oldest:
            continue
        if day in stored:
            before = store.readings(day, day)
            part = thinned(np.frombuffer(before.tobytes() + part.tobytes(), READING))
            added -= len(before)
        part = capped(part)
        added += len(part)
        store.put_readings(day, part, bool(part["time"][-1] - part["time"][0] >= COUNTING_SPAN_S))
    store.drop_readings(oldest)
    if len(readings) > 1:
        store.drop("surveyed")
    return max(added, 0)


def accepted(store: Store, times: NDArray[np.float64], now: float) -> NDArray[np.bool_]:
    """Nothing is kept from a pause, or from far ahead of the clock."""
    return (times <= now + _AHEAD_S) & ~paused(store, times, times)


def claim_kind(store: Store, labels: bool) -> None:
    """A Guard takes fixes or labels, whichever it was given first."""
    held = store.get("takes labels")
    if held is None:
        store.put("takes labels", labels)
    elif held != labels:
        kinds = ("labels", "positions") if held else ("positions", "labels")
        raise InputError("this history holds {}; keep {} in a folder of their own".format(*kinds))


def last_time(store: Store) -> float | None:
    days = store.days()
    return float(store.readings(days[-1])["time"][-1]) if days else None


def spans(store: Store, days: Sequence[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """When the slots of `days` start and end: each of shape (days * slots,)."""
    edges = np.array([store.calendar.edges(date.fromordinal(day)) for day in days])
    edges = edges.reshape(len(days), store.calendar.slots + 1)
    return edges[:, :-1].ravel(), edges[:, 1:].ravel()


def labelled_days(
    store: Store, days: Sequence[int], places: Sequence[Place], look_ahead: bool = True
) -> Labelled:
    """The slots of `days`, which rise. Without `look_ahead`, no reading after the last day is used."""
    readings = store.readings(days[0] - 1, days[-1] + look_ahead) if days else np.zeros(0, READING)
    return label_slots(readings, places, *spans(store, days))
