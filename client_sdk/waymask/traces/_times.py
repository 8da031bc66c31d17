"""Times as files spell them, to Unix seconds. A zone, or the order of day and month, is never guessed."""

import functools
import itertools
import operator
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waymask.errors import InputError

EARLIEST, LATEST = 315_532_800, 4_102_444_800  # 1980 and 2100

_UNITS_A_SECOND = (1, 1e3, 1e6, 1e9)
_EPOCH = datetime(1970, 1, 1)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPELLED = re.compile(
    r"(?P<date>.{6,40}?)(?:T|,? +(?:at )?|_)(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?P<utc>Z|UTC|GMT)?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: UTC|\[.+\]| \(.+\))?",
    re.IGNORECASE,
)
_SLASHED = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-]\d\d")


class NoZone(InputError):
    """A time needs a zone that nobody gave."""


class Clock:
    """Reads one file's times, in the file's order. `zone` is for the times that carry none."""

    def __init__(self, zone: tzinfo | None) -> None:
        self.zone = zone
        self.day_first: bool | None = None
        self._last, self._direction = 0.0, 1

    def seconds(self, value: Any) -> float:
        """Raises ValueError, with the cause, for what is not a time."""
        if not isinstance(value, str):
            return _from_number(float(value))
        if value[4:5] == "-" and value[10:11] in ("T", " "):
            try:
                moment = datetime.fromisoformat(value)
            except ValueError:
                moment = self._spelled(value.strip())
        else:
            try:
                number = float(value.replace(",", "."))
            except ValueError:
                moment = self._spelled(value.strip())
            else:
                if not 1.9e13 < number < 2.1e13:
                    return _from_number(number)
                moment = datetime.strptime(value.strip(), "%Y%m%d%H%M%S")
        return moment.timestamp() if moment.tzinfo else self._local(moment, value)

    def all_at_once(self, texts: Sequence[str]) -> NDArray[np.float64] | None:
        """What `seconds` gives, but faster; None unless all are Unix times or all ISO 8601 with a zone."""
        try:
            if texts[0][10:11] in ("T", " "):
                moments = map(datetime.fromisoformat, texts)
                spans = map(operator.sub, moments, itertools.repeat(_EPOCH.replace(tzinfo=UTC)))
                return np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(texts))
            numbers = np.fromiter(map(float, texts), np.float64, len(texts))
        except (TypeError, ValueError):
            return None
        in_each_unit = (numbers / units for units in _UNITS_A_SECOND)
        return next(
            (times for times in in_each_unit if EARLIEST <= times.min() <= times.max() < LATEST), None
        )

    def settle_date_order(self, texts: Sequence[str]) -> bool:
        """Learn from `texts` whether the day or the month comes first; False while that is in doubt."""
        in_doubt = False
        for date in filter(None, map(_SLASHED.match, texts if self.day_first is None else ())):
            first, second = int(date[1]), int(date[2])
            if max(first, second) > 12:
                self.day_first = first > 12
                return True
            in_doubt |= first != second
        return not in_doubt

    def _spelled(self, text: str) -> datetime:
        if re.fullmatch(r"\d{8}T\d{6}\S*", text):
            return datetime.fromisoformat(text)
        parts = _SPELLED.fullmatch(text)
        if not parts:
            if re.fullmatch(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}Z?", text):
                raise ValueError("a date without a time of day")
            raise ValueError("not a date and time; write it like 2024-06-15T10:30:00+02:00")
        hour = int(parts["hour"])
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"].lower() == "p")
        offset = timedelta(hours=int(parts["hours"] or 0), minutes=int(parts["minutes"] or 0))
        zone = (
            timezone(-offset if parts["sign"] == "-" else offset) if parts["sign"] or parts["utc"] else None
        )
        moment = datetime(*read_date(parts["date"], self.day_first), hour, int(parts["minute"]), tzinfo=zone)
        return moment + timedelta(seconds=float((parts["second"] or "0").replace(",", ".")))

    def _local(self, moment: datetime, text: str) -> float:
        """In the hour that a clock repeats, the reading that carries on from the time before."""
        if self.zone is None:
            raise NoZone(
                f"the time {text.strip()!r} has no time zone; name one, as in --tz Europe/Paris or --tz UTC"
            )
        wall = (moment - _EPOCH).total_seconds()
        before, after = _offsets(self.zone, wall // 900)
        time = wall - before
        if after < before:
            onward = [t for t in (time, wall - after) if (t - self._last) * self._direction >= 0]
            time = min(onward or [time], key=lambda t: abs(t - self._last))
        elif time != self._last:
            self._direction = 1 if time > self._last else -1
        self._last = time
        return time


@functools.lru_cache(maxsize=256)
def _offsets(zone: tzinfo, quarter_hour: float) -> tuple[float, float]:
    """Seconds ahead of UTC the first and the second time that a wall clock shows this quarter hour."""
    moment = _EPOCH + timedelta(seconds=quarter_hour * 900)
    wall = moment.replace(tzinfo=UTC).timestamp()
    first, second = (wall - moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return first, second


def _from_number(number: float) -> float:
    """Seconds, or milli-, micro- or nanoseconds: between 1980 and 2100 their ranges do not overlap."""
    for units in _UNITS_A_SECOND:
        if number < LATEST * units:
            return number / units
    return number


@functools.lru_cache(maxsize=256)
def read_date(text: str, day_first: bool | None = None) -> tuple[int, int, int]:
    """Year, month and day. Raises ValueError, with the cause."""
    numbers = re.findall(r"\d+", text)
    named = [
        _MONTHS.index(word[:3]) + 1 for word in re.findall("[a-z]+", text.lower()) if word[:3] in _MONTHS
    ]
    if len(numbers) + len(named) != 3 or len(named) > 1:
        raise ValueError("not a date; write it like 2024-06-15")
    year_first = len(numbers[0]) == 4
    year = int(numbers.pop(0 if year_first else -1))
    year += 0 if year > 99 else 2000 if year < 80 else 1900
    first, second = *named, *map(int, numbers)
    if named or year_first:
        return year, first, second
    if day_first is None and "." not in text and first != second and max(first, second) <= 12:
        raise ValueError("a date that could have the day or the month first; write it like 2024-06-15")
    swapped = day_first if day_first is not None else "." in text or first > 12
    return (year, second, first) if swapped else (year, first, second)
