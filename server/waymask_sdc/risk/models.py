"""Five models of how many classes of each size a population has (compared in Hoshino, 2001).

All are points (α, θ) of Pitman's family: Ewens has α = 0, and multinomial-Dirichlet on K cells has
α = -θ / K. Poisson-gamma and log-series are those two with a random sample size. Each is fitted by its own
likelihood, and compared by the likelihood of the size indices given the sample size, which all five have.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln, chdtrc, digamma, exprel, gammaln

from waymask.errors import InputError, WaymaskError

MODELS = ("pitman", "ewens", "multinomial-dirichlet", "log-series", "poisson-gamma")
_RANDOM_SIZE = ("log-series", "poisson-gamma")
_LOG_THETA = (-12.0, 25.0)
_SIZE_BANDS = (1, 2, 3, 4, 6, 8, 16, 32, 64)  # the edges, for the test of fit
_MOST_SHAPE = 1e6  # the cells are then as good as equally likely


class FitError(WaymaskError):
    """A model says nothing about this sample. That is not the same as no risk."""


class Sample:
    """Size indices: `counts[i]` classes have `sizes[i]` people."""

    def __init__(self, size_indices: Mapping[int, int]) -> None:
        if not size_indices or min(size_indices) < 1 or min(size_indices.values()) < 0:
            raise InputError("size indices map class sizes from 1 up to numbers of classes")
        self.sizes, self.counts = np.array(list(size_indices.items()), np.int64).T
        self.n, self.classes = int(self.sizes @ self.counts), int(self.counts.sum())
        self.uniques = size_indices.get(1, 0)


@dataclass(frozen=True)
class Fit:
    model: str
    alpha: float
    theta: float
    log_likelihood: float

    @property
    def parameters(self) -> int:
        return 2 if self.model == "pitman" else 1

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    def p_value(self, sample: Sample) -> float:
        """Of a chi-squared test on the small classes, which decide the uniques. 1 if there are too few."""
        alpha, theta, n = self.alpha, self.theta, sample.n
        sizes = np.arange(1, min(n, _SIZE_BANDS[-1]))
        choices = -math.log(n + 1) - betaln(sizes + 1, n - sizes + 1)
        expected = np.exp(
            choices + betaln(sizes - alpha, theta + alpha + n - sizes) - betaln(1 - alpha, theta + alpha)
        )
        wanted = np.histogram(sizes, _SIZE_BANDS, weights=expected)[0]
        seen = np.histogram(sample.sizes + 0.5, _SIZE_BANDS, weights=sample.counts)[0]
        seen, wanted = seen[wanted >= 5], wanted[wanted >= 5]
        freedom = len(wanted) - self.parameters
        return float(chdtrc(freedom, ((seen - wanted) ** 2 / wanted).sum())) if freedom > 0 else 1.0

    def expected_uniques(self, population: float, asymptotic: bool = False) -> float:
        """The uniques in a fresh population of this model: exactly, or by the limit for large ones."""
        alpha, theta = self.alpha, self.theta
        if asymptotic:
            return math.exp(gammaln(theta + 1) - gammaln(theta + alpha) + alpha * math.log(population))
        return population * math.exp(self._log_growth(alpha - 1, 1, population))

    def still_unique(self, sample: Sample, population: float) -> float:
        """How many of the sample's uniques are unique in the population."""
        return sample.uniques * math.exp(self._log_growth(self.alpha - 1, sample.n, population))

    def population_uniques(self, sample: Sample, population: float) -> float:
        """The expected uniques of the population that this sample is part of."""
        if population <= sample.n:
            return sample.uniques
        novelty = (self.theta + sample.classes * self.alpha) / (self.theta + sample.n)
        alone = math.exp(self._log_growth(self.alpha - 1, sample.n + 1, population))
        return self.still_unique(sample, population) + (population - sample.n) * max(novelty, 0) * alone

    def population_classes(self, sample: Sample, population: float) -> float:
        """The expected classes: the sum over the population of 1 / class size."""
        if abs(self.alpha) < 1e-6:
            rate = digamma(self.theta + population) - digamma(self.theta + sample.n)
        else:
            rate = self._log_growth(self.alpha, sample.n, population) / self.alpha
        novelty = self.theta + sample.classes * self.alpha
        return float(sample.classes + novelty * rate * exprel(rate * self.alpha))

    def _log_growth(self, power: float, start: float, end: float) -> float:
        """The log of the product of 1 + power / (θ + i), for i from `start` up to `end`."""
        base = self.theta + start
        if self.model in _RANDOM_SIZE:
            return power * math.log1p((end - start) / base)
        if base + power <= 0:
            return -math.inf
        return _log_rising(base + power, end - start) - _log_rising(base, end - start)


