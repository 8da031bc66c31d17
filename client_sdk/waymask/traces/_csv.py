"""Fixes or labels from delimited text, and Geolife's PLT files.

People edit these files, so an empty cell is skipped and counted but an unreadable one is an error.
"""

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from waymask import delimited
from waymask.delimited import Batch, Layout
from waymask.errors import InputError
from waymask.study.calendar import time_zone
from waymask.traces._fields import fields_in, says_utc
from waymask.traces._tally import NO_POSITION, NO_TIME, NotATrace, Tally, from_e7
from waymask.traces._times import EARLIEST, LATEST, Clock, NoZone

_PLT = Layout(",", 6, ("lat", "lon", "", "altitude", "days", "date", "time utc"), 7, ".")
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a"}
_MOVING = {"activity", "activitysegment", "trip", "move"}
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")
_POSITION = re.compile(r"\d\.\d\d+°?[NSEW]?[,; ]+-?\d{1,3}\.\d\d")
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+\d\d")
_ANGLE = re.compile(
    r"([NSEW]?)\s*([-+]?[\d.]+)\s*(?:°\s*(?:([\d.]+)\s*['′]\s*(?:([\d.]+)\s*[\"″])?)?)?\s*([NSEW]?)"
)


def read_csv(text: TextIO, tally: Tally) -> None:
    head = text.read(delimited.SAMPLE_CHARS)
    layout = _PLT if head.startswith("Geolife trajectory") else _layout(head)
    table = _Table(layout, tally)
    waiting: list[Batch] = []  # until a date shows whether the day or the month comes first
    for batch in delimited.batches(text, layout, head=head):
        waiting.append(batch)
        if tally.clock.settle_date_order(table.dates(batch)):
            while waiting:
                table.take(waiting.pop(0))
    for batch in waiting:
        table.take(batch)


def _is_header(names: Iterable[str]) -> bool:
    parts = fields_in(tuple(names)).keys()
    return parts >= {"lat", "lon"} or parts >= {"time", "label"}


def _layout(head: str) -> Layout:
    try:
        layout = delimited.detect(head, is_header=_is_header)
    except InputError as error:
        raise NotATrace(error.cause, row=error.row) from None
    parts = fields_in(layout.names).keys()
    if parts >= {"time", "lat", "lon"} or (parts >= {"time", "label"} and not parts & {"lat", "lon"}):
        return layout
    if len(layout.names) == 1 or not parts:
        if "encrypted Timeline" in head[:1000]:
            raise NotATrace("this note says that your Timeline is encrypted; export it on the phone instead")
        raise NotATrace(f"no columns such as time, lat and lon; the text starts {head.strip()[:60]!r}")
    missing = " or ".join(part for part in ("time", "lat", "lon") if part not in parts)
    cause = f"there is no {missing} column among {', '.join(layout.names)[:300]}"
    raise NotATrace(cause, row=layout.header_row)


