"""Policies as their users drive them: long streams, saved states, coins and mistakes."""

import random
from collections import Counter

import msgpack
import numpy as np
import pytest

from enumeration import joint, random_chain, worst_gains
from waymask import Chain, InputError, plan
from waymask.checks import CHECKS, load_policy
from waymask.checks.adaptive import check, steering
from waymask.checks.auditing import audit
from waymask.checks.observer import day_gains, posterior, prior
from waymask.model import learn_chain


def homebody(slots, seed=0, contexts=5, **rarity):
    """Stays last about two hours, by day and by night."""
    chain, stay = (
        random_chain(seed, slots, contexts, overnight=True, sparse=False, **rarity),
        np.exp(-12 / slots),
    )
    moves = (stay * np.eye(contexts) + (1 - stay) * move for move in (chain.transitions, chain.overnight))
    return Chain(chain.initial, *moves)


def share_of(output):
    return np.mean([shown is not None for shown in output])


def worst_gain(policy, output):
    gains = (posterior(policy, output) - prior(policy.chain, len(output))) @ policy.secrets.visits
    return max(gains.max(), day_gains(policy, output).max())


@pytest.mark.parametrize("rare", [0.15, 1e-12])
def test_96_slots_and_a_gap_of_days_keep_the_bound(rare, monkeypatch):
    policy, rng = plan(homebody(96, rare=rare, rare_contexts=[0, 4]), [0], [4], 0.1), np.random.default_rng(0)
    days = policy.chain.sample(rng, 6)
    days[110:400] = [0] * 140 + [4] * 150
    days[-30:-25] = [0] * 5
    output = policy.mask(days, rng)
    assert worst_gain(policy, output) <= 0.1
    assert share_of(output) > 0.1
    monkeypatch.setattr(
        check, "make_safe", lambda proposal, breach: (proposal >= 0) * (np.arange(5) % 4 > 0)[:, None]
    )
    broken = plan(policy.chain, [0], [4], 0.1)
    assert worst_gain(broken, broken.mask(days, rng)) > 0.1


def learned_policy():
    rng = np.random.default_rng(1)
    days = np.reshape(homebody(24).sample(rng, 60), (60, 24))
    return plan(learn_chain(days[:40], 5, hidden=[0]), [0], [4], 0.2), days[40:].ravel().tolist(), rng


def test_a_weekly_visit_is_a_gap_on_every_weekday(monkeypatch):
    """Otherwise the other weekdays' releases would single its day out."""
    usual, visit = [1] * 5 + [2] * 10 + [1] * 9, [1] * 5 + [2] * 3 + [0] + [2] * 6 + [1] * 9
    week, rng = [visit, *[usual] * 6], np.random.default_rng(0)
    chain = learn_chain(week * 6, 3, hidden=[0])

    def released():
        return np.not_equal(plan(chain, [0]).mask(np.ravel(week * 5), rng), None).reshape(-1, 24)

    shown = released()
    assert not shown[:, 8].any()
    assert shown.mean() > 0.5
    monkeypatch.setattr(check.Adaptive, "_is_usual_hour", lambda *_: False)
    assert released()[:, 8].any()


def test_a_long_stream_goes_on_releasing_at_bounded_cost(monkeypatch):
    policy, days, rng = learned_policy()
    stream, sizes, output = policy.stream(), [], []
    for context in days:
        output.append(stream.step(context, rng.random()))
        sizes.append(len(stream.save()))
    assert share_of(output[240:]) > 0.6 * share_of(output[:240]) > 0.1
    assert max(sizes[240:]) < 1.5 * max(sizes[:240])
    monkeypatch.setattr(steering, "RESERVE", 0)
    monkeypatch.setattr(steering, "MEMORY_HOURS", 1e9)
    assert share_of(policy.mask(days[:240], rng)[48:]) < 0.5 * share_of(output)


@pytest.mark.parametrize("name", CHECKS)
def test_a_stored_policy_and_state_go_on_as_if_never_stopped(name):
    rng = np.random.default_rng(0)
    chain = learn_chain(np.reshape(homebody(6).sample(rng, 30), (30, 6)), 5, hidden=[0])
    policy, days, coins = plan(chain, [0], [4], 0.3, name), chain.sample(rng, 4), rng.random(24)
    unbroken, stored, state = policy.stream(), policy.to_bytes(), None
    for context, coin in zip(days, coins, strict=True):
        resumed = load_policy(stored).stream(state=state)
        assert resumed.step(context, coin) == unbroken.step(context, coin)
        state = resumed.save()
    assert state == unbroken.save()


