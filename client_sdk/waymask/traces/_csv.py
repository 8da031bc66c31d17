"""Fixes or labels from delimited text, and Geolife's PLT files.

People edit these files, so an empty cell is skipped and counted but an unreadable one is an error.
"""

import io
import itertools
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC
from operator import itemgetter
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from waymask import delimited
from waymask.delimited import Layout, Row
from waymask.errors import InputError
from waymask.study.calendar import time_zone
from waymask.traces._fields import fields_in, says_utc
from waymask.traces._tally import NO_POSITION, NO_TIME, NotATrace, Tally
from waymask.traces._times import EARLIEST, LATEST, Clock, NoZone

MAX_LINE_CHARS = 1 << 20

_PLT = Layout(",", 6, ("lat", "lon", "", "altitude", "days", "date", "time utc"), 7, ".")
_BATCH_ROWS = 4096
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a"}
_TIME_OF_DAY = re.compile(r"\s*\d\d?:\d\d")
_ROUNDED = re.compile(r"\d([.,]\d{1,5})?E\+\d\d")
_ANGLE = re.compile(
    r"([NSEW]?)\s*([-+]?[\d.]+)\s*(?:°\s*(?:([\d.]+)\s*['′]\s*(?:([\d.]+)\s*[\"″])?)?)?\s*([NSEW]?)"
)


def read_csv(text: TextIO, tally: Tally) -> None:
    head = text.read(delimited.SAMPLE_CHARS) + text.readline(MAX_LINE_CHARS)
    layout = _PLT if head.startswith(("Geolife trajectory", "OziExplorer Track")) else _layout(head)
    table = _Table(layout, tally)
    rows = delimited.data_rows(itertools.chain.from_iterable(_line_blocks(head, text)), layout)
    waiting: list[Row] = []
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        waiting += batch
        if tally.clock.settle_date_order(table.cells(batch, "date" if "date" in table.parts else "time")):
            table.take(waiting)
            waiting = []
    table.take(waiting)


def _line_blocks(block: str, text: TextIO) -> Iterator[Iterable[str]]:
    while block:
        yield io.StringIO(block)
        block = text.read(MAX_LINE_CHARS) + (rest := text.readline(MAX_LINE_CHARS))
        if len(rest) == MAX_LINE_CHARS:
            raise InputError(f"a row is longer than {MAX_LINE_CHARS:,} characters")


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
    cause = f"there is no {missing} column (or, for labels, time and context) among {', '.join(layout.names)[:300]}"
    raise NotATrace(cause, row=layout.header_row)