def _log_rising(base: float, steps: float) -> float:
    """log of base (base + 1) ... (base + steps - 1), accurate for a huge base too."""
    return float(gammaln(steps) - betaln(base, steps)) if steps > 0 else 0.0


def _log_arrivals(sample: Sample, alpha: float, theta: float) -> float:
    """The part of the likelihood that fixed and random sample sizes share."""
    new = sample.classes - 1
    if abs(alpha) * new < 1e-4 * theta:
        opening = new * math.log(theta + alpha * sample.classes / 2)
    else:
        least = theta / alpha + 1 if alpha > 0 else theta / -alpha - new
        opening = new * math.log(abs(alpha)) + _log_rising(least, new)
    return opening + float(sample.counts @ (gammaln(sample.sizes - alpha) - gammaln(1 - alpha)))


def log_likelihood(sample: Sample, alpha: float, theta: float) -> float:
    """Pitman's sampling formula: the probability of the size indices, given the sample size."""
    orderings = (
        gammaln(sample.n + 1) - sample.counts @ gammaln(sample.sizes + 1) - gammaln(sample.counts + 1).sum()
    )
    return float(orderings) + _log_arrivals(sample, alpha, theta) - _log_rising(theta + 1, sample.n - 1)


def _random_size_likelihood(sample: Sample, alpha: float, theta: float) -> float:
    """Negative binomial cells of mean n / K, up to a constant; log-series is the limit of many cells."""
    n = sample.n
    return (
        _log_arrivals(sample, alpha, theta)
        + math.log(theta)
        - theta * math.log1p(n / theta)
        - n * math.log(n + theta)
    )


def _maximise(function: Callable[[float], float], low: float, high: float) -> float:
    found = minimize_scalar(
        lambda x: -function(x), bounds=(low, high), method="bounded", options={"xatol": 1e-9}
    )
    if not found.success or not math.isfinite(found.fun):
        raise FitError("the likelihood has no maximum that could be found")
    return float(found.x)


def fit_model(size_indices: Mapping[int, int], model: str = "pitman", cells: float | None = None) -> Fit:
    """Maximum likelihood. `cells` is the number of possible combinations, for the models that need it."""
    sample = Sample(size_indices)
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}; use one of {', '.join(MODELS)}")
    if sample.classes == sample.n:
        raise FitError(
            "every record of the sample is unique, so no model can be fitted: take all to be at risk"
        )
    if sample.classes == 1:
        raise FitError("the sample has only one class, so no model can be fitted")
    if model == "pitman":
        alpha = _maximise(lambda a: log_likelihood(sample, a, _best_theta(sample, a)), 0, 1 - 1e-9)
        theta = _best_theta(sample, alpha)
    else:
        alpha, theta = _fit_one_parameter(sample, model, cells)
    if math.log(theta + alpha * (alpha > 0)) > _LOG_THETA[1] - 0.01:
        raise FitError(f"the {model} model's likelihood grows without bound")
    return Fit(model, alpha, theta, log_likelihood(sample, alpha, theta))


def _best_theta(sample: Sample, alpha: float) -> float:
    return (
        math.exp(_maximise(lambda x: log_likelihood(sample, alpha, math.exp(x) - alpha), *_LOG_THETA)) - alpha
    )


def _fit_one_parameter(sample: Sample, model: str, cells: float | None) -> tuple[float, float]:
    if model in ("ewens", "log-series"):
        cells = math.inf
    elif cells is None or cells < sample.classes:
        raise InputError(f"the {model} model needs the number of cells, at least the {sample.classes} seen")
    likelihood = _random_size_likelihood if model in _RANDOM_SIZE else log_likelihood
    highest = min(_LOG_THETA[1], math.log(_MOST_SHAPE * cells))
    theta = math.exp(
        _maximise(lambda x: likelihood(sample, -math.exp(x) / cells, math.exp(x)), _LOG_THETA[0], highest)
    )
    return -theta / cells + 0.0, theta
