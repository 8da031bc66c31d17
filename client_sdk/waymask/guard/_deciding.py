"""Deciding slots: each is tossed once, in order, and stored in the transaction that tossed it.

- A model is learned only from days before its first, and serves for `RELEARN_DAYS`.
- A whole day of gaps lies between two models (see `start_afresh`).
- A slot that is already decided is never looked at again, whatever arrives later. Blanking a slot
  because a late fix shows a hidden visit would make a gap that only such a visit can cause.
"""

import os
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial

import numpy as np
from numpy.typing import NDArray

from waymask.checks import Stream
from waymask.guard._history import labelled_days, spans
from waymask.guard._model import Model, learn_model
from waymask.guard._state import KEPT_DAYS, NEEDED_DAYS, RELEARN_DAYS, Marks, Settings, drop_model, paused
from waymask.guard._store import Store
from waymask.guard._survey import surveyed_places
from waymask.places import NOWHERE, Place
from waymask.places.nearness import releasable
from waymask.study import Calendar

Coins = Callable[[int], NDArray[np.float64]]
"""Draws that many numbers, uniform in [0, 1)."""


def system_coins(count: int) -> NDArray[np.float64]:
    return (np.frombuffer(os.urandom(8 * count), np.uint64) >> np.uint64(11)) * 2.0**-53


class Decider:
    """Its methods run inside the caller's transaction. It keeps nothing but a copy of the stored model."""

    def __init__(self, store: Store, coins: Coins) -> None:
        self._store, self._coins = store, coins
        self._cached: tuple[bytes, Model] | None = None

    def model(self, now: float, before_slot: int | None = None) -> Model | None:
        """The stored model; else a new one, if the history allows one to start (before `before_slot`)."""
        store, slots = self._store, self._store.calendar.slots
        if key := store.get("model key"):
            if not self._cached or self._cached[0] != key:
                self._cached = key, Model.from_map(store.get("model"), store.places())
            return self._cached[1]
        days = store.days(counting_only=True)
        if len(days) < NEEDED_DAYS:
            return None
        first_day = max(-(-Marks.load(store).decided // slots), days[NEEDED_DAYS - 1] + 1)
        if before_slot is not None and first_day * slots >= before_slot:
            return None
        days = [day for day in days if day < first_day]
        model = learn_model(
            partial(labelled_days, store, days, look_ahead=False),
            [date.fromordinal(day) for day in days],
            surveyed_places(store, now),
            Settings.load(store),
            date.fromordinal(first_day),
        )
        self.adopt(model)
        return model

    def adopt(self, model: Model) -> None:
        """Store `model`, whose first day holds no decided slot."""
        store, marks = self._store, Marks.load(self._store)
        marks.decided = store.calendar.number(model.first_day)
        marks.save(store)
        self._cached = os.urandom(16), model
        store.put("model key", self._cached[0])
        store.put("model", model.to_map())

    def forget(self) -> None:
        self._cached = None

    def decide(self, end: int, now: float) -> None:
        """Make every slot before `end` final."""
        store, slots = self._store, self._store.calendar.slots
        marks, oldest_day = Marks.load(store), end // slots - KEPT_DAYS
        if marks.decided >= end:
            return
        if marks.decided < (oldest_day - 1) * slots:
            marks.decided = oldest_day * slots
            marks.save(store)
            drop_model(store)
        while Marks.load(store).decided < end and (model := self.model(now, end)):
            self._toss(model, end)
        marks = Marks.load(store)
        marks.decided = max(marks.decided, end)
        marks.first = max(marks.first, oldest_day * slots)
        marks.save(store)
        store.drop_outputs(oldest_day)

    def _toss(self, model: Model, end: int) -> None:
        """Decide the slots up to `end`, or to the end of the model's time if that is sooner."""
        store, slots, marks = self._store, self._store.calendar.slots, Marks.load(self._store)
        expiry = store.calendar.number(model.first_day) + RELEARN_DAYS * slots
        numbers = np.arange(marks.decided, min(end, expiry))
        days = range(numbers[0] // slots, numbers[-1] // slots + 1)
        part = numbers - days[0] * slots
        places = store.places()
        contexts = contexts_of(store, model, days, places)[part]
        blank = in_windows(places, store.calendar, numbers) | (numbers < marks.quiet)
        starts, ends = spans(store, days)
        blank |= (paused(store, starts, ends) | (starts == ends))[part]  # the hour that summer time skips
        stream = self._stream(model, places, follows_another=marks.tossed > 0)
        released = model.contexts.place_ids[run(stream, contexts, self._coins(len(numbers)), blank)]
        shared = [place.id for place in releasable(places)]
        store.put_outputs(marks.decided, np.where(np.isin(released, shared), released, NOWHERE))
        marks.decided = marks.tossed = int(numbers[-1]) + 1
        if marks.decided == expiry:
            marks.decided += slots
            drop_model(store)
        else:
            store.put("stream", stream.save())
        marks.save(store)

    def _stream(self, model: Model, places: Sequence[Place], follows_another: bool) -> Stream:
        """A model that follows another is run through the blank day before its first.

        So it starts from what its chain expects after a day of gaps, and keeps that day's secrets too.
        """
        state = self._store.get("stream")
        if state or not follows_another:
            return model.policy.stream(model.first_day, state)
        eve = model.first_day - timedelta(1)
        contexts = contexts_of(self._store, model, [eve.toordinal()], places)
        stream = model.policy.stream(eve)
        run(stream, contexts, self._coins(len(contexts)), np.ones(len(contexts), bool))
        return stream


def contexts_of(
    store: Store, model: Model, days: Sequence[int], places: Sequence[Place]
) -> NDArray[np.int64]:
    """The true contexts of `days`: shape (days * slots,)."""
    return model.contexts.of(labelled_days(store, days, model.contexts.among(places)))


def run(stream: Stream, contexts: np.ndarray, coins: np.ndarray, blank: np.ndarray) -> NDArray[np.int64]:
    """Step through the slots, all of shape (slots,). A gap comes out as context 0, which is unknown."""
    steps = zip(contexts.tolist(), coins.tolist(), blank.tolist(), strict=True)
    return np.array([stream.step(*step) or 0 for step in steps], np.int64)


def in_windows(places: Sequence[Place], calendar: Calendar, numbers: NDArray[np.int64]) -> NDArray[np.bool_]:
    covered = np.zeros(len(numbers), bool)
    for place in places:
        if place.window:
            covered |= place.window.covers(calendar, numbers)
    return covered