class _Table:
    """Turns batches of rows into columns."""

    def __init__(self, layout: Layout, tally: Tally) -> None:
        self.tally, self.parts = tally, fields_in(layout.names)
        self.position = {part: layout.names.index(name) for part, name in self.parts.items()}
        self.people: set[str] = set()
        if says_utc(self.parts["time"]):
            tally.clock = Clock(UTC)

    def cells(self, rows: list[Row], part: str) -> list[str]:
        return list(map(itemgetter(self.position[part]), map(itemgetter(1), rows)))

    def take(self, rows: list[Row]) -> None:
        self._check_one_person(rows)
        for part in ("lat", "lon") if "lat" in self.parts else ("label",):
            rows = self._having(rows, part, NO_POSITION if part != "label" else "rows without a label")
        rows = self._having(rows, "time", NO_TIME)
        if not rows:
            return
        time = self._times(rows, "time")
        if "lat" not in self.parts:
            return self._take_labels(rows, time)
        lat, lon = self._degrees(rows, "lat", "north", 90), self._degrees(rows, "lon", "east", 180)
        accuracy_m = self._accuracy(rows)
        if "end" not in self.parts:
            return self.tally.extend(time, lat, lon, accuracy_m)
        kinds = self.cells(rows, "kind") if "kind" in self.parts else [""] * len(rows)
        for kind, start, end, *where in zip(
            kinds, time, self._times(rows, "end"), lat, lon, accuracy_m, strict=True
        ):
            moving = kind.strip().casefold() in ("activity", "activitysegment", "trip", "move")
            self.tally.stay(start, None if moving or math.isnan(end) else end, *where)

    def _take_labels(self, rows: list[Row], time: NDArray[np.float64]) -> None:
        self._refuse(rows, "time", ~((time >= EARLIEST) & (time < LATEST)), "not between 1980 and 2100")
        labels = [sys.intern(delimited.unescaped(cell.strip())) for cell in self.cells(rows, "label")]
        self.tally.extend_labels(time, labels)

    def _check_one_person(self, rows: list[Row]) -> None:
        if "person" in self.parts:
            self.people |= set(map(str.strip, self.cells(rows, "person"))) - {""}
            if len(self.people) > 1:
                raise InputError(
                    f"column {self.parts['person']} names several people; give each a file of their own"
                )

    def _having(self, rows: list[Row], part: str, cause: str) -> list[Row]:
        cells = self.cells(rows, part)
        blank = {""} if part == "label" else _MISSING
        missing = {cell for cell in cells if len(cell) < 7 and cell.strip().lower() in blank}
        kept = (
            [row for row, cell in zip(rows, cells, strict=True) if cell not in missing] if missing else rows
        )
        self.tally.skip(cause, len(rows) - len(kept))
        return kept

    def _times(self, rows: list[Row], part: str) -> NDArray[np.float64]:
        cells = self.cells(rows, part)
        if all(map(_ROUNDED.fullmatch, cells)):
            self._refuse(
                rows, part, np.ones(1, bool), "which a spreadsheet has rounded; use the original export"
            )
        if "date" in self.parts and any(map(_TIME_OF_DAY.match, cells[:20])):
            days = self.cells(rows, "date")
            cells = [
                f"{day.strip()} {cell.strip()}" if cell else "" for day, cell in zip(days, cells, strict=True)
            ]
        clock, times = self.tally.clock, np.empty(len(rows))
        zones = self.cells(rows, "zone") if "zone" in self.parts else itertools.repeat("")
        for index, (cell, zone) in enumerate(zip(cells, zones, strict=False)):
            try:
                times[index] = (
                    _in_zone(clock, cell, zone) if zone else clock.seconds(cell) if cell else math.nan
                )
            except NoZone as error:
                raise InputError(error.cause, row=rows[index][0]) from None
            except (ValueError, OverflowError) as error:
                raise InputError(
                    f"{self.parts[part]} is {cell[:60]!r}: {error}", row=rows[index][0]
                ) from None
        serial = (times > 20_000) & (times < 80_000)
        if serial.all():
            self._refuse(rows, part, serial, "a spreadsheet's day number; format the column as date and time")
        return times

    def _degrees(self, rows: list[Row], part: str, side: str, most: int) -> NDArray[np.float64]:
        degrees = self._numbers(rows, part, _angle)
        if self.parts[part].strip().lower().endswith("e7"):
            degrees = np.where(degrees > 18e8, degrees - 2**32, degrees) / 1e7
        if side in self.parts:
            negative = [cell.strip().upper() in ("S", "W") for cell in self.cells(rows, side)]
            degrees = np.where(negative, -abs(degrees), degrees)
        self._refuse(rows, part, ~(abs(degrees) <= most), f"but must be degrees from -{most} to {most}")
        return degrees

    def _accuracy(self, rows: list[Row]) -> NDArray[np.float64]:
        if "accuracy" not in self.parts:
            return np.full(len(rows), np.nan)
        in_feet = re.search(r"\b(ft|feet)\b", self.parts["accuracy"], re.IGNORECASE)
        return self._numbers(rows, "accuracy", _metres) * (0.3048 if in_feet else 1)

    def _numbers(self, rows: list[Row], part: str, spelled: Callable[[str], float]) -> NDArray[np.float64]:
        cells = self.cells(rows, part)
        try:
            return np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            numbers = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                numbers[index] = spelled(cell.strip())
            except ValueError as error:
                raise InputError(
                    f"{self.parts[part]} is {cell[:60]!r}, {error}", row=rows[index][0]
                ) from None
        return numbers

    def _refuse(self, rows: list[Row], part: str, wrong: NDArray[np.bool_], cause: str) -> None:
        if wrong.any():
            row, cells = rows[int(wrong.argmax())]
            raise InputError(f"{self.parts[part]} is {cells[self.position[part]][:60]!r}, {cause}", row=row)


def _in_zone(clock: Clock, time: str, zone: str) -> float:
    """A time in a row that names its own zone, such as Europe/Paris or +02:00."""
    usual, clock.zone = clock.zone, None
    try:
        return clock.seconds(time) if time else math.nan
    except NoZone:
        if re.fullmatch(r"\s*(UTC|GMT)?[-+]\d\d?:?(\d\d)?\s*", zone):
            return clock.seconds(f"{time.strip()} {zone.strip()}")
        clock.zone = time_zone(zone.strip())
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
