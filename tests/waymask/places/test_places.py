from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from person import CALENDAR, HOUR, SPOTS, START, at, fixes_of, life, ready, routine
from waymask import Calendar, InputError, Place, Setting, Window
from waymask.places.discovery import find_places
from waymask.places.labelling import label_slots
from waymask.places.readings import fix_readings, label_readings, thinned
from waymask.places.windows import propose_window
from waymask.study import distance_m
from waymask.study.zones import METRES_PER_DEGREE

METRE = 1 / METRES_PER_DEGREE
HOME, WORK = Place(1, "home", 0.0, 0.0, 50), Place(2, "work", 0.1, 0.0, 50)
CLINIC = Place(3, "clinic", 0.2, 0.0, 50, Setting.HIDE)


def readings_of(fixes):
    return fix_readings(fixes.time, fixes.lat, fixes.lon, fixes.accuracy_m)


def labelled(*fixes, hours=4):
    """Each fix is (hour, latitude, accuracy)."""
    time, lat, accuracy_m = np.array(fixes, float).T
    edges = np.arange(hours + 1.0) * HOUR
    slots = label_slots(
        fix_readings(time * HOUR, lat, 0 * lat, accuracy_m), [HOME, WORK, CLINIC], edges[:-1], edges[1:]
    )
    return slots.place.tolist(), slots.touched.tolist()


@pytest.mark.parametrize("noise_m", [5, 20, 40])
def test_each_spot_is_found_once(noise_m):
    rng = np.random.default_rng(1)
    readings = readings_of(fixes_of([routine(rng) for _ in range(30)], 0, rng, noise_m))
    readings["accuracy_m"] = 1.5 * noise_m
    spots = list(find_places(readings, []))
    assert len(spots) == len(SPOTS)
    for lat, lon in SPOTS.values():
        assert min(distance_m(lat, lon, spot.lat, spot.lon) for spot in spots) < noise_m
    known = [Place(id, "", spot.lat, spot.lon, spot.radius_m) for id, spot in enumerate(spots, 1)]
    assert not list(find_places(readings, known))


@pytest.mark.parametrize(("lat", "lon"), [(52.5, 13.4), (-17.0, 180.0), (89.9999, 0.0)])
def test_a_walk_at_one_fix_a_second_has_one_place_where_it_stops(lat, lon):
    metres = np.concatenate([np.arange(-3000.0, 0), np.zeros(1800), np.arange(0.0, -3000, -1)])
    wobble = np.random.default_rng(0).normal(0, 3 * METRE, len(metres))
    walk = fix_readings(np.arange(len(metres)), lat + metres * METRE, (lon + wobble + 180) % 360 - 180, 5)
    (spot,) = find_places(thinned(walk), [])
    assert distance_m(lat, lon, spot.lat, spot.lon) < 25


def test_coarse_fixes_make_no_place():
    readings = readings_of(life(0, 5))
    readings["accuracy_m"] = 1500
    assert not list(find_places(readings, [])) and not list(find_places(readings[:0], []))


def test_a_slot_takes_the_place_that_holds_most_of_it():
    assert labelled((0.1, 0, 10), (0.5, 0, 10), (0.9, 0.1, 10), (1.5, 0.05, 10), (1.2, 0.05, 10))[0][0] == 1
    assert labelled((0.1, 0, 10), (0.3, 0.05, 10), (0.9, 0.06, 10))[0][0] == 0


def test_silence_is_a_stay_only_between_fixes_at_one_place():
    assert labelled((0.5, 0, 10), (3.5, 0, 10))[0] == [1, 1, 1, 1]
    assert labelled((0.3, 0, 10), (3.7, 0.1, 10))[0] == [1, 0, 0, 2]
    assert labelled((0.3, 0, 10), (13.7, 0, 10), hours=14)[0][1:-1] == [0] * 12


@pytest.mark.parametrize(
    ("accuracy_m", "away_m", "visit"),
    [(10, 55, 1), (10, 70, 0), (300, 340, 1), (300, 360, 0), (18_000, 540, 1), (18_000, 5000, 0)],
)
def test_a_hidden_place_reaches_as_far_as_the_accuracy_within_reason(accuracy_m, away_m, visit):
    at_work = [(hour, 0.1, 10) for hour in (0.1, 0.3, 0.5, 0.7)]
    assert labelled(*at_work, (0.99, 0.2 + away_m * METRE, accuracy_m))[1][0] == visit


