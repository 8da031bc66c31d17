"""The day of each row, and the periods in which a person keeps one pseudonym. Days count from 1970-01-01."""

import re
from dataclasses import dataclass
from datetime import UTC, date
from os import PathLike

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.traces import EARLIEST, LATEST, Clock
from waymask_files import row_of
from waymask_sdc.microdata.columns import Ints, codes_in

FilePath = str | PathLike[str]

FIRST_DAY, LAST_DAY = (int(np.datetime64(day).astype(np.int64)) for day in ("0001-01-01", "9999-12-31"))
UNIX_ORDINAL = date(1970, 1, 1).toordinal()
_A_MONDAY = 4
_UNITS = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "quarter": (0, 3), "year": (0, 12)}
_PERIOD = re.compile(r"(?:([1-9]\d{0,3})[ -]?)?(d|w|m|q|y)(?:ays?|aily|(?:eek|onth|uarter|ear)(?:s|ly)?)?")
_TIME_OF_DAY = r"(?:T|,? +(?:at )?|_)(\d\d?:\d\d.*|\d\d\.\d\d(?:\.\d\d)?|\d{6}Z?)$"


@dataclass(frozen=True)
class Rotation:
    """A new pseudonym every `count` units, or never. Periods follow the calendar unless `start` is given."""

    count: int = 0
    unit: str = "day"
    start: date | None = None

    @classmethod
    def parse(cls, text: "str | Rotation", start: date | None = None) -> "Rotation":
        if isinstance(text, Rotation):
            return text
        if (plain := str(text).strip().lower()) in ("never", "none"):
            return cls()
        if not (parts := _PERIOD.fullmatch(plain)):
            raise InputError(f"rotate every day, week, month, quarter, year, 14d, 2m or never, not {text!r}")
        rotation = cls(int(parts[1] or 1), next(unit for unit in _UNITS if unit[0] == parts[2]), start)
        if start and start.day != 1 and _UNITS[rotation.unit][1]:
            raise InputError(f"periods of months start on the first of a month, not on {start}")
        return rotation

    def __str__(self) -> str:
        return f"{self.count} {self.unit}{'s' * (self.count > 1)}" if self.count else "never"

    @property
    def rough_days(self) -> float:
        days, months = _UNITS[self.unit]
        return self.count * (days + 30.4 * months) or np.inf

    def bounds(self, days: Ints) -> tuple[Ints, Ints]:
        """The first and the last day of the period of each of `days`."""
        if not self.count:
            return np.full(len(days), FIRST_DAY), np.full(len(days), LAST_DAY)
        length_days, length_months = (self.count * length for length in _UNITS[self.unit])
        origin = self.start.toordinal() - UNIX_ORDINAL if self.start else _A_MONDAY
        if length_days:
            first = days - (days - origin) % length_days
            return first, first + length_days - 1
        months = _convert(days, "D", "M")
        first = months - (months - _convert(np.array(origin), "D", "M")) % length_months
        return _convert(first, "M", "D"), _convert(first + length_months, "M", "D") - 1


def _convert(times: Ints, unit: str, into: str) -> Ints:
    return times.astype(f"datetime64[{unit}]").astype(f"datetime64[{into}]").astype(np.int64)


def as_dates(days: Ints) -> pl.Series:
    return pl.Series(np.clip(days, FIRST_DAY, LAST_DAY)).cast(pl.Date)


def split_times(times: pl.Series, path: FilePath | None = None) -> tuple[Ints, pl.Series]:
    """Each row's day, as it is written, and its time of day as text. Unix times are taken in UTC."""
    text = times.cast(pl.String).str.strip_chars().fill_null("")
    if (unix := _unix_seconds(text)) is not None:
        text = pl.from_epoch(unix, "s").cast(pl.String)
    dates = text.str.replace(_TIME_OF_DAY, "")
    spellings, clock = dates.unique(maintain_order=True), Clock(UTC)
    clock.settle_date_order(spellings.to_list())
    days = []
    for spelling in spellings:
        try:
            days.append(_day(spelling, clock))
        except (ValueError, OverflowError) as error:
            index = (dates == spelling).arg_true()[0]
            value = repr(text[index][:60]) if text[index] else "empty"
            cause = error if "first" in str(error) else "not a date; write it like 2024-06-15"
            raise InputError(f"{times.name} is {value}, {cause}", path, row_of(path, index)) from None
    clocks = text.str.extract(_TIME_OF_DAY).str.strip_prefix("0").str.replace(r"\.0+$", "")
    return np.array(days, np.int64)[codes_in(dates, spellings)], clocks


def _unix_seconds(text: pl.Series) -> pl.Series | None:
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count():
        return None
    in_each_unit = (numbers / 1000**power for power in range(4))
    seconds = next((times for times in in_each_unit if times.is_between(EARLIEST, LATEST).all()), None)
    return None if seconds is None else seconds.cast(pl.Int64)


def _day(spelling: str, clock: Clock) -> int:
    if re.fullmatch(r"\d{8}", spelling):
        return date.fromisoformat(spelling).toordinal() - UNIX_ORDINAL
    first_of_month = "-01" if re.fullmatch(r"\d{4}[-/]\d\d?", spelling) else ""
    return int(clock.seconds(f"{spelling}{first_of_month} 12:00") // 86_400)