class _Table:
    """Turns batches of rows into columns."""

    def __init__(self, layout: Layout, tally: Tally) -> None:
        self.tally, self.parts = tally, fields_in(layout.names)
        self.position = {part: layout.names.index(name) for part, name in self.parts.items()}
        self.people: set[str] = set()
        if says_utc(self.parts["time"]) or says_utc(self.parts.get("date", "")):
            tally.clock = Clock(UTC)

    def cells(self, batch: Batch, part: str) -> Sequence[str]:
        return batch.columns[self.position[part]]

    def dates(self, batch: Batch) -> Sequence[str]:
        """The cells whose dates may be in doubt: none in a batch that starts and ends with a year."""
        cells = self.cells(batch, "date" if self._apart(batch, "time") else "time")
        return () if cells[0][:4].isdigit() and cells[-1][:4].isdigit() else cells

    def _apart(self, batch: Batch, part: str) -> bool:
        """Whether the date and the time of day have a column each."""
        return "date" in self.parts and any(map(_TIME_OF_DAY.match, self.cells(batch, part)))

    def take(self, batch: Batch) -> None:
        self._check_one_person(batch)
        for part in ("lat", "lon") if "lat" in self.parts else ("label",):
            batch = self._having(batch, part, NO_POSITION if part != "label" else "rows without a label")
        batch = self._having(batch, "time", NO_TIME)
        take = self._take_fixes if "lat" in self.parts else self._take_labels
        if batch.rows:
            take(batch, self._times(batch, "time"))

    def _take_fixes(self, batch: Batch, time: NDArray[np.float64]) -> None:
        lat, lon = self._degrees(batch, "lat", "north", 90), self._degrees(batch, "lon", "east", 180)
        source, time = self._spread(batch, time)
        self.tally.extend(time, lat[source], lon[source], self._accuracy(batch)[source])

    def _take_labels(self, batch: Batch, time: NDArray[np.float64]) -> None:
        self._refuse(batch, "time", ~((time >= EARLIEST) & (time < LATEST)), "not between 1980 and 2100")
        labels = [sys.intern(delimited.unescaped(cell.strip())) for cell in self.cells(batch, "label")]
        if positions := set(filter(_POSITION.search, set(labels))):
            wrong = np.array([label in positions for label in labels])
            self._refuse(batch, "label", wrong, "a position, not a label; split it into columns lat and lon")
        source, time = self._spread(batch, time)
        self.tally.extend_labels(time, [labels[index] for index in source.tolist()])

    def _spread(
        self, batch: Batch, start: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """A row with an end is a stay, unless its type says it moves. Gives each point's row and time."""
        if "end" not in self.parts:
            return np.arange(len(batch.rows)), start
        end = self._times(batch, "end")
        if "kind" in self.parts:
            end[[kind.strip().casefold() in _MOVING for kind in self.cells(batch, "kind")]] = np.nan
        times = list(map(self.tally.times_over, start, np.where(np.isnan(end), start, end)))
        return np.repeat(np.arange(len(batch.rows)), list(map(len, times))), np.concatenate(times)

    def _check_one_person(self, batch: Batch) -> None:
        if "person" in self.parts:
            self.people |= set(map(str.strip, self.cells(batch, "person"))) - {""}
            if len(self.people) > 1:
                raise InputError(
                    f"column {self.parts['person']} names several people; give each a file of their own"
                )

    def _having(self, batch: Batch, part: str, cause: str) -> Batch:
        cells = self.cells(batch, part)
        missing = _MISSING if part != "label" else {""}
        if min(map(len, map(str.strip, cells)), default=0) > 4:
            return batch
        keep = [cell.strip().lower() not in missing for cell in cells]
        self.tally.skip(cause, keep.count(False))
        return batch.where(keep)

    def _times(self, batch: Batch, part: str) -> NDArray[np.float64]:
        cells = self.cells(batch, part)
        if all(map(_ROUNDED.fullmatch, cells)):
            self._refuse(
                batch, part, np.ones(1, bool), "which a spreadsheet has rounded; use the original export"
            )
        if self._apart(batch, part):
            days = self.cells(batch, "date")
            cells = [
                f"{day.strip()} {cell.strip()}" if cell else "" for day, cell in zip(days, cells, strict=True)
            ]
        times = self.tally.clock.all_at_once(cells)
        if times is None:
            times = np.array(list(self._each_time(batch, part, cells)))
        if (serial := (times > 20_000) & (times < 80_000)).all():
            self._refuse(
                batch, part, serial, "a spreadsheet's day number; format the column as date and time"
            )
        return times

    def _each_time(self, batch: Batch, part: str, cells: Sequence[str]) -> Iterator[float]:
        zones = self.cells(batch, "zone") if "zone" in self.parts else [""] * len(batch.rows)
        for row, cell, zone in zip(batch.rows, cells, zones, strict=True):
            try:
                yield _seconds(self.tally.clock, cell.strip(), zone.strip())
            except NoZone as error:
                raise InputError(error.cause, row=row) from None
            except (ValueError, OverflowError) as error:
                raise InputError(f"{self.parts[part]} is {cell[:60]!r}: {error}", row=row) from None

    def _degrees(self, batch: Batch, part: str, side: str, most: int) -> NDArray[np.float64]:
        degrees = self._numbers(batch, part, _angle)
        if self.parts[part].strip().lower().endswith("e7"):
            degrees = from_e7(degrees)
        if side in self.parts:
            negative = [cell.strip().upper() in ("S", "W") for cell in self.cells(batch, side)]
            degrees = np.where(negative, -abs(degrees), degrees)
        self._refuse(batch, part, ~(abs(degrees) <= most), f"but must be degrees from -{most} to {most}")
        return degrees

    def _accuracy(self, batch: Batch) -> NDArray[np.float64]:
        if "accuracy" not in self.parts:
            return np.full(len(batch.rows), np.nan)
        in_feet = re.search(r"\b(ft|feet)\b", self.parts["accuracy"], re.IGNORECASE)
        return self._numbers(batch, "accuracy", _metres) * (0.3048 if in_feet else 1)

    def _numbers(self, batch: Batch, part: str, spelled: Callable[[str], float]) -> NDArray[np.float64]:
        cells = self.cells(batch, part)
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            numbers = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                numbers[index] = spelled(cell.strip())
            except ValueError as error:
                raise InputError(
                    f"{self.parts[part]} is {cell[:60]!r}, {error}", row=batch.rows[index]
                ) from None
        return numbers

    def _refuse(self, batch: Batch, part: str, wrong: NDArray[np.bool_], cause: str) -> None:
        if wrong.any():
            index = int(wrong.argmax())
            cell = self.cells(batch, part)[index].strip()
            raise InputError(f"{self.parts[part]} is {cell[:60]!r}, {cause}", row=batch.rows[index])


def _seconds(clock: Clock, time: str, zone: str) -> float:
    """A row's time, NaN if empty. The row may name its own zone, such as Europe/Paris or +02:00."""
    if not time or not zone:
        return clock.seconds(time) if time else math.nan
    usual, clock.zone = clock.zone, None
    try:
        return clock.seconds(time)
    except NoZone:
        if re.fullmatch(r"(UTC|GMT)?[-+]\d\d?:?(\d\d)?", zone):
            return clock.seconds(f"{time} {zone}")
        clock.zone = time_zone(zone)
        return clock.seconds(time)
    finally:
        clock.zone = usual


def _angle(text: str) -> float:
    """Degrees with a decimal comma, a compass letter, or minutes and seconds."""
    text = text.replace(",", ".").replace("−", "-")
    try:
        return float(text)
    except ValueError:
        parts = _ANGLE.fullmatch(text.upper())
    try:
        if parts:
            size = abs(float(parts[2])) + float(parts[3] or 0) / 60 + float(parts[4] or 0) / 3600
            return -size if parts[2][0] == "-" or (parts[1] or parts[5]) in ("S", "W") else size
    except ValueError:
        pass
    raise ValueError("not a number of degrees")


def _metres(text: str) -> float:
    if text.lower() in _MISSING:
        return math.nan
    if re.fullmatch(r"[1-9]\d{0,2},\d00", text):
        raise ValueError("where the comma could mark thousands or decimals; write it as 1500 or 1.5")
    try:
        return float(text.removesuffix("m").replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError("not a number of metres") from None
