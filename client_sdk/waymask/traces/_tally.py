"""Where every format's reader puts what it finds, and the one rule for what counts as a fix."""

import itertools
import math
from array import array
from collections import Counter
from datetime import tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waymask.errors import InputError
from waymask.traces._mixing import files_apart
from waymask.traces._times import EARLIEST, LATEST, Clock, NoZone
from waymask.traces._types import Fixes, Labels, Trace

MAX_FIXES = 50_000_000
MAX_STAY_DAYS = 366
MAX_YEARS_OF_STAYS = 100
STAY_STEP_S = 600

NO_TIME = "points without a time"
NO_POSITION = "entries without a position"
SAVED = "saved waypoints and places"
ROUTE = "points of a planned route"
BAD_TIME = "points whose time is unreadable or not between 1980 and 2100"
BAD_POSITION = "points whose position is unreadable, off the globe or exactly 0, 0"
BAD_SPAN = f"visits that end before they start or last over {MAX_STAY_DAYS} days"
MALFORMED = "entries of an unexpected shape"
REPEATED = "repeats of the same time and position"
CORRECTED = "Timeline guesses that you corrected"
LABELS_BESIDE_FIXES = "labels beside fixes"

_BATCH_FIXES = 4096


class NotATrace(InputError):
    """A file of some other kind. In a folder or an archive it is counted and passed over."""


class Tally:
    def __init__(self, zone: tzinfo | None) -> None:
        self.zone, self.clock = zone, Clock(zone)
        self.skipped: Counter[str] = Counter()
        self.label_times = array("d")
        self.labels: list[str] = []
        self._columns = [array("d") for _ in range(4)]  # time, lat, lon, accuracy_m
        self.edits: list[tuple[float, float, dict[str, Any], bool]] = []  # start, end, segment, by hand
        self._stayed_s = 0.0
        self._files: list[tuple[str, slice]] = []  # each file's name and rows
        self._pending: list[tuple[float, float, float, float]] = []

    def skip(self, cause: str, count: int = 1) -> None:
        self.skipped[cause] += count

    def fix(self, time: Any, lat: Any, lon: Any, accuracy_m: Any = None) -> None:
        """Take one point as its file gives it, or count why not."""
        try:
            self._pending.append((self.clock.seconds(time), float(lat), float(lon), _metres(accuracy_m)))
        except NoZone:
            raise
        except (TypeError, ValueError, OverflowError):
            self.skip(self._fault(time, lat, lon))
        if len(self._pending) >= _BATCH_FIXES:
            self._flush()

    def stay(self, start: Any, end: Any, lat: Any, lon: Any, accuracy_m: Any = None) -> None:
        """A visit, as fixes over its whole span; with only one usable end, as a fix at that end."""
        try:
            first, last = self.clock.seconds(start), self.clock.seconds(end)
            position = float(lat), float(lon), _metres(accuracy_m)
        except NoZone:
            raise
        except (TypeError, ValueError, OverflowError):
            self.fix(start or end, lat, lon, accuracy_m)
            return
        if on_globe(*position[:2]):
            self._pending += [(time, *position) for time in self.times_over(first, last)]
        else:
            self.skip(BAD_POSITION)
        if len(self._pending) >= _BATCH_FIXES:
            self._flush()

    def times_over(self, first: float, last: float) -> list[float]:
        """Both ends of a stay, and evenly spaced times between them, so that every slot sees it."""
        if not 0 <= last - first <= MAX_STAY_DAYS * 86400:
            self.skip(BAD_SPAN)
            return []
        self._stayed_s += last - first
        if self._stayed_s > MAX_YEARS_OF_STAYS * 365 * 86400:
            raise InputError(f"the visits add up to more than {MAX_YEARS_OF_STAYS} years")
        steps = math.ceil((last - first) / STAY_STEP_S)
        return [first + (last - first) * step // steps for step in range(steps)] + [last]

    def extend(self, *columns: NDArray[np.float64]) -> None:
        """Take many points: time, lat, lon and accuracy_m, each of shape (n,)."""
        if self._pending:
            self._flush()
        time, lat, lon, accuracy_m = columns
        placed = on_globe(lat, lon)
        good = placed & (time >= EARLIEST) & (time < LATEST)
        self.skip(BAD_POSITION, int(np.sum(~placed)))
        self.skip(BAD_TIME, int(np.sum(placed & ~good)))
        accuracy_m = np.where((accuracy_m > 0) & (accuracy_m < np.inf), accuracy_m, np.nan)
        for stored, column in zip(self._columns, (time, lat, lon, accuracy_m), strict=True):
            stored.frombytes(column[good].tobytes())
        self._check_size()

    def extend_labels(self, time: NDArray[np.float64], labels: list[str]) -> None:
        self.label_times.frombytes(time.tobytes())
        self.labels += labels
        self._check_size()

    def end_file(self, name: str) -> None:
        if self._pending:
            self._flush()
        self._files.append(
            (name, slice(self._files[-1][1].stop if self._files else 0, len(self._columns[0])))
        )

    def finish(self) -> Trace:
        self._flush()
        columns = [np.frombuffer(column, np.float64) for column in self._columns]
        apart = files_apart([(name, Fixes(*columns)[rows]) for name, rows in self._files])
        order = Fixes(*columns).tidy_order()
        if not isinstance(order, slice):
            self.skip(REPEATED, len(columns[0]) - len(order))
            for column in columns:  # in place and one at a time, to bound the peak memory
                column[: len(order)] = column[order]
            columns = [column[: len(order)] for column in columns]
        fixes, labels = Fixes(*columns), None
        if len(fixes):
            self.skip(LABELS_BESIDE_FIXES, len(self.labels))
        elif self.labels:
            labels = Labels.from_arrays(self.label_times, self.labels)
        return Trace(fixes, labels, dict((+self.skipped).most_common()), apart)

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        values = np.fromiter(itertools.chain.from_iterable(pending), np.float64, 4 * len(pending))
        self.extend(*values.reshape(-1, 4).T)

    def _check_size(self) -> None:
        if len(self._columns[0]) + len(self.labels) > MAX_FIXES:
            raise InputError(f"a trace may hold at most {MAX_FIXES:,} fixes; import part of it")

    def _fault(self, time: Any, lat: Any, lon: Any) -> str:
        if lat in (None, "") or lon in (None, ""):
            return NO_POSITION
        try:
            float(lat), float(lon)
        except (TypeError, ValueError, OverflowError):
            return BAD_POSITION
        return NO_TIME if time in (None, "") else BAD_TIME


def on_globe(lat: Any, lon: Any) -> Any:
    """For numbers or arrays. Receivers without a fix report 0, 0."""
    return (abs(lat) <= 90) & (abs(lon) <= 180) & ((lat != 0) | (lon != 0))


def from_e7(e7: Any) -> Any:
    """Degrees, for numbers or arrays. Some exports hold negative coordinates as unsigned 32-bit numbers."""
    return (e7 - 2.0**32 * (e7 > 18e8)) / 1e7


def _metres(value: Any) -> float:
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError):
        return math.nan
