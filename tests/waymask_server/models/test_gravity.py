import numpy as np
import pytest
from scipy import stats

from flows import region, sample, seed_noise, tally_of, total_variation
from waymask_server.forecast import Town
from waymask_server.models import gravity as model
from waymask_server.models import refining
from waymask_server.models.flows import Flows
from waymask_server.models.geography import Geography
from waymask_server.models.gravity import gravity
from waymask_server.models.noisy import Noisy
from waymask_server.models.posterior import TAIL_WEIGHT, Spread, fit_spread, update
from waymask_server.models.release import Recipe, release
from waymask_server.models.tally import tally_people
from waymask_server.models.weighing import weighed


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    seed_noise(monkeypatch)


def coverage(flows, truth):
    actual = truth[flows.origin, flows.destination]
    return np.mean((flows.low <= actual) & (actual <= flows.high))


def flat_error(truth, epsilon):
    noise = stats.dlaplace.rvs(epsilon, size=truth.shape, random_state=0)
    return total_variation(truth, np.maximum(truth + noise, 0))


@pytest.mark.parametrize(
    ("trips", "epsilon", "most"), [(4000, 0.3, 0.65), (50_000, 0.3, 0.8), (500_000, 1, 1.03)]
)
def test_it_beats_flat_noise_and_knows_its_own_error(trips, epsilon, most):
    geography, shares = region(100)
    truth = sample(shares, trips)
    made = gravity(tally_of(truth), geography, epsilon)
    table, km = made.flows.matrix(100), geography.distances_km
    error = total_variation(truth, table)
    assert error < most * flat_error(truth, epsilon)
    assert made.expected_error == pytest.approx(error, rel=0.25)
    assert coverage(made.flows, truth) > 0.94
    assert table.sum() == pytest.approx(trips, rel=0.05)
    assert np.average(km, weights=table) == pytest.approx(np.average(km, weights=truth), rel=0.08)
    assert total_variation(truth.sum(0), table.sum(0)) < 0.4 * error


def test_2000_people_with_many_trips_over_20_zones_are_within_8_percent():
    rng, errors, covered = np.random.default_rng(0), [], []
    for _ in range(4):
        town = Town.generated(20, rng)
        person, origin, destination, trips = town.trips(2000, 56, rng)
        tally = tally_people(person, origin, destination, 0 * person, trips, cap=8, grain=16)
        made = release(tally, None, town.geography, Recipe("gravity", 1.0))
        flows, tally = made.synthetic.flows, weighed(tally, made.level)
        errors.append(total_variation(Flows(origin, destination, trips).matrix(20), flows.matrix(20)))
        covered.append(
            coverage(
                flows, np.rint(Flows(tally.origin, tally.destination, tally.parts / tally.grain).matrix(20))
            )
        )
        assert (flows.origin != flows.destination).all()
    assert max(errors) < 0.08 and 0.92 < np.mean(covered) < 0.99


@pytest.mark.parametrize(("people", "flows_each"), [(200, 1), (20_000, 60)])
def test_trips_keep_their_weight_among_few_people_or_people_without_a_routine(people, flows_each):
    rng, person = np.random.default_rng(0), np.arange(people).repeat(flows_each)
    origin, destination = rng.integers(10, size=(2, len(person)))
    tally = tally_people(person, origin, destination, 0 * person, 1 + person % 50, cap=8, grain=16)
    assert release(tally, None, region(10)[0], Recipe("gravity", 1.0)).trip_weight == 1


def test_frequent_travellers_get_their_share_of_the_trips():
    person = np.arange(6000)
    tally = tally_people(person, person % 2, 2 + 0 * person, 0 * person, 16 * 4 ** (person % 2), 8, 16)
    made = release(tally, None, Geography(3, None, loops=False), Recipe("gravity", 1.0))
    assert made.trip_weight == 1 / 8
    assert made.synthetic.flows.matrix(3)[:2, 2] == pytest.approx([3000 * 16 / 8, 3000 * 8], rel=0.02)


@pytest.mark.parametrize(("trips", "epsilon"), [(1500, 3.0), (4000, 1.0)])
def test_a_very_sparse_table_with_little_noise_beats_flat_noise_cut_at_its_best_threshold(trips, epsilon):
    geography, shares = region(200)
    truth = sample(shares, trips)
    noisy = truth + stats.dlaplace.rvs(epsilon, size=truth.shape, random_state=0)
    flat = min(total_variation(truth, noisy * (noisy >= least)) for least in range(1, 5))
    assert (
        total_variation(truth, gravity(tally_of(truth), geography, epsilon).flows.matrix(200)) < 0.85 * flat
    )


