"""A study as its participants see it. Its id is a hash of all its terms, so any change is a new study."""

import functools
import hashlib
import math
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import msgpack
import numpy as np
from numpy.typing import ArrayLike, NDArray

from waymask.errors import InputError
from waymask.study.calendar import Calendar
from waymask.study.zones import Zone

VERSION = 1
MAX_DAYS = 3660
MAX_ZONES = 100_000


@dataclass(frozen=True)
class Study:
    """`epsilon` and `delta` are the most that a device which stays for all `days` can pay."""

    name: str
    calendar: Calendar
    start: date
    days: int
    epoch_days: int
    epsilon: float
    zones: tuple[Zone, ...]
    delta: float = 0.0

    def __post_init__(self) -> None:
        if not 1 <= self.days <= MAX_DAYS:
            raise InputError(f"a study lasts 1 to {MAX_DAYS} days, not {self.days}")
        if not 1 <= self.epoch_days <= self.days:
            raise InputError(f"an epoch lasts from 1 day to the study's {self.days}, not {self.epoch_days}")
        if not 0 < self.epsilon < math.inf:
            raise InputError(f"epsilon must be a number above 0, not {self.epsilon}")
        if not 0 <= self.delta < 1:
            raise InputError(f"delta must be at least 0 and below 1, not {self.delta}")
        if not 1 <= len(self.zones) <= MAX_ZONES:
            raise InputError(f"a study has 1 to {MAX_ZONES:,} zones, not {len(self.zones):,}")
        if not 1970 <= self.start.year < 3000:
            raise InputError(f"a study starts between 1970 and 2999, not on {self.start}")
        if len({zone.lat is None for zone in self.zones}) > 1:
            raise InputError("a study's zones are all areas or all labels")
        name, times = Counter(zone.id for zone in self.zones).most_common(1)[0]
        if times > 1:
            raise InputError(f"{times} zones are named {name!r}")

    @functools.cached_property
    def id(self) -> str:
        return hashlib.sha256(msgpack.packb(self._terms())).hexdigest()[:32]

    @property
    def has_labels(self) -> bool:
        """Whether the zones are labels rather than areas."""
        return self.zones[0].lat is None

    @property
    def epochs(self) -> int:
        return -(-self.days // self.epoch_days)

    def epoch_of(self, day: date) -> int | None:
        """Counted from 0; None outside the study."""
        offset = (day - self.start).days
        return offset // self.epoch_days if 0 <= offset < self.days else None

    def days_of(self, epoch: int) -> tuple[date, date]:
        """The first and the last day of `epoch`."""
        end = min((epoch + 1) * self.epoch_days, self.days)
        return self.start + timedelta(epoch * self.epoch_days), self.start + timedelta(end - 1)

    def zones_at(self, lat: ArrayLike, lon: ArrayLike) -> NDArray[np.int64]:
        """For each position, shape (points,), the first zone that holds it, or -1."""
        found = np.full(np.shape(lat), -1, np.int64)
        south, north = self._latitudes
        for index in np.flatnonzero(((south <= np.c_[lat]) & (np.c_[lat] <= north)).any(0))[::-1]:
            found[self.zones[index].contains(lat, lon)] = index
        return found

    @functools.cached_property
    def _latitudes(self) -> np.ndarray:
        """Each zone's southern and northern edge: shape (2, zones)."""
        corners = ([lat for ring in zone.rings for _, lat in ring] or [math.nan] for zone in self.zones)
        return np.array([(min(lats), max(lats)) for lats in corners]).T

    def to_map(self) -> dict[str, Any]:
        return {"id": self.id, **self._terms()}

    def _terms(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "name": self.name,
            "tz": self.calendar.tz,
            "slot_minutes": self.calendar.slot_minutes,
            "start": self.start.isoformat(),
            "days": self.days,
            "epoch_days": self.epoch_days,
            "epsilon": float(self.epsilon),
            "delta": float(self.delta),
            "zones": [{"id": z.id, "lat": z.lat, "lon": z.lon, "rings": z.rings} for z in self.zones],
        }

    @classmethod
    def from_map(cls, terms: Any) -> "Study":
        """The inverse of `to_map`. Raises InputError if the terms are malformed or do not match their id."""
        try:
            if terms["version"] != VERSION:
                raise InputError("it is of a newer version; update Waymask")
            study = cls(
                name=str(terms["name"]),
                calendar=Calendar(str(terms["tz"]), int(terms["slot_minutes"])),
                start=date.fromisoformat(terms["start"]),
                days=int(terms["days"]),
                epoch_days=int(terms["epoch_days"]),
                epsilon=float(terms["epsilon"]),
                delta=float(terms["delta"]),
                zones=tuple(_zone(zone) for zone in terms["zones"]),
            )
            if study.id != terms["id"]:
                raise InputError("its terms do not match its id")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"not a valid study: {cause}") from None
        return study


def _zone(terms: Any) -> Zone:
    if terms["lat"] is None:
        return Zone(str(terms["id"]))
    zone = Zone(str(terms["id"]), float(terms["lat"]), float(terms["lon"]), terms["rings"])
    if any(len(ring) < 3 for ring in zone.rings):
        raise InputError("a zone's ring has fewer than three corners")
    return zone
