from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waymask.errors import InputError
from waymask_sdc.pseudonyms import Rotation
from waymask_sdc.pseudonyms.periods import as_dates, split_times


def day_of(text):
    return np.array([text], "datetime64[D]").astype(np.int64)


@pytest.mark.parametrize(
    ("text", "start", "first", "last"),
    [
        ("day", None, "2024-02-14", "2024-02-14"),
        ("Weekly", None, "2024-02-12", "2024-02-18"),
        ("month", None, "2024-02-01", "2024-02-29"),
        ("quarter", None, "2024-01-01", "2024-03-31"),
        ("year", date(2020, 4, 1), "2023-04-01", "2024-03-31"),
        ("10 days", date(2024, 2, 1), "2024-02-11", "2024-02-20"),
        ("never", None, "0001-01-01", "9999-12-31"),
    ],
)
def test_periods_follow_the_calendar_or_their_start(text, start, first, last):
    bounds = Rotation.parse(text, start).bounds(day_of("2024-02-14"))
    assert [str(as_dates(bound)[0]) for bound in bounds] == [first, last]


@given(st.integers(-40_000, 40_000), st.integers(1, 30), st.sampled_from("dwmqy"))
def test_periods_tile_time(day, count, unit):
    rotation = Rotation.parse(f"{count}{unit}")
    first, last = rotation.bounds(np.array([day]))
    assert first <= day <= last
    assert rotation.bounds(last)[0] == first
    assert rotation.bounds(last + 1)[0] == last + 1


@pytest.mark.parametrize("text", ["0d", "fortnight", "7", "", "-1d"])
def test_an_unknown_period_is_refused(text):
    with pytest.raises(InputError, match="rotate every"):
        Rotation.parse(text)


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-25",
        "2024/3/25 9:09",
        "25.03.2024",
        "25.03.24",
        "3/25/2024 11:30 PM",
        "25 Mar 2024",
        "March 25, 2024",
        "2024-03-25T23:30:00-05:00",
        "20240325",
        20240325,
        1711360000,
        1711360000123,
        date(2024, 3, 25),
        datetime(2024, 3, 25, 23, 59),
    ],
)
def test_a_date_is_read_as_people_write_it(written):
    assert split_times(pl.Series("when", [written]))[0] == day_of("2024-03-25")


def test_a_later_row_settles_whether_the_day_comes_first():
    assert split_times(pl.Series(["01/02/2024", "13/02/2024"]))[0][0] == day_of("2024-02-01")


@pytest.mark.parametrize(
    ("odd", "cause"),
    [("01/02/2024", "day or the month first"), ("2024-02-30", "not a date"), (None, "empty")],
)
def test_a_date_in_doubt_is_refused_with_its_row(odd, cause):
    with pytest.raises(InputError, match=f"row 2: when .*{cause}"):
        split_times(pl.Series("when", ["2024-01-01", odd]))
