import math
from collections import Counter

import numpy as np
import pytest
from scipy.stats import nbinom

import waymask_sdc as sdc
from waymask.errors import InputError
from waymask_sdc.risk.models import Fit, Sample, log_likelihood


def restaurant(alpha, theta, people, seed=0):
    """Each person's class under Pitman's process."""
    rng, classes, joiners, opened = np.random.default_rng(seed), [], [], 0
    for seated, (toss, pick) in enumerate(rng.random((people, 2)).tolist()):
        weight = toss * (theta + seated) - theta - alpha * opened
        if weight < 0:
            classes.append(opened)
            opened += 1
        else:
            classes.append(joiners[int(pick * len(joiners))] if weight < len(joiners) else int(pick * opened))
            joiners.append(classes[-1])
    return classes


def indices(classes):
    return dict(Counter(Counter(classes).values()))


def partitions(total, most):
    if total == 0:
        yield []
    for first in range(1, min(total, most) + 1):
        yield from ([first, *rest] for rest in partitions(total - first, first))


@pytest.mark.parametrize(
    ("alpha", "theta"), [(0.6, 2.0), (0.5, -0.2), (0.0, 3.0), (-0.5, 5.0), (-1e-9, 40.0)]
)
def test_likelihoods_sum_to_one_and_give_the_expectations(alpha, theta):
    samples = [Sample(Counter(sizes)) for sizes in partitions(8, 8)]
    chances = np.exp([log_likelihood(sample, alpha, theta) for sample in samples])
    fit = Fit("pitman", alpha, theta, 0)
    assert chances.sum() == pytest.approx(1)
    assert chances @ [sample.uniques for sample in samples] == pytest.approx(fit.expected_uniques(8))
    given_the_sample = [fit.population_uniques(sample, 50) for sample in samples]
    assert chances @ given_the_sample == pytest.approx(fit.expected_uniques(50))
    classes = [fit.population_classes(sample, 50) for sample in samples]
    assert chances @ classes == pytest.approx(fit.population_classes(Sample({1: 1}), 50))


def test_pitman_is_chosen_and_recovered_on_its_own_data():
    population = restaurant(0.6, 500, 50_000)
    risk, truth = sdc.estimate_population(indices(population[:10_000]), 50_000, 1e9), indices(population)
    assert (risk.model, risk.reliable, len(risk.models)) == ("pitman", True, 5)
    assert risk.models[0].alpha == pytest.approx(0.6, abs=0.03)
    assert risk.population_uniques == pytest.approx(truth[1], rel=0.06)
    assert risk.nonparametric_uniques == pytest.approx(truth[1], rel=0.15)
    assert risk.interval[0] < truth[1] < risk.interval[1]
    assert risk.population_mean_risk == pytest.approx(sum(truth.values()) / 50_000, rel=0.05)


def test_a_finite_table_is_recognised():
    rng = np.random.default_rng(1)
    population = rng.choice(5000, 20_000, p=rng.dirichlet(np.full(5000, 2.0))).tolist()
    risk = sdc.estimate_population(indices(population[:5000]), 20_000, cells=5000)
    assert risk.model == "multinomial-dirichlet"
    assert risk.population_uniques == pytest.approx(indices(population)[1], rel=0.1)


def test_the_random_size_models_maximise_their_own_likelihoods():
    sample, cells = {1: 300, 2: 80, 3: 30, 7: 5}, 2000
    n, classes = 585, 415
    fisher = sdc.fit_model(sample, "log-series").theta
    assert fisher * math.log1p(n / fisher) == pytest.approx(classes)

    def likelihood(shape):
        counts = {0: cells - classes, **sample}
        return nbinom.logpmf(list(counts), shape, shape / (shape + n / cells)) @ list(counts.values())

    shape = -sdc.fit_model(sample, "poisson-gamma", cells).alpha
    assert likelihood(shape) > max(likelihood(shape * 1.001), likelihood(shape / 1.001))


def test_a_census_needs_no_estimate():
    risk = sdc.estimate_population({1: 30, 2: 10, 5: 2}, 60, 1000)
    assert (risk.population_uniques, *risk.interval, risk.nonparametric_uniques) == pytest.approx([30] * 4)


def test_a_small_fraction_is_called_unreliable():
    risk = sdc.estimate_population(indices(restaurant(0.6, 500, 3000)), 300_000)
    assert not risk.reliable
    assert "1%" in risk.doubts[0]


@pytest.mark.parametrize("sample", [{1: 500}, {40: 1}])
def test_a_failed_fit_is_an_error_and_not_zero(sample):
    with pytest.raises(sdc.FitError):
        sdc.estimate_population(sample, 10_000, 1e6)


def test_the_population_holds_the_sample():
    with pytest.raises(InputError, match="population"):
        sdc.estimate_population({1: 5, 2: 5}, 10)


def test_a_model_that_the_sample_rejects_is_not_trusted_alone():
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1.5, 100_000)
    population = rng.choice(len(weights), 100_000, p=weights / weights.sum()).tolist()
    sample, truth = indices(population[:20_000]), indices(population)[1]
    risk, alone = (sdc.estimate_population(sample, 100_000, model=model) for model in (None, "pitman"))
    assert (risk.averaged, alone.averaged) == (True, False)
    assert abs(risk.population_uniques - truth) < 0.8 * abs(alone.population_uniques - truth)
    assert not sdc.estimate_population(indices(restaurant(0.6, 500, 3000)), 30_000).averaged
