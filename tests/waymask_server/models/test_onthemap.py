"""The urn and its privacy conditions, by exact enumeration, and the model's accuracy."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from flows import region, sample, seed_noise, tally_of, total_variation
from waymask_server import noise
from waymask_server.models import onthemap as model
from waymask_server.models.coarsening import OriginTree
from waymask_server.models.concentration import probabilistic_alpha, pure_alpha, trip_delta
from waymask_server.models.flows import Flows
from waymask_server.models.geography import Geography
from waymask_server.models.onthemap import onthemap


def outputs(draws, colours):
    every = itertools.product(range(draws + 1), repeat=colours - 1)
    return np.array([(*some, draws - sum(some)) for some in every if sum(some) <= draws])


def log_chances(weights, draws):
    return stats.dirichlet_multinomial.logpmf(outputs(draws, len(weights)), weights, draws)


def neighbours(colours, cap, sizes):
    """Small tables, each with every way of adding one to `cap` trips."""
    for counts in itertools.product(sizes, repeat=colours):
        for added in itertools.product(range(cap + 1), repeat=colours):
            if 0 < sum(added) <= cap:
                yield np.array(counts), np.add(counts, added)


def chance_of_a_greater_loss(alpha, draws, colours, cap, epsilon, sizes=(0, 1, 40)):
    worst = 0.0
    for one, other in neighbours(colours, cap, sizes):
        p, q = log_chances(one + alpha, draws), log_chances(other + alpha, draws)
        beyond = np.abs(p - q) > epsilon
        worst = max(worst, np.exp(p[beyond]).sum(), np.exp(q[beyond]).sum())
    return worst


@pytest.mark.parametrize("chunk", [2, 100])
def test_the_urn_is_exactly_dirichlet_multinomial(monkeypatch, chunk):
    monkeypatch.setattr(noise, "_CHUNK", chunk)
    weights, seen = np.array([1, 3, 1]), Counter()
    for picks in itertools.product(*(range(5 + 2 * turn) for turn in range(3))):
        left = iter(picks)
        monkeypatch.setattr(noise, "uniform_below", lambda b, left=left: np.array([next(left) for _ in b]))
        seen[tuple(noise.polya_urn(weights, 2, 3))] += 1
    chances = [seen[tuple(output)] / seen.total() for output in outputs(3, 3)]
    assert np.allclose(chances, np.exp(log_chances(weights / 2, 3)), rtol=1e-12)


@pytest.mark.parametrize(("draws", "cap", "epsilon"), [(4, 1, 1.0), (6, 2, 0.5), (9, 3, 2.0)])
def test_the_pure_alpha_bounds_every_output_and_half_of_it_does_not(draws, cap, epsilon):
    alpha = pure_alpha(np.array(draws), epsilon, cap)
    assert chance_of_a_greater_loss(alpha, draws, 2, cap, epsilon, sizes=(0, 1, 1000)) == 0
    assert chance_of_a_greater_loss(alpha / 2, draws, 2, cap, epsilon, sizes=(0, 1, 1000)) > 0


@pytest.mark.parametrize(
    ("draws", "colours", "cap", "epsilon", "delta"),
    [(300, 2, 1, 1.0, 1e-3), (400, 2, 2, 2.0, 1e-5), (40, 3, 1, 1.0, 0.01), (90, 3, 1, 2.0, 1e-3)],
)
def test_the_probabilistic_alpha_keeps_its_delta_and_a_tenth_of_it_does_not(
    draws, colours, cap, epsilon, delta
):
    (alpha,) = probabilistic_alpha(np.array([draws]), np.array([colours]), epsilon, delta, cap)
    assert alpha < 0.9 * pure_alpha(draws, epsilon, cap)
    assert chance_of_a_greater_loss(alpha, draws, colours, cap, epsilon) <= delta
    assert chance_of_a_greater_loss(alpha / 10, draws, colours, cap, epsilon) > delta


def test_delta_holds_for_a_person_with_trips_in_two_urns():
    draws, epsilon, delta = np.array([200, 60]), 2.0, 1e-3
    alphas = probabilistic_alpha(draws, np.array([2, 2]), epsilon, delta, cap=2)
    for rest in (0, 100):
        p, q = (
            np.add.outer(*(log_chances([a + extra, a + rest], m) for a, m in zip(alphas, draws, strict=True)))
            for extra in (0, 1)
        )
        assert max(np.exp(side[np.abs(p - q) > epsilon]).sum() for side in (p, q)) <= delta


@pytest.mark.parametrize(("alpha", "draws", "colours"), [(8.0, 500, 60), (2.0, 100, 200), (30.0, 2000, 10)])
def test_one_trips_delta_bounds_the_true_one_whatever_the_urn_held_and_is_not_far_above(
    alpha, draws, colours
):
    epsilon, drawn, worst = 0.7, np.arange(draws + 1), 0.0
    for own, rest in itertools.product([0, 1, 10], [0, 1, 30, 1000, 100_000]):
        others = (colours - 1) * alpha + rest
        p, q = (stats.betabinom.pmf(drawn, draws, alpha + own + extra, others) for extra in (0, 1))
        excess = (np.maximum(a - math.exp(epsilon) * b, 0).sum() for a, b in ((p, q), (q, p)))
        worst = max(worst, *excess)
    bound = trip_delta(np.array(alpha), np.array(draws), np.array(colours), epsilon, worst / 4)
    assert worst <= bound < 40 * worst


def chance_of_overspending(monkeypatch, epsilon, delta, cap):
    """From an urn that the model really fills, for a person who is alone in their colour."""
    seed_noise(monkeypatch)
    laplace, spent, urns = noise.laplace, [], []
    monkeypatch.setattr(noise, "laplace", lambda c, s, e, *_: spent.append(e) or laplace(c, s, e))
    monkeypatch.setattr(
        noise,
        "polya_urn",
        lambda w, ball, m, urn=noise.polya_urn: urns.append((w / ball, m)) or urn(w, ball, m),
    )
    tally = replace(tally_of(np.array([[2000, 0], [0, 2000]])), cap=cap)
    onthemap(tally, Geography(2, None, loops=True), epsilon, delta)
    weights, draws = urns[0]
    p, q = (log_chances(weights + extra * (weights == weights.min()), draws) for extra in (0, cap))
    beyond = np.abs(p - q) > epsilon - sum(spent)
    return max(np.exp(side[beyond]).sum() for side in (p, q))


@pytest.mark.parametrize(("delta", "cap"), [(0, 1), (0, 3), (1e-4, 1), (1e-4, 3)])
def test_the_models_own_urns_keep_to_what_the_totals_leave(monkeypatch, delta, cap):
    assert chance_of_overspending(monkeypatch, 2.0, delta, cap) <= delta


@pytest.mark.parametrize(("name", "delta"), [("pure_alpha", 0), ("probabilistic_alpha", 1e-4)])
def test_urns_that_forget_the_cap_are_caught(monkeypatch, name, delta):
    real = getattr(model, name)
    monkeypatch.setattr(model, name, lambda *given: real(*given[:-1], 1))
    assert chance_of_overspending(monkeypatch, 2.0, delta, cap=3) > delta


def test_the_share_from_the_prior_counts_public_flows_too(monkeypatch):
    seed_noise(monkeypatch)
    truth, public = 100_000 * np.eye(2, dtype=int), Flows(np.array([0, 1]), np.array([1, 0]), np.ones(2))
    made = onthemap(tally_of(truth), Geography(2, None, loops=True), 5.0, 1e-5, prior=public)
    assert made.prior_share == pytest.approx(1 - made.flows.matrix(2).trace() / 200_000, abs=0.02)


@pytest.mark.parametrize("loops", [True, False])
def test_colours_cover_each_kept_origin_once_and_near_ones_finely(loops):
    geography = Geography(600, region(600)[0].centres, loops)
    leaving = np.arange(600) % 7.0
    tree = OriginTree.of(geography, leaving)
    for destination in (0, 1, 599):
        spans = tree.colours(destination)
        covered = np.concatenate([tree.order[start:end] for start, end in spans])
        assert sorted(covered) == [zone for zone in np.flatnonzero(leaving) if loops or zone != destination]
        nearest = covered[geography.km(covered, np.array(destination)).argmin()]
        sizes = np.diff(spans)[:, 0]
        assert len(spans) < 100 and sizes.repeat(sizes)[covered == nearest] <= 2


def test_delta_and_a_prior_each_bring_the_flows_closer(monkeypatch):
    seed_noise(monkeypatch)
    geography, shares = region(60, misfit=0.8)
    truth, last_year = sample(shares, 200_000), tally_of(sample(shares, 200_000, seed=1))
    prior = Flows(last_year.origin, last_year.destination, last_year.parts)
    pure, with_delta, with_prior = (
        total_variation(truth, onthemap(tally_of(truth), geography, 1.0, **options).flows.matrix(60))
        for options in ({}, {"delta": 1e-5}, {"prior": prior})
    )
    assert with_delta < 0.7 * pure and with_prior < 0.8 * pure


def test_empty_origins_are_dropped(monkeypatch):
    seed_noise(monkeypatch)
    geography, shares = region(40)
    truth = sample(shares, 100_000) * (np.arange(40) >= 20)[:, None]
    assert len(set(onthemap(tally_of(truth), geography, 1.0).flows.origin) & set(range(20))) <= 4
