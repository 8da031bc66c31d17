from datetime import date, timedelta

import numpy as np

from townsfolk import START, TOWN
from waymask import Setting
from waymask.study.zones import distance_m
from waymask_sim.town import resident


def test_a_date_gives_the_same_fixes_whatever_span_is_asked_for():
    person = resident(TOWN, 5)
    day = person.fixes(START + timedelta(2), 1)
    within = person.fixes(START, 4).between(*TOWN.calendar.edges(START + timedelta(2))[[0, -1]])
    assert list(day) == list(within)
    assert list(day) != list(resident(TOWN, 6).fixes(START + timedelta(2), 1))


def test_fixes_rise_across_a_change_of_the_clock():
    for first in (date(2026, 3, 27), date(2026, 10, 23)):
        assert (np.diff(resident(TOWN, 1).fixes(first, 4).time) > 0).all()


def test_a_quarter_hide_a_place_that_they_go_to_on_some_days():
    everyone = [resident(TOWN, number) for number in range(200)]
    hiders = [person for person in everyone if (person.sensitive, Setting.HIDE) in person.choices]
    assert 35 <= len(hiders) <= 65
    days_there = []
    for person in hiders[:10]:
        fixes = person.fixes(START, 28)
        there = distance_m(fixes.lat, fixes.lon, person.sensitive.lat, person.sensitive.lon) < 50
        days_there.append(len(set(fixes.time[there] // 86400)))
    assert 2 <= np.median(days_there) <= 10


def test_all_places_lie_in_zones_large_enough_for_home_to_be_sent():
    study = TOWN.study(START)
    sites = [site for number in range(50) for site in resident(TOWN, number).places]
    assert (study.zones_at([site.lat for site in sites], [site.lon for site in sites]) >= 0).all()
    assert min(zone.area_km2 for zone in study.zones) > 2
