"""What a setting would cost: the recent history, masked with throw-away coins. Nothing is stored or sent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from waymask.guard._deciding import in_windows, run, system_coins
from waymask.guard._history import spans
from waymask.guard._model import learn_model
from waymask.guard._releasing import zones_of
from waymask.guard._state import NEEDED_DAYS, Settings
from waymask.guard._store import Store
from waymask.places import NOWHERE, Place
from waymask.places.labelling import Labelled, label_slots
from waymask.places.readings import Readings
from waymask.progress import Progress
from waymask.study import Calendar, Study

PREVIEW_DAYS = 14


@dataclass(frozen=True)
class Preview:
    """Over the last `days` of history: the share of slots released, and of trips with both ends released.

    A trip is a move from one place to the next. `zones` are all the zones that could be sent.
    """

    share: float
    trips_kept: float
    zones: tuple[int, ...]
    days: int


@dataclass(frozen=True, eq=False)
class History:
    """A copy of the days that count, so that the slow part of a preview holds no lock."""

    calendar: Calendar
    dates: list[date]
    readings: Readings
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]

    @classmethod
    def load(cls, store: Store) -> "History":
        days = store.days(counting_only=True)
        return cls(store.calendar, list(map(date.fromordinal, days)), store.readings(), *spans(store, days))

    def label(self, places: Sequence[Place]) -> Labelled:
        return label_slots(self.readings, places, self.starts, self.ends)


def preview(
    history: History, places: Sequence[Place], settings: Settings, study: Study | None, progress: Progress
) -> Preview | None:
    if len(history.dates) < NEEDED_DAYS:
        return None
    calendar, dates = history.calendar, history.dates[-PREVIEW_DAYS:]
    places = [replace(place, reviewed=True) for place in places]
    model = learn_model(history.label, history.dates, places, settings, dates[0])
    parts = []
    for at, (day, contexts) in enumerate(zip(dates, model.days[-len(dates) :], strict=True)):
        if not at or (day - dates[at - 1]).days > 1:
            stream = model.policy.stream(day)
        blank = in_windows(places, calendar, calendar.number(day) + np.arange(calendar.slots))
        parts.append(run(stream, contexts, system_coins(calendar.slots), blank))
        progress(at + 1, len(dates))
    released = model.contexts.place_ids[np.concatenate(parts)]
    zones = zones_of(places, study) if study else {}
    kept = np.isin(released, list(zones)) if study else released != NOWHERE
    true = history.label(places).place[-len(kept) :]
    known = np.flatnonzero(true != NOWHERE)
    moved = np.diff(true[known]) != 0
    trips = (kept[known[:-1]] & kept[known[1:]])[moved]
    sendable = tuple(sorted({zones[id] for id in model.contexts.shared if id in zones}))
    return Preview(float(kept.mean()), float(trips.mean()) if len(trips) else 0.0, sendable, len(dates))
