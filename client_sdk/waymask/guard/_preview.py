"""What a setting would cost: the recent history, masked with throw-away coins. Nothing is stored or sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from waymask.guard._deciding import in_windows, run, system_coins
from waymask.guard._history import spans
from waymask.guard._model import Model, learn_model
from waymask.guard._releasing import zones_of
from waymask.guard._state import NEEDED_DAYS, Settings
from waymask.guard._store import Store
from waymask.places import NOWHERE, Place
from waymask.places.labelling import Labelled, label_slots
from waymask.places.readings import Readings
from waymask.progress import Progress
from waymask.study import Calendar, Study

PREVIEW_DAYS = 14
DRAWS = 3
"""Maskings that are averaged. With more than 24 slots a day one takes long enough."""
BRIDGE_MINUTES = 60
"""The longest gap inside a trip, as a collector has it by default."""


@dataclass(frozen=True)
class Preview:
    """Over the last `days` of history: the share of slots released, and of trips that still show.

    A trip is a move from one place to the next, with at most an hour between. `zones` are all the zones that
    could be sent.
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
    numbers = np.array([calendar.number(day) + np.arange(calendar.slots) for day in dates])
    blank = in_windows(places, calendar, numbers.ravel()).reshape(numbers.shape)
    zones = zones_of(places, study) if study else {}
    draws = DRAWS if model.hidden and calendar.slots <= 24 else 1
    days = []
    for _ in range(draws):
        for day in _masked(model, blank):
            days.append(day)
            progress(len(days), draws * len(dates))
    released = np.reshape(days, (draws, -1))
    kept = np.isin(released, list(zones)) if study else released != NOWHERE
    true = history.label(places).place[-numbers.size :]
    made, *seen = (
        count_trips(true, shown, numbers.ravel(), BRIDGE_MINUTES // calendar.slot_minutes)
        for shown in (true != NOWHERE, *kept)
    )
    sendable = tuple(sorted({zones[id] for id in model.contexts.shared if id in zones}))
    return Preview(float(kept.mean()), sum(seen) / draws / max(made, 1), sendable, len(dates))


def _masked(model: Model, blank: NDArray[np.bool_]) -> Iterator[NDArray[np.int64]]:
    """The places released on each of the model's last days; `blank` has shape (days, slots)."""
    dates = model.dates[-len(blank) :]
    for at, (day, contexts) in enumerate(zip(dates, model.days[-len(dates) :], strict=True)):
        if not at or (day - dates[at - 1]).days > 1:
            stream = model.policy.stream(day)
        yield model.contexts.place_ids[run(stream, contexts, system_coins(len(contexts)), blank[at])]


def count_trips(true: np.ndarray, shown: np.ndarray, numbers: np.ndarray, bridge_slots: int) -> int:
    """How many moves between the `true` places of the slots `numbers` can be read from those `shown`."""
    known = true != NOWHERE
    stay = np.cumsum(np.diff(true[known], prepend=NOWHERE) != 0)[shown[known]]
    near = np.diff(numbers[known & shown]) <= bridge_slots + 1
    return int((near & (np.diff(stay) == 1)).sum())
