"""One person under one setting: what their Guard learned, and the later days that are masked and attacked.

Shapes: S slots attacked, n contexts, H hidden places, P place ids (0 is nowhere).
"""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from waymask import Calendar, Chain, Guard, InputError, Model, Place, Study
from waymask.model import learn_chain
from waymask.study.zones import distance_m
from waymask_sim.cohort import LEAST_LEARNING_DAYS, full_days
from waymask_sim.people import Recorded, Wishes
from waymask_sim.replay.life import Phone, true_slots, zones_of
from waymask_sim.workers import generator_for

MOST_LEARNING_DAYS = 28
_LATER_DAYS = 42


@dataclass(frozen=True)
class Variant:
    """`days` are attacked at most. Without `history_days`, the Guard learns from all the days before."""

    wishes: Wishes
    slot_minutes: int
    days: int
    history_days: int | None = None
    round: int = 0
    """Each round draws the hidden places and the coins anew."""


def split_in_half(person: Recorded, calendar: Calendar) -> Recorded:
    """Learn from the first half of the days, within bounds, and attack those that follow."""
    days = full_days(person.readings, calendar)
    first_day = days[min(max(len(days) // 2, LEAST_LEARNING_DAYS), MOST_LEARNING_DAYS)]
    last_day = min(person.last_day, first_day + timedelta(_LATER_DAYS - 1))
    readings = person.readings.between(calendar.edges(days[0])[0], calendar.edges(last_day)[-1])
    return replace(person, first_day=first_day, last_day=max(last_day, first_day), readings=readings)


def days_before(person: Recorded, calendar: Calendar) -> list[date]:
    return [day for day in full_days(person.readings, calendar) if day < person.first_day]


class Case:
    def __init__(self, person: Recorded, variant: Variant, study: Study, seed: int) -> None:
        self.person, self.variant, self.seed, self.first_day = person, variant, seed, person.first_day
        self.study = replace(study, calendar=Calendar(study.calendar.tz, variant.slot_minutes))
        later = (person.last_day - person.first_day).days + 1
        self.days = min(variant.days, later)
        phone = self.phone(variant.wishes.settings.check)
        with phone.guard as guard:
            self.model = self.model_of(guard)
            phone.live_until(person.last_day + timedelta(1))
            self.later = guard.contexts(person.first_day, person.last_day)  # (days, slots)
            self.places = {place.id: place for place in guard.places()}
        self.contexts = self.later[: self.days].ravel()  # (S,)
        self.visits = self.model.policy.secrets.visits  # (n, H)
        self.visited = self.visits[self.contexts] > 0  # (S, H)
        self.hidden_ids = np.array(list(self.model.hidden), int)

    def rng(self, purpose: str) -> np.random.Generator:
        return generator_for(self.seed, f"{self.person.name}/{purpose}", self.variant.round)

    def phone(self, check: str) -> Phone:
        """A phone on the eve of the first day, with its places hidden and reviewed."""
        record, calendar, variant = self.person.readings, self.study.calendar, self.variant
        if variant.history_days:
            start = days_before(self.person, calendar)[-variant.history_days]
            record = record.between(calendar.edges(start)[0], np.inf)
        phone = Phone(record, calendar, self.first_day, self.rng("coins"))
        phone.guard.configure(variant.wishes.settings.delta, check, delay_hours=0)
        for place in self._chosen:
            _hide_like(phone.guard, place)
        phone.review()
        return phone

    def model_of(self, guard: Guard) -> Model:
        if model := guard.model():
            return model
        raise InputError(f"{self.person.name} has too few full days close together to learn from")

    @cached_property
    def _chosen(self) -> list[Place]:
        """The same places whatever the slot length or history, so that variants differ in one thing."""
        calendar = Calendar(self.study.calendar.tz)
        with Phone(self.person.readings, calendar, self.first_day, None).guard as guard:
            return self.variant.wishes.pick(guard.places(), self.rng("places"))

    @cached_property
    def where(self) -> np.ndarray:
        """The id of the place in each slot, (S,). A slot that touches a hidden place is at it."""
        places, calendar = list(self.places.values()), self.study.calendar
        where = true_slots(self.person.readings, places, calendar, self.first_day, self.days).place
        for column, id in enumerate(self.hidden_ids):
            where[self.visited[:, column]] = id
        return where

    @cached_property
    def trips(self) -> np.ndarray:
        """For each move from one place to the next, the slots of its two ends: (2, trips)."""
        known = np.flatnonzero(self.where)
        return np.array([known[:-1], known[1:]])[:, np.diff(self.where[known]) != 0]

    @cached_property
    def true_zones(self) -> np.ndarray:
        return zones_of(list(self.places.values()), self.study)[self.where]

    @cached_property
    def positions(self) -> np.ndarray:
        """Latitudes and longitudes by place id, (2, P); NaN where there is none."""
        positions = np.full((2, max(self.places, default=0) + 1), np.nan)
        for place in self.places.values():
            positions[:, place.id] = np.array([place.lat, place.lon], float)
        return positions

    @cached_property
    def places_of_contexts(self) -> np.ndarray:
        """P(place | context), (P, n). Unknown is a mixture of nowhere and the places not learned."""
        counts = np.zeros((self.positions.shape[1], self.model.chain.contexts))
        counts[[id or 0 for id in self.model.place_ids], np.arange(counts.shape[1])] = ~self.visits.any(1)
        counts[self.hidden_ids] += self.visits.T
        np.add.at(counts, (self.where, self.contexts), 1)
        return counts / counts.sum(0)

    def learn_also(self, rows: np.ndarray, later: np.ndarray) -> Chain:
        """A chain of the learned days and those `rows` of `later` that have readings."""
        recorded = set(full_days(self.person.readings, self.study.calendar))
        added = {row: day for row in rows.tolist() if (day := self.first_day + timedelta(row)) in recorded}
        days, dates = np.vstack([self.model.days, later[list(added)]]), [*self.model.dates, *added.values()]
        return learn_chain(days, len(self.visits), dates, np.flatnonzero(self.visits.any(1)).tolist())

    @cached_property
    def better_chains(self) -> list[Chain]:
        """For each week attacked, a chain of all the person's other days."""
        rows = np.arange(len(self.later))
        return [self.learn_also(rows[rows // 7 != week], self.later) for week in range(-(-self.days // 7))]


def _hide_like(guard: Guard, wanted: Place) -> None:
    for place in guard.places():
        if wanted.is_label:
            same = place.name.casefold() == wanted.name.casefold()
        else:
            here, there = np.array([(place.lat, place.lon), (wanted.lat, wanted.lon)], float)
            same = bool(distance_m(*here, *there) < wanted.radius_m)
        if same:
            guard.hide(place.id)
            return
    name = wanted.name if wanted.is_label else f"Hidden {wanted.id}"
    guard.add_place(name, wanted.lat, wanted.lon, wanted.radius_m or 100)