def test_a_newer_or_damaged_policy_is_refused():
    with pytest.raises(InputError, match="newer"):
        load_policy(msgpack.packb({"version": 2}))
    with pytest.raises(InputError, match="damaged"):
        load_policy(plan(random_chain(0), [0]).to_bytes()[:-9])


@pytest.mark.parametrize("name", ["probabilistic", "adaptive"])
def test_mask_follows_likelihood(name):
    policy, rng, day = (
        plan(random_chain(0, slots=3, rare=0.1), [0], [], 0.2, name),
        np.random.default_rng(0),
        [1, 2, 2],
    )
    seen = Counter(tuple(policy.mask(day, rng)) for _ in range(500))
    assert len(seen) > 1
    for output, times in seen.items():
        assert times / 500 == pytest.approx(policy.likelihood(day, output), abs=0.07)


def test_default_coins_are_not_numpys_or_pythons_shared_ones():
    policy, outputs = plan(random_chain(0, rare=0.1), [0], [], 0.1, "probabilistic"), set()
    for _ in range(3):
        random.seed(0)
        np.random.seed(0)
        outputs.add(tuple(policy.mask([1, 2, 2, 1] * 40)))
    assert len(outputs) == 3


@pytest.mark.parametrize("name", CHECKS)
def test_a_hidden_context_is_kept_back_however_likely(name):
    assert plan(Chain([0.99, 0.01], [[[1, 0], [0, 1]]]), [0], [], 0.1, name).mask([0, 0]) == [None, None]


@pytest.mark.parametrize("name", CHECKS)
def test_a_day_of_probability_zero_is_suppressed_from_there_on(name):
    chain = Chain([0, 0.5, 0.5], [np.eye(3)] * 3)
    assert plan(chain, [0], [], 0.1, name).mask([1, 1, 2, 2, 2, 2, 2, 2]) == [1, 1, None, None, 2, 2, 2, 2]


@pytest.mark.parametrize("name", CHECKS)
def test_a_blank_slot_shows_nothing(name):
    stream = plan(Chain([0, 1], [np.eye(2)] * 2), [0], [], 0.1, name).stream()
    assert [stream.step(1, 0.0, blank) for blank in (False, True, False)] == [1, None, 1]


@pytest.mark.parametrize("seed", range(4))
def test_hybrid_takes_the_check_that_releases_more(seed):
    policies = [
        plan(random_chain(seed), [0], [], 0.3, name) for name in ("probabilistic", "simulatable", "hybrid")
    ]
    *shares, hybrid = (worst_gains(policy)[2] for policy in policies)
    assert [policy.expected_share(0) for policy in policies[:2]] == pytest.approx(shares)
    assert hybrid == max(shares)


def test_the_observer_agrees_with_enumeration():
    policy, believed = (
        plan(random_chain(0, slots=2, overnight=True), [0], [], 0.2),
        random_chain(2, slots=2, overnight=True),
    )
    table = joint(policy, days=2, chain=believed)
    before = sum(table.values())
    for output, row in table.items():
        assert posterior(policy, output, believed)[:, 0] == pytest.approx(row[1:5] / row[0], abs=1e-9)
        assert day_gains(policy, output, believed)[:, 0] == pytest.approx(
            row[5:] / row[0] - before[5:], abs=1e-9
        )


def test_the_audit_finds_the_bound_in_use_and_the_ceiling_above():
    found = audit(plan(homebody(12), [0], [4], 0.1), np.random.default_rng(0), weeks=3)
    assert 0.08 < found.slot_gains[0] <= 0.1
    assert 0 < found.day_gains[0] <= 0.1
    assert 0.5 * found.ceiling < found.share < found.ceiling


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda chain: plan(chain, [3]), "no context 3"),
        (lambda chain: plan(chain, [-1]), "no context -1"),
        (lambda chain: plan(chain, ["clinic"]), "whole numbers"),
        (lambda chain: plan(chain, 0), "list"),
        (lambda chain: plan(chain, [0], delta=0), "delta"),
        (lambda chain: plan(chain, [0], delta=float("nan")), "delta"),
        (lambda chain: plan(chain, [0], check="best"), "choose from"),
        (lambda chain: plan(chain, [0]).mask([1, 1, 1]), "a day has 4 slots"),
        (lambda chain: plan(chain, [0]).likelihood([1] * 4, [None]), "the output has 1"),
        (lambda chain: plan(chain, [0]).stream().step(1, 1.0), "coin"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake(random_chain(0))
