from datetime import date, timedelta

import numpy as np
import pytest

from enumeration import random_chain
from waymask import Chain, InputError
from waymask.model import learn_chain, learning

DATES = [date(2027, 1, 4) + timedelta(day) for day in range(56)]
WORKDAY = [0] * 4 + [1] * 9 + [0] * 11


def log_likelihood(moves, days):
    return np.log(moves[np.arange(days.shape[1] - 1), days[:, :-1], days[:, 1:]]).mean()


def test_more_days_bring_the_chain_nearer_the_truth():
    truth, rng = random_chain(0, slots=12, contexts=4, overnight=True), np.random.default_rng(0)
    days = np.reshape(truth.sample(rng, 1300), (-1, 12))
    few, many = (
        log_likelihood(learn_chain(days[:count], 4).transitions, days[1000:]) for count in (14, 1000)
    )
    assert few < many
    assert many == pytest.approx(log_likelihood(truth.transitions, days[1000:]), abs=0.01)


def test_held_out_likelihood_smooths_noise_and_keeps_a_timetable():
    noise = learn_chain(np.random.default_rng(0).integers(0, 3, (28, 24)), 3)
    assert abs(noise.transitions - 1 / 3).mean() < 0.06  # plain counts are off by 0.13
    assert learn_chain([WORKDAY] * 28, 3).transitions[3, 0, 1] > 0.85


def test_nothing_is_impossible_even_after_one_day():
    chain = learn_chain([WORKDAY], 5)
    for each in (chain, *chain.rivals):
        assert min(each.initial.min(), each.transitions.min(), each.overnight.min()) > 0


def test_weekends_are_learned_apart_only_where_they_differ():
    chain = learn_chain([WORKDAY if day.weekday() < 5 else [0] * 24 for day in DATES], 2, DATES)
    assert chain.on(2).marginals()[8, 1] > 0.85
    assert chain.on(6).marginals()[8, 1] < 0.2
    alike = np.reshape(
        random_chain(0, slots=24, overnight=True).sample(np.random.default_rng(0), 56), (56, 24)
    )
    assert learn_chain(alike, 3, DATES).weekend is None


def test_a_night_joins_only_days_that_follow_one_another():
    days = [[0] * 12 + [1] * 12] * 20
    assert learn_chain(days, 2, DATES[:20]).overnight[1, 0] > 0.7
    assert learn_chain(days, 2, DATES[:40:2]).overnight[1, 0] < 0.3


def daily_chance(chain, context):
    away = np.arange(chain.contexts) != context
    mass = chain.initial * away
    for move in chain.transitions:
        mass = mass @ move * away
    return 1 - mass.sum()


def test_a_hidden_place_that_was_never_visited_gets_its_floor():
    days = [WORKDAY] * 300
    chain = learn_chain(days, 3, hidden=[2])
    assert daily_chance(learn_chain(days, 3), 2) < 0.005
    for each in (chain, *chain.rivals):
        assert daily_chance(each, 2) >= 0.9 * learning.HIDDEN_VISITS_A_DAY


def test_the_odds_of_a_hidden_place_are_coarse():
    days = np.random.default_rng(0).integers(0, 3, (30, 24))
    entering = learn_chain(days, 3, hidden=[2]).transitions[..., 2]
    assert set(np.round(entering / (1 - entering), 9).flat) <= {0.25, 0.5, 1}
    assert len(set(learn_chain(days, 3).transitions[..., 2].flat)) > 20


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: Chain([0.5, 0.4], [np.eye(2)]), "initial must be probabilities"),
        (lambda: Chain([1, 0], [np.eye(2), [[1, 0], [np.nan, 1]]]), r"transitions\[1, 1\]"),
        (lambda: Chain([1, 0], [[[1.5, -0.5], [0, 1]]]), r"transitions\[0, 0\]"),
        (lambda: Chain([1, 0], np.eye(2)), "must have shape"),
        (lambda: Chain([1, 0], [np.eye(2)], np.eye(3)), "overnight must have shape"),
        (lambda: Chain([1, 0], [np.eye(2)], rivals=[random_chain(0)]), "same slots"),
        (lambda: Chain([1, 0], [np.eye(2)], rivals=[Chain([1, 0], [1 - np.eye(2)])]), "rules out"),
        (lambda: Chain([1] + [0] * 2, [np.eye(3)] * 23, np.eye(3), learn_chain([WORKDAY], 3)), "outermost"),
        (lambda: learn_chain([[0, 1], [0]], 2), "same number of slots"),
        (lambda: learn_chain([[0, 2]], 2), "from 0 to 1"),
        (lambda: learn_chain([[0, 1]], 2, hidden=[5]), "from 0 to 1"),
        (lambda: learn_chain([], 2), "at least one day"),
        (lambda: learn_chain([[0, 1]], 2, DATES), "56 dates"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()
