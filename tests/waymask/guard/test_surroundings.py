"""Places that lie on or in one that is protected. Each test must fail on a broken mechanism."""

from dataclasses import replace

import numpy as np
import pytest

from person import HOUR, SPOTS, START, also_broken, at, fixes_of, life, live, ready, released, spot, town
from waymask import Place, Setting, Zone
from waymask.guard import _deciding, _model, _releasing
from waymask.places import labelling, nearness
from waymask.places.readings import fix_readings
from waymask.study.zones import METRES_PER_DEGREE

METRE = 1 / METRES_PER_DEGREE


def patch(owner, name, value):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, value)


def wholes_alone(wholes, places):
    return {whole.id for whole in wholes}


@also_broken(
    circle_only=patch(labelling, "parts_of", lambda place, places: []),
    left_out_of_the_model=patch(_model, "part_ids", wholes_alone),
)
def test_a_stay_at_a_shared_place_is_a_visit_to_a_hidden_one_added_on_it(_):
    guard, clock = ready(hide=(), delay_hours=0)
    gym = spot(guard, "gym")
    hidden = guard.add_place("on the gym", gym.lat + 35 * METRE, gym.lon, radius_m=20)
    clock.now = at(1)
    day = fixes_of([["home"] * 14 + ["gym"] * 2 + ["home"] * 8], 0, np.random.default_rng(0), noise_m=0)
    day.accuracy_m[:] = 5
    guard.add_fixes(day)
    assert gym.id not in released(guard)
    assert set(guard.contexts(START, START)[0, 14:16]) == set(guard.model().hidden[hidden.id])


def test_a_slot_is_never_named_by_a_fix_that_may_lie_in_a_hidden_place():
    cafe, clinic = Place(1, "cafe", 0.0, 0.0, 40), Place(2, "clinic", 120 * METRE, 0.0, 40, Setting.HIDE)
    doubtful_then_away = fix_readings([0.95 * HOUR, 1.9 * HOUR], [50 * METRE, 1.0], [0, 0], [60, 10])
    edges = np.arange(3.0) * HOUR
    slots = labelling.label_slots(doubtful_then_away, [cafe, clinic], edges[:-1], edges[1:])
    assert (slots.place[1], slots.touched[1]) == (cafe.id, 1)


def test_a_district_is_no_part_of_a_place_in_it():
    house, district = Place(1, "house", 0.0, 0.0, 40), Place(2, "district", 500 * METRE, 0.0, 2000)
    assert nearness.parts_of(house, [house, district]) == [house]
    assert nearness.parts_of(district, [house, district]) == [house, district]


def share_parts(monkeypatch):
    monkeypatch.setattr(_deciding, "releasable", lambda places: places)
    monkeypatch.setattr(_model, "part_ids", wholes_alone)


@also_broken(shares_parts=share_parts)
def test_a_place_in_an_area_that_is_never_shown_is_withheld_without_a_study_too(_):
    guard, clock = ready(hide=(), delay_hours=0)
    lat, lon = SPOTS["work"]
    guard.add_place("campus", lat + 300 * METRE, lon, 400, Setting.NEVER_SHOW_AREA)
    live(guard, clock, 0, 1)
    assert any(released(guard)) and spot(guard, "work").id not in released(guard)


@also_broken(
    centre_only=patch(_releasing, "reaches", lambda area, zone: zone.contains([area.lat], [area.lon]))
)
def test_a_wide_area_closes_every_zone_that_it_reaches(_):
    guard, _ = ready(hide=())
    guard.add_place("north", 52.52 + 4990 * METRE, 13.43, 5000, Setting.NEVER_SHOW_AREA)
    assert guard.preview(study=town()).zones == (0, 2, 3)
    guard.add_place("all", 52.535, 13.44, 4000, Setting.NEVER_SHOW_AREA)
    assert guard.preview(study=town()).zones == ()


@pytest.mark.parametrize(
    ("lat", "lon", "expected"),
    [(0.05, 179.95, True), (0.05, -179.8995, True), (0.05, -179.898, False), (0.05, 0.0, False)],
)
def test_a_place_reaches_a_zone_across_180_degrees(lat, lon, expected):
    zone = Zone("z", 0.05, 180.0, (((179.9, 0), (-179.9, 0), (-179.9, 0.1), (179.9, 0.1)),))
    assert nearness.reaches(Place(1, "x", lat, lon, 100), zone) == expected


@also_broken(home_alone=patch(_releasing, "part_ids", wholes_alone))
def test_a_place_on_a_home_is_not_sent_in_a_small_zone(_):
    home = Place(1, "home", *SPOTS["home"], 40, reviewed=True, is_home=True)
    garden = replace(home, id=2, lat=home.lat + 30 * METRE, is_home=False)
    assert _releasing.zones_of([home, garden], town()) == {1: 0, 2: 0}
    assert _releasing.zones_of([home, garden], town(height=0.012)) == {}


def test_a_clinic_that_a_loaded_model_shares_stays_hidden():
    phone, clock = ready(hide=(), delay_hours=0)
    lat, lon = SPOTS["clinic"]
    phone.add_place("clinic", lat + 35 * METRE, lon, radius_m=20)
    phone.load_model(ready(hide=())[0].save_model())
    phone.configure(delta=0.9)
    clock.now, days = at(8), life(0, 8)
    days.accuracy_m[:] = 1
    phone.add_fixes(days)
    assert {release.zone for release in phone.releases(study=town())} == {0, 1, 2, None}
