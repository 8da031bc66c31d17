from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from townsfolk import START, TOWN, recorded, write_fixes, write_labels, write_person
from waymask import InputError, Place, Study
from waymask_sim.cohort import read_cohort
from waymask_sim.people import Wishes
from waymask_sim.zoning import zones_around


def read(path, **options):
    return read_cohort(path, TOWN.calendar, Wishes(), **options)


def test_those_who_cannot_take_part_are_named_with_the_reason(tmp_path):
    for number, days in enumerate((16, 17, 5)):
        write_person(tmp_path / f"p{number}.csv", number, days)
    write_labels(tmp_path / "rooms.csv", 16)
    (tmp_path / "broken.csv").write_text("time,lat,lon\n")
    cohort = read(tmp_path)
    assert [person.name for person in cohort.people] == ["p0", "p1"]
    assert set(cohort.left_out) == {"p2", "rooms", "broken"}
    assert "5 of its days" in cohort.left_out["p2"]
    assert "positions" in cohort.left_out["rooms"]
    study = cohort.study(1.0)
    assert (study.start, study.days) == (START + timedelta(14), 3)


def test_one_persons_many_files_get_a_hint_that_works(tmp_path):
    fixes = recorded(0, 16).readings
    for part in range(2):
        write_fixes(tmp_path / f"{part}.csv", fixes[part * len(fixes) // 2 : (part + 1) * len(fixes) // 2])
    with pytest.raises(InputError, match="--one-person"):
        read(tmp_path)
    assert len(read(tmp_path, one_person=True).people[0].readings) == len(fixes)


@pytest.mark.parametrize("east", [0, 175.98])
def test_zones_cover_daily_life_and_not_a_far_journey(east):
    records = []
    for number in range(6):
        fixes = recorded(number, 15).readings
        away = (np.arange(len(fixes)) > 0.75 * len(fixes)) * (number < 3)
        records.append(replace(fixes, lat=fixes.lat - 30 * away, lon=(fixes.lon + east + 180) % 360 - 180))
    study = Study("", TOWN.calendar, START, 1, 1, 1.0, zones_around(records, 1.0))
    lat, lon = np.concatenate([(fixes.lat, fixes.lon) for fixes in records], axis=1)
    inside = study.zones_at(lat, lon) >= 0
    assert inside[lat > 40].mean() > 0.85
    assert not inside[lat < 40].any()
    assert all(2 <= zone.area_km2 < 20 for zone in study.zones)


def test_random_places_are_never_home_and_are_visited_more_than_once_if_possible():
    places = [Place(1, "Home", is_home=True, visits=14), Place(2, "a", visits=1), Place(3, "b", visits=4)]
    for seed in range(8):
        assert Wishes.parse("Random: 1").pick(places, np.random.default_rng(seed)) == places[2:]
    assert Wishes.parse("home").pick(places, np.random.default_rng(0)) == places[:1]
    assert len(Wishes.parse("random:5").pick(places, np.random.default_rng(0))) == 2


@pytest.mark.parametrize("text", ["work", "random", "random:-1", "random:11"])
def test_other_wishes_are_refused(text):
    with pytest.raises(InputError, match="random:N"):
        Wishes.parse(text)


def test_labels_that_a_guard_would_refuse_leave_out_only_that_person(tmp_path):
    good = write_labels(tmp_path / "good.csv", 16)
    (tmp_path / "wordy.csv").write_text(good.read_text().replace("desk", "desk" * 40))
    cohort = read(tmp_path)
    assert [person.name for person in cohort.people] == ["good"]
    assert "wordy.csv" in cohort.left_out["wordy"]
