"""The δ bound by exact enumeration. Each test of a sound check has a broken twin that it must catch."""

from datetime import date

import numpy as np
import pytest

from enumeration import random_chain, worst_gains
from waymask import Chain, plan
from waymask.checks import CHECKS
from waymask.checks.adaptive import belief, check, outlook
from waymask.checks.secrets import Secrets
from waymask.checks.simulatable import Simulatable

DELTA = 0.1
BOUND = DELTA + 1e-9
SECRETS = [([0], []), ([0], [1]), ([0, 1], []), ([(0, 1), 1], [])]


def worst_of(make_policy, seeds=range(4), **options):
    results = np.array([worst_gains(make_policy(seed), **options) for seed in seeds])
    return results[:, 0].max(), results[:, 1].max(), results[:, 2].mean()


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize(("hidden", "withheld"), SECRETS)
def test_no_output_gains_more_than_delta(name, hidden, withheld):
    in_slot, in_day, share = worst_of(
        lambda seed: plan(random_chain(seed, slots=3, contexts=4), hidden, withheld, DELTA, name), range(6)
    )
    assert in_slot <= BOUND
    assert in_day <= BOUND or name != "adaptive"
    assert share > 0.02 or name == "simulatable"


class MaskOnlyHidden(Simulatable):
    def chances(self, view, time, blank=False):
        return self.secrets.showable[:, None] * 1.0


class OnlyTheActualContext(Simulatable):
    """Releases a context if that release alone is safe, and forgets that the gap then tells."""

    def chances(self, view, time, blank=False):
        safe = (self._ahead(self.chain)[time] <= 0).all(1)
        return (safe & self.secrets.showable)[:, None] * 1.0


@pytest.mark.parametrize("broken", [MaskOnlyHidden, OnlyTheActualContext])
def test_enumeration_catches_a_broken_check(broken):
    assert worst_of(lambda seed: broken(random_chain(seed), Secrets.of(3, [0], [], DELTA)))[0] > 3 * DELTA


def rarely_left_alone():
    """Context 1 is withheld and may lead to hidden context 0; context 2 is neither."""
    to_one, on = [[0, 0.08, 0.92]] * 3, [[1, 0, 0], [0.5, 0.5, 0], [0, 0, 1]]
    return Chain([0, 0, 1], [to_one, on])


def test_simulatable_counts_what_a_withheld_context_tells():
    sound = plan(rarely_left_alone(), [0], [1], DELTA, "simulatable")
    assert sound.mask([2, 2, 2]) == [2, None, None]
    assert worst_gains(sound)[0] <= BOUND
    assert worst_gains(MaskOnlyHidden(sound.chain, sound.secrets))[0] > 3 * DELTA


def test_maskit_lets_a_whole_day_gain_more_than_delta():
    def make(name):
        return lambda seed: plan(random_chain(seed, slots=5, rare=0.05), [0], [], DELTA, name)

    assert worst_of(make("probabilistic"), [0, 2])[1] > 1.2 * DELTA
    assert worst_of(make("adaptive"), [0, 2])[1] <= BOUND


def sleeper(seed, stay=0.85):
    """Two slots a day, and whoever is somewhere mostly stays, overnight too."""
    chain = random_chain(seed, slots=2, overnight=True, sparse=False)
    sticky = [stay * np.eye(3) + (1 - stay) * move for move in (chain.transitions, chain.overnight)]
    return Chain(chain.initial, *sticky)


def test_the_bound_holds_across_nights():
    in_slot, in_day, share = worst_of(lambda seed: plan(sleeper(seed), [0], [], DELTA), [0, 2], days=3)
    assert max(in_slot, in_day) <= BOUND
    assert share > 0.05


def test_days_taken_as_independent_break_it():
    chain = sleeper(0)
    forgetful = plan(Chain(chain.initial, chain.transitions), [0], [], DELTA)
    assert worst_gains(forgetful, days=2, chain=chain)[0] > 1.5 * DELTA


def delayed():
    """One slot a day. Context 3 leads to the hidden context 0, but only three days later."""
    night = np.eye(5)[[4, 0, 1, 2, 4]]
    return Chain([0, 0, 0, 0.05, 0.95], np.zeros((0, 5, 5)), night)


