from dataclasses import replace
from datetime import date, datetime, timedelta

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from person import START, town
from waymask import Calendar, InputError, Study, Zone
from waymask.study import distance_m, time_zone

TIME_ZONES = [
    "UTC",
    "America/New_York",
    "Asia/Kathmandu",
    "Australia/Lord_Howe",
    "Pacific/Kiritimati",
    "Pacific/Apia",
]


@given(st.sampled_from(TIME_ZONES), st.sampled_from([15, 60, 90, 720]), st.floats(1e9, 2e9))
def test_every_time_lies_in_its_slot(tz, minutes, time):
    calendar = Calendar(tz, minutes)
    number = calendar.number_at(time)
    assert calendar.start_of(number) <= time < calendar.start_of(number + 1)


@pytest.mark.parametrize("tz", TIME_ZONES)
def test_days_join_up_all_year(tz):
    calendar = Calendar(tz, 30)
    edges = np.array([calendar.edges(date(2011, 6, 1) + timedelta(day)) for day in range(366)])
    assert (edges[1:, 0] == edges[:-1, -1]).all() and (np.diff(edges) >= 0).all()


def test_a_day_starts_at_four_and_keeps_its_slots_when_the_clock_changes():
    calendar = Calendar("America/New_York")
    early = datetime(2027, 6, 2, 3, 59, tzinfo=time_zone(calendar.tz)).timestamp()
    assert calendar.day_and_slot(calendar.number_at(early)) == (date(2027, 6, 1), 23)
    assert (np.diff(calendar.edges(date(2027, 3, 13))) / 3600).tolist() == [1] * 22 + [0, 1]
    assert (np.diff(calendar.edges(date(2027, 11, 6))) / 3600).tolist() == [1] * 21 + [2, 1, 1]
    assert calendar.clock_of(21) == "01:00"


@pytest.mark.parametrize(
    "arguments", [("Mars/Olympus",), ("../etc",), ("",), ("UTC", 7), ("UTC", 0), ("UTC", 100)]
)
def test_a_bad_calendar_is_refused(arguments):
    with pytest.raises(InputError):
        Calendar(*arguments)


def square(west, south, side):
    return ((west, south), (west + side, south), (west + side, south + side), (west, south + side))


def test_a_zone_may_have_holes_and_span_180_degrees():
    ring = Zone("ring", 0.5, 0.5, (square(0, 0, 1), square(0.25, 0.25, 0.5)))
    assert ring.contains([0.1, 0.5, 2], [0.1, 0.5, 2]).tolist() == [True, False, False]
    assert ring.area_km2 == pytest.approx(0.75 * 111.195**2, rel=1e-3)
    fiji = Zone("fiji", 0.5, 180.0, (((179.5, 0), (-179.5, 0), (-179.5, 1), (179.5, 1)),))
    assert fiji.contains([0.5] * 3, [179.9, -179.9, 0]).tolist() == [True, True, False]
    assert distance_m(0, 179.5, 0, -179.5) == pytest.approx(111_195, rel=1e-4)


def test_positions_find_their_zones():
    assert town().zones_at([52.51, 52.51, 60], [13.41, 13.47, 13.41]).tolist() == [0, 3, -1]
    assert town().zones_at([], []).tolist() == []


def test_epochs_cover_the_study():
    study = town(days=10, epoch_days=4)
    assert [study.epoch_of(START + timedelta(day)) for day in (-1, 0, 3, 4, 9, 10)] == [
        None,
        0,
        0,
        1,
        2,
        None,
    ]
    assert study.epochs == 3 and study.days_of(2) == (START + timedelta(8), START + timedelta(9))


@pytest.mark.parametrize(
    "zones", [town().zones, (Zone("whole numbers", 1, 1, (square(0, 0, 2),)),), (Zone("a"),)]
)
def test_terms_survive_the_wire(zones):
    study = replace(town(), zones=zones)
    assert Study.from_map(msgpack.unpackb(msgpack.packb(study.to_map()))) == study
    assert replace(study, epsilon=2.0).id != study.id


@pytest.mark.parametrize(
    "change", [{"epsilon": 2.0}, {"version": 2}, {"zones": 5}, {"start": "soon"}, {"days": None}]
)
def test_tampered_terms_are_refused(change):
    with pytest.raises(InputError, match="not a valid study"):
        Study.from_map({**town().to_map(), **change})


@pytest.mark.parametrize(
    "change",
    [
        {"days": 0},
        {"epoch_days": 15},
        {"epsilon": float("inf")},
        {"zones": (Zone("a"), Zone("a"))},
        {"zones": (Zone("a"), *town().zones)},
        {"start": date(9999, 12, 30)},
    ],
)
def test_impossible_terms_are_refused(change):
    with pytest.raises(InputError):
        replace(town(), **change)
