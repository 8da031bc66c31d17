"""A noisy query, checked against public terms alone, and its exact totals.

Each total adds one bounded amount for each key: its chosen trips, cut to the cap by a sample that depends on
nobody else, with each length clamped. So adding or removing a key moves it by at most its `sensitivity`.
"""

import functools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from waymask import InputError, Study
from waymask.study import distance_m
from waymask_sdc.queries.columns import members_of
from waymask_sdc.queries.language import Fields, Query, parse
from waymask_server.publication.settings import MAX_CAP
from waymask_server.trips import EventBlock, Trips, cap_trips, starts_of, trips_of

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MAX_KM = 20_040
TOTALS = {
    "count(trips)": ("trips",),
    "count(people)": ("people",),
    "mean(trips)": ("trips", "people"),
    "sum(km)": ("metres",),
    "mean(km)": ("metres", "trips"),
}


@dataclass(frozen=True)
class Question:
    study: Study
    epoch: int
    text: str
    cap: int
    clamp_km: tuple[float, float] | None

    def __post_init__(self) -> None:
        if self.measure not in TOTALS:
            raise InputError(f"a collector answers {', '.join(TOTALS)}; not {self.measure[:60]}")
        if type(self.cap) is not int or not 1 <= self.cap <= MAX_CAP:
            raise InputError(f"the cap is a whole number from 1 to {MAX_CAP:,}")
        if "metres" not in TOTALS[self.measure]:
            if self.clamp_km:
                raise InputError("a clamp is for km only; trips are bounded by the cap")
        elif self.study.has_labels:
            raise InputError("this study's zones are labels, so its trips have no length")
        elif not self.clamp_km or not 0 <= self.clamp_km[0] <= self.clamp_km[1] - 0.01 <= MAX_KM:
            raise InputError(
                f"{self.measure} needs a clamp: a least and a greater most length, from 0 to {MAX_KM:,} km, "
                "chosen without looking at the data"
            )

    @functools.cached_property
    def query(self) -> Query:
        return parse(self.text, self._fields)

    @property
    def measure(self) -> str:
        return f"{self.query.statistic}({(self.query.column or 'trips').lower()})"

    @property
    def identity(self) -> str:
        """The same for any spelling of the same question."""
        return json.dumps([self.epoch, self.measure, self.query.wording, self.most_trips, self.clamp_m])

    @property
    def most_trips(self) -> int:
        """That one key is counted with."""
        return 1 if self.measure == "count(people)" else self.cap

    @property
    def clamp_m(self) -> tuple[int, int]:
        low, high = self.clamp_km or (0, 0)
        return round(low * 1000), round(high * 1000)

    @property
    def centre_m(self) -> int:
        """Lengths are measured from here. For a mean, the middle of the clamp halves the noise."""
        return sum(self.clamp_m) // 2 if self.measure == "mean(km)" else 0

    def sensitivity(self, total: str) -> int:
        return {"people": 1, "trips": self.cap, "metres": self.cap * (self.clamp_m[1] - self.centre_m)}[total]

    def totals(self, blocks: Iterable[EventBlock], bridge_slots: int) -> dict[str, int]:
        """Exact, so never to be shown."""
        totals = dict.fromkeys(("people", "trips", "metres"), 0)
        for block in blocks:
            trips = trips_of(block, bridge_slots)
            frame = self._frame(trips)
            if not (chosen := np.flatnonzero(members_of(frame, self.query.condition))).size:
                continue
            kept = cap_trips(trips.person[chosen], np.ones(chosen.size, np.int64), self.cap, 1)
            totals["people"] += starts_of(trips.person[chosen]).size
            totals["trips"] += int(kept.sum())
            if self.clamp_km:
                metres = np.rint(frame["km"].to_numpy()[chosen] * 1000).astype(np.int64).clip(*self.clamp_m)
                totals["metres"] += int(kept @ (metres - self.centre_m))
        return {total: totals[total] for total in TOTALS[self.measure]}

    @functools.cached_property
    def _fields(self) -> Fields:
        """Categories come from the study's terms, so that an error cannot tell what the events hold."""
        zones = frozenset(zone.id for zone in self.study.zones)
        fields = {"origin": zones, "destination": zones, "day": self._days.to_list(), "weekday": WEEKDAYS}
        return {**fields, "hour": None, **({} if self.study.has_labels else {"km": None})}

    @functools.cached_property
    def _days(self) -> pl.Series:
        first, last = (day.toordinal() for day in self.study.days_of(self.epoch))
        return pl.Series([date.fromordinal(day).isoformat() for day in range(first, last + 1)])

    @functools.cached_property
    def _zones(self) -> pl.DataFrame:
        rows = [(zone.id, zone.lat, zone.lon) for zone in self.study.zones]
        return pl.DataFrame(rows, {"id": pl.String, "lat": pl.Float64, "lon": pl.Float64}, orient="row")

    def _frame(self, trips: Trips) -> pl.DataFrame:
        """A column for each of the fields, in their order."""
        calendar, first = self.study.calendar, self.study.days_of(self.epoch)[0].toordinal()
        hours = np.array([calendar.minute_of(slot) / 60 for slot in range(calendar.slots)])
        origin, destination = self._zones[trips.origin], self._zones[trips.destination]
        ends = (end[axis].to_numpy() for end in (origin, destination) for axis in ("lat", "lon"))
        columns = {
            "origin": origin["id"],
            "destination": destination["id"],
            "day": self._days.gather(trips.day - first),
            "weekday": pl.Series(WEEKDAYS).gather((trips.day - 1) % len(WEEKDAYS)),
            "hour": hours[trips.slot],
            "km": distance_m(*ends) / 1000,
        }
        return pl.DataFrame({name: columns[name] for name in self._fields})