@pytest.mark.parametrize("days_ahead", [1, 7])
def test_secrets_beyond_the_horizon_are_covered(days_ahead, monkeypatch):
    monkeypatch.setattr(outlook, "MAX_DAYS_AHEAD", days_ahead)
    assert worst_gains(plan(delayed(), [0], [], DELTA), days=4)[0] <= BOUND
    monkeypatch.setattr(outlook, "_variation", lambda rows, prior: np.zeros(len(rows)))
    assert worst_gains(plan(delayed(), [0], [], DELTA), days=4)[0] > 3 * DELTA


def test_merging_old_secrets_keeps_the_bound(monkeypatch):
    monkeypatch.setattr(belief, "MAX_PAST_DAYS", 1)
    policy = plan(sleeper(0, stay=0.6), [0], [], DELTA)
    assert max(worst_gains(policy, days=3)[:2]) <= BOUND


def test_forgetting_past_secrets_breaks_it(monkeypatch):
    def forget_all(self, known):
        return known._replace(table=known.table[:, : self.first_past], ages=known.ages[:0])

    monkeypatch.setattr(belief.Filter, "_forget", forget_all)
    assert worst_of(lambda seed: plan(random_chain(seed, rare=0.05), [0], [], DELTA))[0] > BOUND


def test_the_weekend_has_its_own_bound():
    weekend = random_chain(4, slots=2, overnight=True, rare=2)
    chain = random_chain(2, slots=2, overnight=True, rare=0.02, weekend=weekend)
    friday = {"days": 2, "first_day": date(2027, 1, 1), "chain": chain}
    assert max(worst_gains(plan(chain, [0], [], DELTA), **friday)[:2]) <= BOUND
    workdays = Chain(chain.initial, chain.transitions, chain.overnight)
    assert worst_gains(plan(workdays, [0], [], DELTA), **friday)[0] > BOUND


def test_a_learned_chain_holds_a_share_of_delta_for_each_rival():
    rival = random_chain(2, rare=0.2)
    policy = plan(random_chain(0, rare=0.03, rivals=[rival]), [0], [], 0.3)
    for chain in (policy.chain, rival):
        in_slot, in_day, share = worst_gains(policy, chain=chain)
        assert in_slot <= 0.3 * check.LEARNED_SHARE.slot
        assert in_day <= 0.3 * check.LEARNED_SHARE.day
        assert share > 0.05
    alone = plan(random_chain(0, rare=0.03), [0], [], 0.3 * check.LEARNED_SHARE.slot)
    assert worst_gains(alone, chain=rival)[0] > 0.3


PROPOSALS = {
    "everything": lambda value, excess: np.ones(value.shape),
    "arbitrary": lambda value, excess: np.cos(1e4 * value) + 0.4,
    "not a number": lambda value, excess: np.where(value > 0.2, np.nan, np.inf),
}


@pytest.mark.parametrize("name", PROPOSALS)
def test_safety_does_not_rest_on_the_optimiser(name, monkeypatch):
    monkeypatch.setattr(check, "propose", PROPOSALS[name])
    assert max(worst_of(lambda seed: plan(random_chain(seed), [0], [], DELTA))[:2]) <= BOUND


def test_without_the_verifier_a_bad_optimiser_leaks(monkeypatch):
    monkeypatch.setattr(check, "propose", PROPOSALS["everything"])
    monkeypatch.setattr(check, "make_safe", lambda proposal, breach: proposal)
    assert worst_of(lambda seed: plan(random_chain(seed), [0], [], DELTA))[0] > 3 * DELTA


@pytest.mark.parametrize("name", CHECKS)
@pytest.mark.parametrize("rare", [1e-9, 1e-40])
def test_tiny_probabilities_do_not_hide_a_breach(name, rare):
    """Context 1 is as rare as the hidden one, and follows it: seeing it would give the visit away."""
    moves = [[[0.5, 0.5, 0], [0, 0.5, 0.5], [rare, rare, 1 - 2 * rare]]] * 3
    policy = plan(Chain([rare, rare, 1 - 2 * rare], moves), [0], [], DELTA, name)
    assert worst_gains(policy)[0] <= BOUND
    assert worst_gains(MaskOnlyHidden(policy.chain, policy.secrets))[0] > 0.5
