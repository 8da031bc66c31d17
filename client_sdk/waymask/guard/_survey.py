"""Keeping the list of places up to date: new places, time spent, and which is home."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from waymask.guard._history import labelled_days
from waymask.guard._store import Store
from waymask.places import NOWHERE, Place
from waymask.places.discovery import find_places
from waymask.places.labelling import locate
from waymask.study import Calendar

MAX_PLACES = 1000
"""Finding stops at nine tenths of this, which leaves room for places added by hand."""
_EVERY_S = 3600
_RECENT_DAYS = 14


def surveyed_places(store: Store, now: float) -> list[Place]:
    """All places, surveyed again if the last survey is an hour old or readings came in bulk."""
    surveyed = store.get("surveyed")
    if surveyed is not None and 0 <= now - surveyed < _EVERY_S:
        return store.places()
    places, readings, days = store.places(), store.readings(), store.days()
    if not days:
        return places
    if not store.get("takes labels"):
        for spot in islice(find_places(readings, places), max(MAX_PLACES * 9 // 10 - len(places), 0)):
            id = store.new_place_id()
            places = [*places, Place(id, f"Place {id}", spot.lat, spot.lon, spot.radius_m)]
    calendar = store.calendar
    slots = labelled_days(store, days, places).place.reshape(len(days), -1)
    size = max((place.id for place in places), default=NOWHERE) + 1
    hours = np.bincount(slots.ravel(), minlength=size) * calendar.slot_minutes / 60
    day_of_reading = calendar.numbers_at(readings["time"]) // calendar.slots
    visits = np.bincount(np.unique(day_of_reading * size + locate(readings, places)) % size, minlength=size)
    places = [replace(place, visits=int(visits[place.id]), hours=float(hours[place.id])) for place in places]
    if not store.get("takes labels"):
        homes = _homes(slots, calendar) - set(store.get("not home") or ())
        places = _with_homes(places, homes)
    gone = {place.id for place in places if _forgotten(place)}
    places = [place for place in places if place.id not in gone]
    store.drop_places(gone)
    store.put_places(places)
    store.put("surveyed", now)
    return places


def _forgotten(place: Place) -> bool:
    """Its visits have left the history, and nobody has chosen anything for it."""
    return not place.visits and not place.reviewed


def _homes(slots: NDArray[np.int64], calendar: Calendar) -> set[int]:
    """Where most time is spent, or a third of the nights, ever or lately. `slots`: (days, slots)."""
    if len(slots) < 2:
        return set()
    night = [slot for slot in range(calendar.slots) if calendar.minute_of(slot) < 5 * 60]
    homes = set()
    for part, share in ((slots, 1), (slots[:, night], 1 / 3), (slots[-_RECENT_DAYS:, night], 1 / 3)):
        counts = np.bincount(part[part != NOWHERE], minlength=1)
        homes.update(np.flatnonzero(counts >= max(1, min(counts.max(), share * counts.sum()))).tolist())
    return homes


def _with_homes(places: Sequence[Place], homes: set[int]) -> list[Place]:
    """A home stays one until its owner says otherwise. The first is named for it."""
    marked = [replace(place, is_home=True) if place.id in homes else place for place in places]
    if homes and not any(place.is_home or place.name.casefold() == "home" for place in places):
        main = max((place for place in marked if place.is_home), key=lambda place: place.hours)
        if main.name == f"Place {main.id}":
            marked[marked.index(main)] = replace(main, name="Home")
    return marked
