"""One person's part in a study. A Guard makes every decision; this only moves its clock and feeds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from waymask import Calendar, Fixes, Guard, Labels, Offer, Place, Study, WaymaskError
from waymask.places.labelling import Labelled, label_slots
from waymask.places.readings import fix_readings, label_readings
from waymask_server.trips import GAP
from waymask_sim.people import Person
from waymask_sim.workers import generator_for


@dataclass(frozen=True)
class Life:
    """The arrays have shape (days, slots), from `first_day` on. Only `sent` leaves the phone."""

    name: str
    first_day: date
    places: tuple[Place, ...]
    place: NDArray[np.int64]  # the id of the place where they were, or 0
    visited: NDArray[np.bool_]  # a hidden place
    true: NDArray[np.uint32]  # the zone where they were, or GAP
    sent: NDArray[np.uint32]

    @property
    def hides(self) -> bool:
        return any(place.is_hidden for place in self.places)


class Phone:
    """A Guard whose clock is ours. It starts just before `first_day`, with the history up to then."""

    def __init__(
        self, record: Fixes | Labels, calendar: Calendar, first_day: date, rng: np.random.Generator | None
    ) -> None:
        self._record, self._now = record, float(calendar.edges(first_day)[0]) - 1
        self.guard = Guard(None, calendar, clock=lambda: self._now, rng=rng)
        self.guard.import_history(record.between(-np.inf, self._now))

    def live_until(self, day: date) -> None:
        """Record all that comes before `day`."""
        before, self._now = self._now, float(self.guard.calendar.edges(day)[0])
        lived = self._record.between(before, self._now)
        if isinstance(lived, Labels):
            self.guard.add_labels(lived)
        else:
            self.guard.add_fixes(lived)

    def review(self) -> None:
        self.guard.review(*self.guard.places())


def live(person: Person, study: Study, offer: Offer | None, seed: int, step_days: int) -> Life:
    """Go through the study, `step_days` at a time. Without `offer`, nothing is uploaded."""
    record, calendar, rng = person.record(), study.calendar, generator_for(seed, person.name)
    phone = Phone(record, calendar, person.first_day, rng)
    days = (person.last_day - person.first_day).days + 1
    sent = np.full((days, calendar.slots), GAP, np.uint32)
    with phone.guard as guard:
        person.choose(guard, rng)
        if offer:
            guard.join(offer)
        first, model_day, cursor = calendar.number(person.first_day), None, None
        for offset in [*range(step_days, days + 1, step_days), days + 1]:
            # A model is planned as soon as the last has expired, before any of its days is recorded.
            if (model := guard.model()) and model.first_day != model_day:
                model_day = model.first_day
                phone.review()
            phone.live_until(person.first_day + timedelta(offset))
            for release in guard.releases(cursor, study):
                cursor = release.cursor
                if release.zone is not None and 0 <= cursor - first < sent.size:
                    sent.flat[cursor - first] = release.zone
            if offer and (error := guard.upload(now=True).error):
                raise WaymaskError(f"{person.name} could not upload: {error}")
        places = guard.places()
    truth = true_slots(record, places, calendar, person.first_day, days)
    place, visited = truth.place.reshape(sent.shape), truth.touched.reshape(sent.shape) != 0
    return Life(
        person.name, person.first_day, tuple(places), place, visited, zones_of(places, study)[place], sent
    )


def true_slots(
    record: Fixes | Labels, places: Sequence[Place], calendar: Calendar, first_day: date, days: int
) -> Labelled:
    """Where the person was in each slot, by the SDK's own rule, but knowing all of their places."""
    if isinstance(record, Labels):
        ids = {place.name.casefold(): place.id for place in places}
        readings = label_readings(record.time, [ids.get(name.strip().casefold(), 0) for name in record.label])
    else:
        readings = fix_readings(record.time, record.lat, record.lon, record.accuracy_m)
    edges = np.array([calendar.edges(first_day + timedelta(offset)) for offset in range(days)])
    return label_slots(readings, places, edges[:, :-1].ravel(), edges[:, 1:].ravel())


def zones_of(places: Sequence[Place], study: Study) -> NDArray[np.uint32]:
    """The zone of each place id, whatever its setting, or GAP: shape (highest id + 1,)."""
    if study.has_labels:
        public = {zone.id.casefold(): at for at, zone in enumerate(study.zones)}
        found = np.array([public.get(place.name.casefold(), -1) for place in places])
    else:
        found = study.zones_at(
            *np.array([(place.lat, place.lon) for place in places], float).reshape(-1, 2).T
        )
    ids = [place.id for place in places]
    zones = np.full(max(ids, default=0) + 1, GAP, np.uint32)
    zones[ids] = np.where(found < 0, GAP, found)
    return zones
