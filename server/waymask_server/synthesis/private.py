"""Reading the table to protect. Its header says what a row is; its rows decide nothing but the counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from waymask.delimited import name_key
from waymask.errors import InputError
from waymask_files import column_names, find_column, read_table, row_of, whole_numbers
from waymask_server.models.scale import People
from waymask_server.models.tally import Tally, tally_people
from waymask_server.synthesis.public import folded, positions
from waymask_server.trips import commonest

MAX_TRIPS = 10**10
HIGHER_CAP = 10
"""Times the cap: the trips that count towards a person's rate of travel."""

_LOT_ROWS = 200_000
_MAY_NAME_PEOPLE = re.compile(
    r"person|people|user|device|pseudonym|participant|rider|travell?er|passenger|customer|subscriber"
    r"|respondent|individual|household|member|driver|vehicle|card|account|phone|employee|worker|commuter"
    r"|student|pupil|patient|client|visitor|cyclist|agent|email|imei|imsi|msisdn|(?<!geo)hash|token|plate"
    r"|^(?!orig|dest|from|to|zone).*id$|^(key|name|who)$"
)
_MAY_COUNT_TRIPS = re.compile(r"^(n|num|numberof|total)?(trips|journeys|flows?|counts)$|^(n|tripcount)$")


@dataclass(frozen=True)
class TripTable:
    """Arrays of shape (rows,). Without `person`, nobody is known to have made two of the trips."""

    person: np.ndarray | None  # numbered from 0
    origin: np.ndarray
    destination: np.ndarray
    band: np.ndarray
    trips: np.ndarray

    def tally(self, cap: int, grain: int) -> Tally:
        if self.person is None:
            none = np.zeros_like(self.trips)
            return Tally(self.origin, self.destination, self.band, none, self.trips, none, cap, grain=1)
        # Some people at a time, which bounds the memory of the sort.
        lots = 1 + len(self.person) // _LOT_ROWS
        lot = (self.person % lots).astype(np.int32)
        columns = self.person, self.origin, self.destination, self.band, self.trips
        rows = (np.flatnonzero(lot == number) for number in range(lots))
        each = ([column[some] for column in columns] for some in rows)
        return Tally.joined([tally_people(p, o, d, b, n, cap, grain) for p, o, d, b, n in each])

    def people(self, cap: int) -> People | None:
        """The table's span counts as one day, and a person's home is where most of their rows start."""
        if self.person is None:
            return None
        trips = np.bincount(self.person, self.trips).astype(np.int64)
        return People(np.ones_like(trips), trips, commonest(self.person, self.origin), 1, HIGHER_CAP * cap)


def read_trips(path: Path, ids: Sequence[str], bands: Sequence[str], person: str | None) -> TripTable:
    """From `origin,destination,count`, or `person,origin,destination` with or without `count`."""
    person = _person_column(column_names(path), person, path)
    text = ["origin", "destination", *([person] if person else []), *(["band"] if bands else [])]
    frame = read_table(path, text, optional=["count"], text=text)
    trips = np.ones(len(frame), np.int64)
    if "count" in frame:
        trips = whole_numbers(frame, "count", path, minimum=0, maximum=MAX_TRIPS).to_numpy()
        if trips.sum(dtype=float) > MAX_TRIPS:
            raise InputError(f"there are more than {MAX_TRIPS:,} trips", path)
    origin, destination = (positions(frame, end, ids, path) for end in ("origin", "destination"))
    band = positions(frame, "band", bands, path, "bands") if bands else np.zeros_like(origin)
    return TripTable(_numbered(frame[person], path) if person else None, origin, destination, band, trips)


def _person_column(names: Sequence[str], chosen: str | None, path: Path) -> str | None:
    """Taking one person's rows for many people's would void the guarantee, so any doubt is an error."""
    keys = {name_key(name): name for name in names}
    for end in ("origin", "destination"):
        find_column(names, end, path)
    if chosen and name_key(chosen) in ("origin", "destination", "count", "band"):
        raise InputError(f"--person must name the column of people, not {chosen!r}", path)
    if chosen or "person" in keys:
        counters = [name for key, name in keys.items() if _MAY_COUNT_TRIPS.search(key)]
        if counters and "count" not in keys:
            raise InputError(
                f"if column {counters[0]!r} holds the number of trips, call it count; otherwise remove it",
                path,
            )
        return find_column(names, chosen or "person", path)
    suspects = [name for key, name in keys.items() if _MAY_NAME_PEOPLE.search(key)]
    if suspects:
        raise InputError(
            f"if column {suspects[0]!r} says who made each trip, pass --person {suspects[0]!r}; "
            "if it holds the number of trips, call it count; otherwise remove it",
            path,
        )
    if "count" not in keys:
        raise InputError(
            f"there must be a column count, or a column person; the columns are {', '.join(names[:40])}", path
        )
    return None


def _numbered(names: pl.Series, path: Path) -> np.ndarray:
    if names.null_count():
        raise InputError(f"{names.name} is empty", path, row_of(path, names.is_null().arg_true()[0]))
    people = names.unique()
    keys = folded(people).str.strip_chars_end(".")
    if keys.n_unique() < len(people):
        one, other, *_ = people.filter(keys == keys.filter(keys.is_duplicated())[0]).sort()
        raise InputError(
            f"{names.name} {one!a} and {other!a} may be one person, who would count twice. "
            "Spell them alike or, if they are two, give them ids that differ by more",
            path,
            row_of(path, (names == other).arg_true()[0]),
        )
    return names.cast(pl.Enum(people)).to_physical().to_numpy().astype(np.int64)