def test_a_coarse_fix_breaks_a_stay_only_if_it_is_far_away():
    assert labelled((0.5, 0, 10), (2, 0.05, 18_000), (3.5, 0, 10))[0] == [1, 1, 1, 1]
    assert labelled((0.5, 0, 10), (2, 1.0, 18_000), (3.5, 0, 10))[0] == [1, 0, 0, 1]
    assert labelled((0.5, 0, 18_000))[0] == [0, 0, 0, 0]


@given(
    st.lists(
        st.tuples(st.floats(0, 3.99), st.sampled_from([0, 0.1, 0.2, 0.3]), st.sampled_from([5, 900])),
        min_size=1,
    )
)
def test_every_slot_with_a_fix_in_a_hidden_place_is_a_visit(fixes):
    place, touched = labelled(*sorted(fixes))
    assert all(touched[int(hour)] for hour, lat, _ in fixes if lat == 0.2)
    assert all(bits for id, bits in zip(place, touched, strict=True) if id == CLINIC.id)


def test_a_hidden_label_that_reaches_into_a_slot_is_a_visit():
    places = [Place(1, "desk"), Place(2, "therapy", setting=Setting.HIDE)]
    edges = np.arange(4.0) * HOUR
    slots = label_slots(label_readings([0, 3590, 3610], [1, 2, 1]), places, edges[:-1], edges[1:])
    assert (slots.place.tolist(), slots.touched.tolist()) == ([1, 1, 1], [1, 1, 0])


@pytest.mark.parametrize(
    ("text", "window"),
    [
        ("tue,thu 13:00-16:00", Window((1, 3), 780, 960)),
        ("Tuesdays 9.30 to 11", Window((1,), 570, 660)),
        ("Sat - Mon, 22:00 – 2:00", Window((0, 5, 6), 1320, 120)),
        ("mon 0-24", Window((0,), 0, 1440)),
    ],
)
def test_windows_are_read_as_people_type_them(text, window):
    assert Window.parse(text) == window == Window.parse(str(window))


@pytest.mark.parametrize("text", ["", "tue", "13-16", "t 1-2", "someday 1-2", "mon 25-26", "mon 1:75-3"])
def test_a_bad_window_is_refused(text):
    with pytest.raises(InputError):
        Window.parse(text)


def test_a_window_covers_every_slot_that_it_overlaps_across_midnight():
    numbers = CALENDAR.number(START) + np.arange(7 * 24)
    covered = numbers[Window.parse("sun 23:30-01:00").covers(CALENDAR, numbers)]
    assert [CALENDAR.start_of(number) for number in covered] == [at(6, 23), at(6, 24)]


def test_a_window_is_proposed_for_weekly_visits_only():
    dates = [START + timedelta(day) for day in range(56)]
    visited = np.zeros((56, 24), bool)
    visited[[3, 20, 33, 50], [5, 9, 12, 7]] = True
    assert propose_window(visited, dates, CALENDAR) is None
    visited[1::14, 22] = True
    assert str(propose_window(visited, dates, CALENDAR)) == "Wed 01:00-04:00"
    assert propose_window(np.tile(np.arange(24) == 8, (56, 1)), dates, CALENDAR) is None
    assert propose_window(visited[:0], [], Calendar()) is None


def test_filling_gaps_recovers_removed_and_noisy_fixes():
    gap_filling = pytest.importorskip("waymask.places.gap_filling")
    places, fixes = ready(hide=())[0].places(), life(-21, 21)
    rng = np.random.default_rng(0)
    blocks = ((fixes.time - at(-21)) // (5 * HOUR)).astype(int)
    worse = fixes[(rng.random(blocks.max() + 1) < 0.7)[blocks]]
    noisy = rng.random(len(worse)) < 0.3
    worse.lat[noisy] += rng.normal(0, 300 * METRE, noisy.sum())
    worse.accuracy_m[noisy] = 400
    starts = np.arange(at(-21), at(0), HOUR)

    def slots(*parts):
        return label_slots(
            thinned(np.concatenate([*map(readings_of, parts)])), places, starts, starts + HOUR
        ).place

    truth, plain = slots(fixes), slots(worse)
    filled = slots(worse, gap_filling.filling_fixes(worse, places, CALENDAR))
    assert (filled != truth).mean() < 0.7 * (plain != truth).mean()
    assert not len(gap_filling.filling_fixes(worse[:1], places, CALENDAR))
