"""What the owner is shown: the state of things, and a day as two timelines. None of it is for sending."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import numpy as np

from waymask.guard._history import labelled_days, last_time, spans
from waymask.guard._membership import Membership, account_of, leavers, membership, study_of
from waymask.guard._releasing import leaving, zones_of
from waymask.guard._state import NEEDED_DAYS, Marks, paused
from waymask.guard._store import Store
from waymask.places.labelling import locate
from waymask.places.place import hidden_ids
from waymask.study import time_zone
from waymask.wire import unpack_zones


@dataclass(frozen=True)
class Status:
    """`reason` says in plain words why nothing is being released, and is None if slots can be."""

    history_days: int
    needed_days: int
    new_places: int
    hidden_places: int
    paused: bool
    reason: str | None
    last_time: float | None
    membership: Membership | None
    pending_erasures: int


@dataclass(frozen=True)
class Slot:
    """`place` is where the person was, `released` what leaves, and `zone` what the joined study gets."""

    start: float
    end: float
    clock: str
    place: int | None
    hidden: bool
    released: int | None
    zone: int | None
    state: Literal["open", "waiting", "sent"]


def status(store: Store, now: float) -> Status:
    places, days = store.places(), len(store.days(counting_only=True))
    is_paused = bool(paused(store, np.array([now]), np.array([now]))[0])
    if is_paused:
        reason: str | None = "Sharing is paused."
    elif days < NEEDED_DAYS:
        reason = (
            f"Still learning your routine: {days} of {NEEDED_DAYS} days. Import a history to start sooner."
        )
    elif not any(place.is_shared for place in places):
        reason = "No place is shared yet. A new place is kept back until you have reviewed it."
    else:
        reason = _waiting_reason(store, now)
    return Status(
        history_days=days,
        needed_days=NEEDED_DAYS,
        new_places=sum(not place.reviewed for place in places),
        hidden_places=sum(place.is_hidden for place in places),
        paused=is_paused,
        reason=reason,
        last_time=last_time(store),
        membership=membership(store, now),
        pending_erasures=len(leavers(store)),
    )


def _waiting_reason(store: Store, now: float) -> str | None:
    calendar, marks = store.calendar, Marks.load(store)
    current, slots = calendar.number_at(now), calendar.slots
    earliest = (store.days(counting_only=True)[NEEDED_DAYS - 1] + 1) * slots
    start = max(
        marks.decided if store.get("model key") else -(-marks.decided // slots) * slots, marks.quiet, earliest
    )
    if start <= current:
        return None
    when = f"{datetime.fromtimestamp(calendar.start_of(start), time_zone(calendar.tz)):%Y-%m-%d at %H:%M}"
    if marks.tossed > current + 1 or start > current + 2 * slots:
        return f"The clock was put back. Nothing is decided twice, so sharing goes on from {when}."
    return f"Sharing starts on {when}: a new model or setting always begins with a new day."


def stays(store: Store) -> dict[int, list[tuple[float, float]]]:
    """By place id, the runs of slots that are at the place or hold a reading there."""
    days, places, readings = store.days(), store.places(), store.readings()
    starts, ends = spans(store, days)
    slots, located = labelled_days(store, days, places).place, locate(readings, places)
    slot_of_reading = np.searchsorted(starts, readings["time"], side="right") - 1
    runs = {}
    for place in places:
        there = np.union1d(np.flatnonzero(slots == place.id), slot_of_reading[located == place.id])
        first, last = np.setdiff1d(starts[there], ends[there]), np.setdiff1d(ends[there], starts[there])
        runs[place.id] = list(zip(first.tolist(), last.tolist(), strict=True))
    return runs


def timeline(store: Store, day: date, now: float) -> list[Slot]:
    calendar, marks, places = store.calendar, Marks.load(store), store.places()
    first, end = calendar.number(day), calendar.number(day, calendar.slots)
    starts, ends = spans(store, [day.toordinal()])
    slots, hidden = labelled_days(store, [day.toordinal()], places), hidden_ids(places)
    stored, outputs = store.outputs(first, end).tolist(), leaving(store, first, end).tolist()
    seen = _seen_by_study(store, starts, ends, outputs)
    final = min(marks.decided, calendar.number_at(now))
    timeline = []
    for at, (place, touched) in enumerate(zip(slots.place.tolist(), slots.touched.tolist(), strict=True)):
        if touched and place not in hidden:
            place = hidden[touched.bit_length() - 1]
        sent, zone = seen[at] if seen else (marks.first <= first + at < marks.handed, None)
        released = stored[at] if sent and (zone is not None or not seen) else outputs[at]
        timeline.append(
            Slot(
                start=float(starts[at]),
                end=float(ends[at]),
                clock=calendar.clock_of(at),
                place=(place or None) if starts[at] <= now else None,
                hidden=bool(touched and starts[at] <= now),
                released=released or None,
                zone=zone,
                state="sent" if sent else "waiting" if first + at < final else "open",
            )
        )
    return timeline


def _seen_by_study(
    store: Store, starts: np.ndarray, ends: np.ndarray, outputs: list[int]
) -> list[tuple[bool, int | None]]:
    """For each slot, whether it was uploaded, and the zone that was or will be. Empty without a study."""
    account, study = account_of(store), study_of(store)
    if not account or not study:
        return []
    uploads, zones = store.uploads(), zones_of(store.places(), study)
    seen: list[tuple[bool, int | None]] = []
    for number, output in zip(study.calendar.numbers_at((starts + ends) / 2).tolist(), outputs, strict=True):
        day, slot = study.calendar.day_and_slot(number)
        if sent := uploads.get(day.toordinal()):
            seen.append((True, unpack_zones(sent)[slot]))
        else:
            joined = study.epoch_of(day) is not None and study.calendar.start_of(number) >= account.joined
            seen.append((False, zones.get(output) if joined and day.toordinal() not in uploads else None))
    return seen
