"""Who takes part: what their phone records, and what they choose in the app."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Protocol

import numpy as np

from waymask import Fixes, Guard, InputError, Labels, Place, Settings
from waymask.study.zones import distance_m
from waymask_sim.town import Town, resident

MOST_HIDDEN = 10
_SAME_PLACE_M = 120
_DEFAULTS = Settings()


class Person(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def first_day(self) -> date:
        """They join just before this day. Their Guard learns from the days before it."""

    @property
    def last_day(self) -> date: ...

    def record(self) -> Fixes | Labels: ...

    def choose(self, guard: Guard, rng: np.random.Generator) -> None:
        """Set their places, once the Guard has found them."""


@dataclass(frozen=True)
class Wishes:
    """What recorded people hide: their home, or `count` other places at random; and how."""

    count: int = 1
    home: bool = False
    settings: Settings = _DEFAULTS

    @classmethod
    def parse(cls, text: str, settings: Settings = _DEFAULTS) -> "Wishes":
        words = "".join(text.lower().split())
        if words in ("home", "none"):
            return cls(0, words == "home", settings)
        found = re.fullmatch(r"random:([0-9]{1,2})", words)
        if not found or int(found[1]) > MOST_HIDDEN:
            raise InputError(f"hide home, none, or random:N with N up to {MOST_HIDDEN}, not {text!r}")
        return cls(int(found[1]), False, settings)

    def __str__(self) -> str:
        if self.home:
            return "their home"
        return {0: "nothing", 1: "one place at random"}.get(self.count, f"{self.count} places at random")

    def pick(self, places: Sequence[Place], rng: np.random.Generator) -> list[Place]:
        """`places` come with most time first. Those visited on two days or more are drawn first."""
        home = next((place for place in places if place.is_home), places[0] if places else None)
        if self.home:
            return [home] if home else []
        others = [place for place in places if place is not home and not place.is_home]
        shuffled = [others[at] for at in rng.permutation(len(others))]
        return sorted(shuffled, key=lambda place: place.visits < 2)[: self.count]


@dataclass(frozen=True)
class Recorded:
    name: str
    first_day: date
    last_day: date
    readings: Fixes | Labels
    wishes: Wishes

    def record(self) -> Fixes | Labels:
        return self.readings

    def choose(self, guard: Guard, rng: np.random.Generator) -> None:
        guard.configure(self.wishes.settings.delta, self.wishes.settings.check)
        for place in self.wishes.pick(guard.places(), rng):
            guard.hide(place.id)


@dataclass(frozen=True)
class Generated:
    town: Town
    number: int
    history_start: date
    first_day: date
    last_day: date

    @property
    def name(self) -> str:
        return f"Resident {self.number + 1}"

    def record(self) -> Fixes:
        days = (self.last_day - self.history_start).days + 1
        return resident(self.town, self.number).fixes(self.history_start, days)

    def choose(self, guard: Guard, rng: np.random.Generator) -> None:
        person, places = resident(self.town, self.number), guard.places()
        settings = dict(person.choices)
        lat, lon = np.array([(place.lat, place.lon) for place in places], float).T
        for site in person.places if settings else ():
            apart_m = distance_m(lat, lon, site.lat, site.lon)
            if apart_m.min() < _SAME_PLACE_M:
                place = places[apart_m.argmin()]
                if place.name.startswith("Place") and site is not person.home:
                    guard.rename(place.id, site.name)
                if site in settings:
                    guard.set_place(place.id, settings[site])
            elif site in settings:
                guard.add_place(site.name, site.lat, site.lon, setting=settings[site])
