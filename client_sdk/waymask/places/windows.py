"""Weekly windows: hours that are blank every week, visit or not.

A visit every Tuesday would show as a gap every Tuesday. A window makes that gap unconditional.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from waymask.errors import InputError
from waymask.study.calendar import DAY_START_HOUR, Calendar

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY, _WEEK = 1440, 7 * 1440
_SPAN = re.compile(r"(.*?)[\s,]*(\d{1,2})(?:[:.](\d\d))?\s*(?:-|–|to)\s*(\d{1,2})(?:[:.](\d\d))?")
_MOST_WEEKDAYS = 4
_CONTRAST = 2.5  # against the other weekdays: a daily habit is one that the chain itself knows


@dataclass(frozen=True)
class Window:
    """Monday is 0; minutes count from midnight. An end at or before the start lies in the next day."""

    weekdays: tuple[int, ...]
    start_minute: int
    end_minute: int

    def __post_init__(self) -> None:
        if not self.weekdays or not set(self.weekdays) <= set(range(7)):
            raise InputError("a window needs one or more weekdays, from 0 (Monday) to 6 (Sunday)")
        if not (0 <= self.start_minute < _DAY and 0 <= self.end_minute <= _DAY):
            raise InputError("a window starts and ends between 00:00 and 24:00")
        object.__setattr__(self, "weekdays", tuple(sorted(set(self.weekdays))))

    @classmethod
    def parse(cls, text: str) -> "Window":
        """Read text such as `tue,thu 13:00-16:00` or `mon-fri 9-12`."""
        found = _SPAN.fullmatch(text.strip().lower()[:200])
        if not found or not found[1] or max(int(found[3] or 0), int(found[5] or 0)) > 59:
            raise InputError(f"a window looks like 'tue,thu 13:00-16:00', not {text!r}")
        weekdays: list[int] = []
        for part in re.split(r"[\s,]+", re.sub(r"\s*-\s*", "-", found[1])):
            first, _, last = part.partition("-")
            start = _weekday(first)
            weekdays += [(start + step) % 7 for step in range((_weekday(last or first) - start) % 7 + 1)]
        start_minute, end_minute = (60 * int(found[at]) + int(found[at + 1] or 0) for at in (2, 4))
        return cls(tuple(weekdays), start_minute, end_minute)

    def __str__(self) -> str:
        days = ",".join(WEEKDAYS[day][:3].title() for day in self.weekdays)
        start, end = ("{:02}:{:02}".format(*divmod(at, 60)) for at in (self.start_minute, self.end_minute))
        return f"{days} {start}-{end}"

    def covers(self, calendar: Calendar, numbers: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which of the slots `numbers`, shape (slots,), overlap the window."""
        length = (self.end_minute - self.start_minute) % _DAY or _DAY
        opens = np.array(self.weekdays) * _DAY + self.start_minute
        # Day 1 of the ordinals is a Monday.
        starts = numbers * calendar.slot_minutes - _DAY + DAY_START_HOUR * 60
        since = (starts[:, None] - opens) % _WEEK
        return ((since < length) | (since > _WEEK - calendar.slot_minutes)).any(1)


def propose_window(visited: NDArray[np.bool_], dates: Sequence[date], calendar: Calendar) -> Window | None:
    """A window round the visits (days, slots), if a third of them recur at one time of the week."""
    weekdays = np.array([day.weekday() for day in dates], int)
    slots = np.arange(calendar.slots)
    within_an_hour = np.abs(slots[:, None] - slots) <= max(60 // calendar.slot_minutes, 1)
    near = visited @ within_an_hour
    recurs = np.zeros((7, calendar.slots), bool)
    for weekday in range(7):
        weeks, others = near[weekdays == weekday], near[weekdays != weekday]
        enough = max(2, min(3, len(weeks)), math.ceil(0.4 * len(weeks)))
        stands_out = weeks.sum(0) * len(others) >= _CONTRAST * others.sum(0) * len(weeks)
        recurs[weekday] = (weeks.sum(0) >= enough) & stands_out
    regular = np.flatnonzero(recurs.any(1)).tolist()
    recurring = visited & (recurs[weekdays] @ within_an_hour)
    if not 1 <= len(regular) <= _MOST_WEEKDAYS or 3 * recurring.sum() < visited.sum():
        return None
    usual = np.flatnonzero(recurring.any(0))
    first, end = max(int(usual[0]) - 1, 0), min(int(usual[-1]) + 2, calendar.slots)
    after_midnight = calendar.minute_of(first) < DAY_START_HOUR * 60
    days = tuple((day + after_midnight) % 7 for day in regular)
    return Window(days, calendar.minute_of(first), calendar.minute_of(end))


def _weekday(word: str) -> int:
    for day, name in enumerate(WEEKDAYS):
        if len(word) >= 2 and f"{name}s".startswith(word):
            return day
    raise InputError(f"{word!r} is not a weekday; use mon, tue, wed, thu, fri, sat or sun")
