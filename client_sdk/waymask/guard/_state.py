"""The small records that say how far a Guard has come, and the one way to start afresh."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask.checks import CHECKS
from waymask.errors import InputError
from waymask.guard._store import Store

KEPT_DAYS = 91
"""Days of readings, and of outputs, that are stored."""
NEEDED_DAYS = 14
RELEARN_DAYS = 28
MAX_DELAY_HOURS = 14 * 24


@dataclass(frozen=True)
class Settings:
    """`delay_hours` pass between a slot's end and the moment that it may leave the device."""

    delta: float = 0.1
    check: str = "adaptive"
    delay_hours: float = 24.0

    def __post_init__(self) -> None:
        if not 0 < self.delta < 1:
            raise InputError(f"delta must lie between 0 and 1, not {self.delta}")
        if self.check not in CHECKS:
            raise InputError(f"unknown check {self.check!r}; use one of: {', '.join(CHECKS)}")
        if not 0 <= self.delay_hours <= MAX_DELAY_HOURS:
            raise InputError(f"the delay is 0 to {MAX_DELAY_HOURS} hours, not {self.delay_hours}")

    def changed(self, delta: float | None, check: str | None, delay_hours: float | None = None) -> "Settings":
        """With those values that are not None."""
        return Settings(
            self.delta if delta is None else float(delta),
            self.check if check is None else check,
            self.delay_hours if delay_hours is None else float(delay_hours),
        )

    @classmethod
    def load(cls, store: Store) -> "Settings":
        return cls(**store.get("settings") or {})

    def save(self, store: Store) -> None:
        store.put("settings", vars(self))


@dataclass
class Marks:
    """Slot numbers that only ever rise. Each but `first` is the end of a span: the slot after its last."""

    first: int
    """Where this Guard's outputs begin."""
    decided: int
    """Slots before this are final: tossed, or left as gaps."""
    tossed: int = 0
    handed: int = 0
    """Slots before this may have left the device."""
    withdrawn: int = 0
    """From now on, slots before this leave as gaps."""
    quiet: int = 0
    """A new model releases nothing before this."""

    @classmethod
    def load(cls, store: Store) -> "Marks":
        return cls(**store.get("marks"))

    def save(self, store: Store) -> None:
        store.put("marks", vars(self))


def begin(store: Store, now: float) -> None:
    """Give a new store its marks: nothing before `now` is ever released."""
    if not store.get("marks"):
        slot = store.calendar.number_at(now)
        Marks(first=slot, decided=slot).save(store)


def start_afresh(store: Store, now: float) -> None:
    """Withdraw every output, blank the rest of today, and drop the model: the next starts tomorrow.

    What is blanked depends on the clock alone. Blanking only the slots of a newly hidden place would
    point at them. The next model knows nothing of what this one let out, so a whole day of gaps is
    kept between them: people do not move at 04:00, and the last release would otherwise tell what
    the first gap holds.
    """
    marks, slots = Marks.load(store), store.calendar.slots
    tomorrow = (store.calendar.number_at(now) // slots + 1) * slots
    store.put_outputs(marks.handed, np.zeros(0, np.int64))
    if store.get("model key"):
        marks.quiet = max(marks.quiet, min(marks.handed, marks.tossed) + slots)
    marks.withdrawn = marks.decided = max(marks.decided, tomorrow)
    marks.save(store)
    drop_model(store)


def drop_model(store: Store) -> None:
    store.drop("model key", "model", "stream")


def due_slot(store: Store, now: float) -> int:
    """Slots before this may leave the device. It depends on the clock alone.

    A clock that has leapt months ahead is not believed until a reading bears it out: deciding up to it
    would spend every slot on the way.
    """
    slots, decided = store.calendar.slots, Marks.load(store).decided
    due = store.calendar.number_at(now - 3600 * Settings.load(store).delay_hours)
    believed = due // slots - KEPT_DAYS <= max([decided // slots, *store.days()[-1:]])
    return due if believed else decided


def pause(store: Store, now: float, until: float | None) -> None:
    if until is not None and not until > now:
        raise InputError("a pause must end in the future")
    resume(store, now)
    store.put("pauses", [*store.get("pauses"), (now, math.inf if until is None else until)])


def resume(store: Store, now: float) -> None:
    recent = (pause for pause in store.get("pauses") or () if pause[1] > now - 86400 * KEPT_DAYS)
    store.put("pauses", [(start, min(end, max(start, now))) for start, end in recent])


def paused(store: Store, starts: np.ndarray, ends: np.ndarray) -> NDArray[np.bool_]:
    """Which of the spans, shape (spans,), overlap a pause. A moment is a span that ends as it starts."""
    found = np.zeros(len(starts), bool)
    for start, end in store.get("pauses") or ():
        found |= (starts < end) & ((ends > start) | (starts >= start))
    return found