def test_a_clear_figure_overrules_the_model():
    geography, shares = region(60)
    truth = sample(shares, 20_000)
    far = np.unravel_index(shares.argmin(), shares.shape)
    truth[far] = 300
    assert gravity(tally_of(truth), geography, 1.0).flows.matrix(60)[far] == pytest.approx(300, abs=8)


def test_with_hardly_any_noise_the_truth_comes_back():
    geography, shares = region(30)
    truth = sample(shares, 3000)
    assert total_variation(truth, gravity(tally_of(truth), geography, 100.0).flows.matrix(30)) < 0.003


def test_a_good_prior_helps_and_a_wrong_one_does_little_harm():
    geography, shares = region(80, misfit=1.0)
    truth = sample(shares, 8000)

    def error(rates):
        public = None if rates is None else tally_of(sample(rates, 200_000, seed=1))
        prior = public and Flows(public.origin, public.destination, public.parts)
        return total_variation(truth, gravity(tally_of(truth), geography, 0.3, prior=prior).flows.matrix(80))

    alone = error(None)
    assert error(shares) < 0.8 * alone
    assert error(region(80, seed=5, misfit=1.0)[1]) < 1.1 * alone


def test_replicates_differ_as_much_as_the_truth_does_from_their_mean():
    geography, shares = region(40)
    truth = sample(shares, 20_000)
    draws = np.array([draw.matrix(40) for draw in gravity(tally_of(truth), geography, 0.3, draws=30).draws])
    assert draws.var(0, ddof=1).sum() == pytest.approx(((draws.mean(0) - truth) ** 2).sum(), rel=0.25)


@pytest.mark.parametrize(("trips", "cells", "districts"), [(8000, 0.8, 0.1), (2_000_000, 0.06, 0.01)])
def test_many_zones_go_from_coarse_to_fine_without_a_full_table(monkeypatch, trips, cells, districts):
    monkeypatch.setattr(model, "MAX_DENSE_ZONES", 100)
    monkeypatch.setattr(refining, "MAX_DETAILED_CELLS", 50_000)
    known, shares = region(300)
    truth, geography = sample(shares, trips) * ~np.eye(300, dtype=bool), Geography(300, known.centres, False)
    made = gravity(tally_of(truth), geography, 1.0, draws=1)
    table, district = made.flows.matrix(300), np.eye(8)[known.groups(3)]
    assert "distances_km" not in vars(geography) and not table.trace()
    assert total_variation(truth, table) < cells
    assert total_variation(district.T @ truth @ district, district.T @ table @ district) < districts
    assert table.sum() == pytest.approx(truth.sum(), rel=0.03)
    assert made.draws[0].count.sum() == pytest.approx(truth.sum(), rel=0.05)
    assert coverage(made.flows, truth) > 0.93


@pytest.mark.parametrize(
    ("mean", "seen", "scale"), [(0.2, 3, 1), (5, -9, 8), (40, 70, 8), (900, 500, 300), (3, 0, 500)]
)
def test_the_posterior_on_its_grid_matches_the_sum_over_all_counts(mean, seen, scale):
    spread, counts = Spread(2.0, 0.3), np.arange(200_000)
    excess, reach = spread.clumping + spread.misfit * mean, max(mean, 1)
    tail = -np.diff((reach / (reach + np.arange(200_001))) ** 2)
    weight = TAIL_WEIGHT * mean / reach
    prior = (1 - weight) * stats.nbinom.pmf(counts, mean / excess, 1 / (1 + excess)) + weight * tail
    exact = prior * np.exp(-np.abs(counts - seen) / scale)
    posterior = update(np.array([mean], float), Noisy(np.array([seen], float), scale), spread)
    assert posterior.mean[0] == pytest.approx(np.average(counts, weights=exact), rel=0.03)
    upper = np.searchsorted(np.cumsum(exact), 0.975 * exact.sum())
    assert posterior.quantile(0.975)[0] == pytest.approx(upper, rel=0.05, abs=1)


def test_the_spread_is_recovered_and_stays_near_the_guess_under_heavy_noise():
    rng = np.random.default_rng(0)
    mean = rng.lognormal(2, 1.5, 20_000)
    counts = rng.negative_binomial(mean / (3 + 0.05 * mean), 1 / (4 + 0.05 * mean))
    found = fit_spread(mean, Noisy(counts + rng.laplace(0, 2, mean.size), 2.0), Spread(0.5, 0.5))
    assert 2 < found.clumping < 4.5 and 0.02 < found.misfit < 0.08
    lost = fit_spread(mean / 100, Noisy(rng.laplace(0, 50, mean.size), 50.0), Spread(0.5, 0.5))
    assert lost.clumping < 3 and lost.misfit < 3
