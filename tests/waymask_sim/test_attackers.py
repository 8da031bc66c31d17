import itertools
from dataclasses import replace

import numpy as np
import pytest

from townsfolk import cohort, recorded

pytest.importorskip("hmmlearn")

from waymask.checks.observer import posterior
from waymask_sim.compare.attackers import bayes, classifier, relearning, weekly
from waymask_sim.compare.case import Case, Variant
from waymask_sim.compare.defences import DEFENCES
from waymask_sim.people import Wishes


@pytest.fixture(scope="module")
def case():
    person = recorded(2, 28, learning_days=21)
    case = Case(person, Variant(Wishes(), 60, 7), cohort([person]).study(1.0), seed=0)
    assert case.visited.any()
    return case


@pytest.mark.parametrize("most_states", [1, 8, 100])
def test_hmmlearn_in_blocks_agrees_with_enumeration(monkeypatch, most_states):
    monkeypatch.setattr(bayes, "_MOST_STATES", most_states)
    rng = np.random.default_rng(0)
    start, moves = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), (5, 3))
    likelihood = rng.random((6, 3)) * (rng.random((6, 3)) > 0.3) + [0, 0.01, 0]
    exact, slots = np.zeros((6, 3)), np.arange(6)
    for path in map(np.array, itertools.product(range(3), repeat=6)):
        chance = start[path[0]] * moves[slots[:-1], path[:-1], path[1:]].prod()
        exact[slots, path] += chance * likelihood[slots, path].prod()
    assert bayes.smooth(start, moves, likelihood) == pytest.approx(exact / exact.sum(1, keepdims=True))


def test_hmmlearn_agrees_with_the_sdks_observer(case):
    masked = DEFENCES["probabilistic"].apply(case)
    sdk = posterior(masked.policy, masked.output, first_day=case.first_day) @ case.visits
    assert bayes.beliefs(case, masked, case.model.chain)[1] == pytest.approx(sdk, abs=1e-9)


@pytest.mark.parametrize(("defence", "holds"), [("adaptive", True), ("naive", False), ("none", False)])
def test_the_own_chain_breaches_delta_only_where_there_is_no_check(case, defence, holds):
    before, after = bayes.beliefs(case, DEFENCES[defence].apply(case), case.model.chain)
    assert ((after - before).max() <= 0.1 + 1e-6) == holds


def test_the_better_chain_never_learns_from_the_week_it_attacks():
    person = recorded(2, 35, learning_days=21)
    true, changed = (Case(person, Variant(Wishes(), 60, 14), cohort([person]).study(1.0), 0) for _ in "12")
    changed.later[:7] = 0
    pairs = zip(true.better_chains, changed.better_chains, strict=True)
    assert [np.array_equal(one.transitions, other.transitions) for one, other in pairs] == [True, False]


def test_laplace_noise_and_coarse_cells_leave_the_true_place_possible(case):
    for name in ("laplace", "coarse", "zone"):
        masked = DEFENCES[name].apply(case)
        assert masked.likelihood[np.arange(len(case.contexts)), case.contexts].all()
    assert not DEFENCES["zone"].apply(case).shown[case.visited.any(1)].any()


def test_the_weekly_watcher_finds_a_standing_gap_unless_every_day_has_it():
    prior, gaps = np.full((28, 4, 1), 0.05), np.zeros((28, 4, 1))
    gaps[:, 1] = np.random.default_rng(0).random((28, 1)) < 0.3
    gaps[2::7, 1] = gaps[:, 3] = 1
    gain = weekly.weekly_gain(gaps, prior)[..., 0]
    assert gain[2::7, 1].min() > 0.3 > np.delete(gain[:, 1], np.s_[2::7]).mean() + 0.2
    assert gain[:, 3] == pytest.approx(0)


@pytest.mark.parametrize("leaks", [True, False])
def test_the_classifier_gains_from_telling_gaps_and_nothing_from_silence(leaks):
    rng = np.random.default_rng(0)
    visited = rng.random((28, 24, 1)) < 0.2
    suspicion = visited * 1.0 if leaks else np.ones(visited.shape)
    known = classifier.Rows(rng.random((visited.size, 1)), visited.ravel(), np.arange(visited.size) // 336)
    seen = replace(known, features=np.hstack([known.features, classifier.evidence(suspicion, 0 * suspicion)]))
    gain = (classifier.cross_predict(seen) - classifier.cross_predict(known))[known.visited]
    assert gain.mean() > 0.6 if leaks else not gain.any()


def test_the_relearning_attacker_gains_only_if_visits_shift_the_gaps():
    person = np.arange(20) // 2
    noise = np.random.default_rng(0).normal(0, 0.02, (20, 1)).repeat(2, axis=1)
    assert abs(relearning.relearning_gains(noise, person)).max() < 1e-3
    assert relearning.relearning_gains(noise + np.array([0.1, 0]), person)[:, 0].mean() > 0.3
    assert np.isnan(relearning.relearning_gains(noise, person % 3)).all()
