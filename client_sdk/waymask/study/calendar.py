"""Days and slots by a wall clock.

A day starts at 04:00 and always has the same number of slots. When the clock springs forward the
skipped slots are empty; when it falls back, the slot before the change takes in the repeated time.
Times are Unix seconds. A slot's *number* counts across days: `day.toordinal() * slots + slot`.
"""

import functools
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waymask.errors import InputError

DAY_START_HOUR = 4
MIN_SLOT_MINUTES = 15
_UNIX_DAY = date(1970, 1, 1).toordinal()


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"unknown time zone {name!r}; use a name such as America/New_York") from None


@dataclass(frozen=True)
class Calendar:
    tz: str = "UTC"
    slot_minutes: int = 60

    def __post_init__(self) -> None:
        time_zone(self.tz)
        if not MIN_SLOT_MINUTES <= self.slot_minutes <= 720 or 1440 % self.slot_minutes:
            raise InputError(
                f"a slot must divide the day and last {MIN_SLOT_MINUTES} to 720 minutes, "
                f"not {self.slot_minutes}"
            )

    @property
    def slots(self) -> int:
        """Slots in a day."""
        return 1440 // self.slot_minutes

    def number(self, day: date, slot: int = 0) -> int:
        return day.toordinal() * self.slots + slot

    def day_and_slot(self, number: int) -> tuple[date, int]:
        ordinal, slot = divmod(int(number), self.slots)
        return date.fromordinal(ordinal), slot

    def edges(self, day: date) -> NDArray[np.float64]:
        """When each slot of `day` starts, and the last one ends: shape (slots + 1,)."""
        return _edges(self, day.toordinal())

    def start_of(self, number: int) -> float:
        day, slot = self.day_and_slot(number)
        return float(self.edges(day)[slot])

    def numbers_at(self, times: ArrayLike) -> NDArray[np.int64]:
        """The number of the slot that holds each time."""
        times = np.asarray(times, dtype=np.float64)
        if not times.size:
            return np.zeros(times.shape, np.int64)
        # No zone is a day from UTC, so a time's own day is among the four around its UTC date.
        near = np.unique(np.unique(times // 86400).astype(np.int64)[:, None] + _UNIX_DAY + np.arange(-2, 2))
        starts = np.concatenate([_edges(self, int(ordinal))[:-1] for ordinal in near])
        row, slot = np.divmod(np.searchsorted(starts, times, side="right") - 1, self.slots)
        return near[row] * self.slots + slot

    def number_at(self, time: float) -> int:
        return int(self.numbers_at([time])[0])

    def day_at(self, time: float) -> date:
        return self.day_and_slot(self.number_at(time))[0]

    def minute_of(self, slot: int) -> int:
        """Minutes after midnight at which `slot` starts."""
        return (DAY_START_HOUR * 60 + slot * self.slot_minutes) % 1440

    def clock_of(self, slot: int) -> str:
        """When `slot` starts, as HH:MM."""
        return "{:02}:{:02}".format(*divmod(self.minute_of(slot), 60))


@functools.lru_cache(maxsize=4096)
def _edges(calendar: Calendar, ordinal: int) -> NDArray[np.float64]:
    start = datetime.fromordinal(ordinal).replace(hour=DAY_START_HOUR, tzinfo=time_zone(calendar.tz))
    step = timedelta(minutes=calendar.slot_minutes)
    # Two days' worth, as a jump of the clock may reach over the day's end.
    times = np.array([(start + slot * step).timestamp() for slot in range(2 * calendar.slots + 1)])
    edges = np.minimum.accumulate(times[::-1])[::-1][: calendar.slots + 1].copy()
    edges.flags.writeable = False
    return edges
