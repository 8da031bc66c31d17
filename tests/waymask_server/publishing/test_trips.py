import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waymask_server.models.tally import tally_people
from waymask_server.models.weighing import weighed
from waymask_server.trips import GAP, EventBlock, cap_trips, commonest, trips_of

_ = GAP


def trips(rows, bridge_slots=1):
    person, day, zones = zip(*rows, strict=True)
    found = trips_of(EventBlock(np.array(person), np.array(day), np.array(zones, np.uint32)), bridge_slots)
    return list(zip(found.origin, found.destination, found.day, found.slot, strict=True))


def test_a_trip_is_a_change_of_zone_across_a_short_enough_gap():
    day = [(0, 5, [1, 1, 2, _, 3, _, _, 4])]
    assert trips(day, 0) == [(1, 2, 5, 2)]
    assert trips(day, 1) == [(1, 2, 5, 2), (2, 3, 5, 4)]
    assert len(trips(day, 2)) == 3


def test_trips_cross_the_night_but_not_a_missing_day_or_two_people():
    assert trips([(0, 5, [1, 1]), (0, 6, [2, 2]), (0, 8, [3, 3]), (1, 9, [4, 4])]) == [(1, 2, 6, 0)]


ROWS = st.lists(st.tuples(*(st.integers(0, most) for most in (3, 2, 2, 1, 600))), max_size=25)


@given(ROWS, st.integers(1, 9), st.sampled_from([1, 16]))
def test_nobody_keeps_more_than_the_cap_across_all_periods(rows, cap, grain):
    columns = np.array(rows, np.int64).reshape(-1, 5).T
    made = np.bincount(columns[0], columns[4])
    tally = tally_people(*columns, cap, grain)
    assert tally.parts.sum() == (np.minimum(made, cap) * grain).sum()
    assert (tally.returned >= 0).all() and (tally.returned <= tally.parts).all()
    returned = tally.round_trips().sums(tally.origin * 3 + tally.destination, 9).reshape(3, 3)
    assert (returned == returned.T).all() and not returned.trace()


@given(ROWS, st.integers(1, 9), st.integers(0, 16))
def test_what_one_person_adds_is_within_the_cap_at_any_weight_and_moves_nobody_else(rows, cap, level):
    columns = np.array(rows, np.int64).reshape(-1, 5).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("waymask_server.noise.uniform_below", lambda bounds: bounds // 2)
        each = [
            weighed(tally_people(*some, cap, 16), level) for some in (columns, columns[:, columns[0] != 1])
        ]
    figures = [
        [
            layer.sums(((t.origin * 3 + t.destination) * 2 + t.period) * 34 + t.kind, 612)
            for layer in (t.round_trips(), t.one_way())
        ]
        for t in each
    ]
    added = np.subtract(*figures)
    assert added.min() >= 0 and added.sum() <= each[0].sensitivity


def test_only_a_persons_own_way_back_makes_a_round_trip():
    columns = np.array([[0, 0, 1, 0, 3], [0, 1, 0, 0, 2], [1, 1, 0, 0, 4]]).T
    assert tally_people(*columns, cap=8, grain=1).returned.tolist() == [2, 2]


def test_every_trip_is_as_likely_to_be_kept():
    people, each = 20_000, np.array([1, 5, 2, 12])
    kept = cap_trips(np.arange(people).repeat(4), np.tile(each, people), cap=3, grain=1).reshape(people, 4)
    assert (kept.sum(1) == 3).all() and (kept <= each).all()
    assert np.allclose(kept.mean(0), each * 3 / 20, atol=0.025)


def test_the_commonest_zone_of_each_person():
    assert commonest(np.array([1, 0, 1, 1, 0, 0]), np.array([7, 2, 3, 7, 9, 9])).tolist() == [9, 7]
