import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from waymask.errors import InputError
from waymask_server import noise

FALSE_ALARM = 1e-7


def fits_laplace(draws, scale):
    edges = np.unique(np.rint(scale * np.array([-3, -2, -1, -0.5, 0, 0.5, 1, 2, 3])))
    expected = np.diff(np.r_[0, stats.dlaplace.cdf(edges, 1 / scale), 1]) * len(draws)
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    return stats.chisquare(seen, expected).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("sensitivity", "epsilon"), [(1, 1.0), (128, 0.7)])
def test_noise_has_its_scale_and_not_one_30_percent_off(sensitivity, epsilon):
    draws = noise.laplace(np.full(12_000, 50), sensitivity, epsilon) - 50
    scale = sensitivity / epsilon
    assert fits_laplace(draws, scale)
    assert not fits_laplace(draws, 0.7 * scale)
    assert not fits_laplace(draws, 1.3 * scale)


def test_seeding_numpy_does_not_repeat_the_noise():
    runs = []
    for _ in range(2):
        np.random.seed(0)
        runs.append((noise.laplace(np.zeros(50, int), 1, 0.1), noise.uniform_below(np.full(50, 1000))))
    assert all((first != second).any() for first, second in zip(*runs, strict=True))


def test_every_chunk_is_noised_and_the_input_is_left_alone(monkeypatch):
    monkeypatch.setattr(noise, "_CHUNK", 7)
    exact = np.zeros((5, 4), np.int64)
    noisy = noise.laplace(exact, 1, 1e-12)
    assert noisy.shape == (5, 4) and noisy.all() and not exact.any()


def test_fractions_are_refused_rather_than_rounded():
    with pytest.raises(TypeError):
        noise.laplace([0.5], 1, 1.0)


@pytest.mark.parametrize("epsilon", [0, -1, math.nan, math.inf, 1e-20])
def test_an_unusable_epsilon_is_refused(epsilon):
    with pytest.raises(InputError, match="epsilon"):
        noise.laplace([1], 1, epsilon)


@given(st.floats(1e-4, 1e4), st.lists(st.floats(1e-3, 10), min_size=1, max_size=8))
def test_shares_never_add_up_to_more_than_the_budget(epsilon, weights):
    assert epsilon * (1 - 1e-12) < sum(map(Fraction, noise.split(epsilon, weights))) <= epsilon


@pytest.mark.parametrize("epsilon", [0.01, 0.3, 1, 5])
def test_the_margin_is_the_least_that_covers(epsilon):
    margin = noise.laplace_margin(1, epsilon)
    assert 2 * stats.dlaplace.sf(margin, epsilon) <= 0.05 < 2 * stats.dlaplace.sf(margin - 1, epsilon)


def test_uniform_numbers_have_no_modulo_bias():
    bound = 3 * 2**61  # plain remainders would fall in the lower two thirds 75% of the time
    low = (noise.uniform_below(np.full(20_000, bound)) < 2**62).mean()
    assert abs(low - 2 / 3) < 0.02
