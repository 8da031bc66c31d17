"""How many people are unique in the population, judged from a simple random sample of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from waymask.errors import InputError
from waymask_sdc.risk.models import MODELS, Fit, FitError, Sample, fit_model

_LEAST_FRACTION = 0.05
_WIDEST_INTERVAL = 3.0  # upper end over lower
_LEAST_P_VALUE = 0.05
_HALF_SAMPLES = 24
_MOST_POPULATION = 10**11


@dataclass(frozen=True)
class ModelEstimate:
    model: str
    alpha: float
    theta: float
    log_likelihood: float
    aic: float
    population_uniques: float


@dataclass(frozen=True)
class PopulationRisk:
    population: int
    sampling_fraction: float
    model: str
    averaged: bool  # the sample rejects the model, so it was averaged with the nonparametric estimate
    population_uniques: float
    interval: tuple[float, float]  # about 95%
    reliable: bool
    doubts: tuple[str, ...]  # why it is not
    sample_uniques_in_population: float  # the sample's uniques that are unique in the population too
    population_mean_risk: float  # over the population, of 1 / class size
    nonparametric_uniques: float
    models: list[ModelEstimate]  # best first
    failed_models: dict[str, str]


def estimate_population(
    size_indices: Mapping[int, int], population: int, cells: float | None = None, model: str | None = None
) -> PopulationRisk:
    """Fit the five models and trust `model`, or else the one of least AIC. A fit that fails raises FitError.

    If the sample rejects even that one, it is averaged with the nonparametric estimate, in logarithms.
    """
    sample = Sample(size_indices)
    if not sample.n <= population <= _MOST_POPULATION:
        raise InputError(f"the population must be from the sample's {sample.n:,} to {_MOST_POPULATION:,}")
    fits, failures = _fit_all(size_indices, cells)
    if not fits:
        raise FitError(failures["pitman"])
    best = fit_model(size_indices, model, cells) if model else fits[0]
    uniques = best.population_uniques(sample, population)
    free = nonparametric_uniques(size_indices, population)
    if averaged := not model and population > sample.n and best.p_value(sample) < _LEAST_P_VALUE:
        uniques = math.sqrt((uniques + 1) * (free + 1)) - 1
    factor = math.exp(1.96 * _log_spread(best, sample, population, cells, free))
    interval = (
        max((uniques + 1) / factor - 1, 0),
        min((uniques + 1) * factor - 1, population - sample.n + sample.uniques),
    )
    doubts = _doubts(sample.n / population, interval)
    return PopulationRisk(
        population=population,
        sampling_fraction=sample.n / population,
        model=best.model,
        averaged=averaged,
        population_uniques=uniques,
        interval=interval,
        reliable=not doubts,
        doubts=doubts,
        sample_uniques_in_population=min(best.still_unique(sample, population), uniques),
        population_mean_risk=best.population_classes(sample, population) / population,
        nonparametric_uniques=free,
        models=[
            ModelEstimate(
                **vars(fit), aic=fit.aic, population_uniques=fit.population_uniques(sample, population)
            )
            for fit in fits
        ],
        failed_models=failures,
    )


def _fit_all(size_indices: Mapping[int, int], cells: float | None) -> tuple[list[Fit], dict[str, str]]:
    fits, failures = [], {}
    for model in MODELS:
        try:
            fits.append(fit_model(size_indices, model, cells))
        except (FitError, InputError) as error:
            failures[model] = str(error)
    return sorted(fits, key=lambda fit: round(fit.aic, 3)), failures


def _log_spread(fit: Fit, sample: Sample, population: int, cells: float | None, free: float) -> float:
    """The standard error of the log estimate: from refits to half samples, and the gap to the free estimate.

    Sampling error alone is far too small, because real populations do not follow the models.
    """
    rng, sizes = np.random.default_rng(0), np.repeat(sample.sizes, sample.counts)
    centre, refits = math.log1p(fit.population_uniques(sample, population)), []
    for _ in range(_HALF_SAMPLES):
        halved = np.bincount(rng.binomial(sizes, 0.5), minlength=2)
        indices = {int(size): int(halved[size]) for size in np.flatnonzero(halved) if size}
        try:
            refits.append(
                fit_model(indices or {1: 1}, fit.model, cells).population_uniques(sample, population)
            )
        except FitError:
            refits.append(population - sample.n + sample.uniques)
    sampling = np.mean((np.log1p(refits) - centre) ** 2)
    return math.sqrt(sampling + (math.log1p(free) - centre) ** 2 / 2)


def _doubts(fraction: float, interval: tuple[float, float]) -> tuple[str, ...]:
    doubts = []
    if fraction < _LEAST_FRACTION:
        doubts.append(f"the sample is {100 * fraction:.2g}% of the population, under {_LEAST_FRACTION:.0%}")
    if interval[1] + 1 > _WIDEST_INTERVAL * (interval[0] + 1):
        doubts.append(f"its interval spans more than a factor of {_WIDEST_INTERVAL:g}")
    return tuple(doubts)


def nonparametric_uniques(size_indices: Mapping[int, int], population: int) -> float:
    """Assumes only an order: the population's size indices fall, ever more slowly (completely monotone).

    Such sequences are mixtures of geometric ones, and stay so under sampling. EM finds the mixture of most
    likelihood on a grid of means; its fixed number of steps keeps it from chasing noise.
    """
    sample = Sample(size_indices)
    fraction = sample.n / population
    extra = np.geomspace(0.03, 2 * sample.sizes.max() / fraction, 40)  # each component's mean size, less 1
    ratio = extra * fraction / (1 + extra * fraction)  # of successive size indices in the sample
    seen = fraction * (1 + extra) / (1 + extra * fraction)  # the chance that a class is in the sample
    chances = (1 - ratio) * ratio ** (sample.sizes[:, None] - 1)  # (sizes, components)
    classes = np.full(len(extra), sample.classes / len(extra))
    for _ in range(500):
        classes *= (sample.counts / (chances @ classes)) @ chances
    uniques = classes @ (1 / (seen * (1 + extra)))
    sampled = sample.uniques / (classes @ (1 - ratio))  # the uniques seen, over those that the fit expects
    return float(uniques * (1 - fraction + fraction * sampled))
