"""The `gravity` model: noisy margins fit a gravity model, and noisy cells correct it.

Privacy: every figure is a histogram of parts of trips, and each part is counted by figures whose
budgets add up to at most ε, at a sensitivity of all that one person can add. Round trips and one-way
trips share no part, and neither do periods, so each of them may use the whole of its stage's budget.
Every choice is made from figures that are noisy already.
"""

from collections.abc import Sequence

import numpy as np

from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.models import refining
from waymask_server.models.estimate import Estimate, estimate_table, flows_of
from waymask_server.models.fitting import denoised, smoothed
from waymask_server.models.flows import Flows, Synthetic
from waymask_server.models.geography import Geography
from waymask_server.models.noisy import Noisy, measure, measure_ends, measure_total, pooled
from waymask_server.models.rounding import shared_out
from waymask_server.models.survey import take_survey
from waymask_server.models.tally import Tally

MAX_DENSE_ZONES = 1024
"""With more, no table of zones by zones is ever built."""

TOTAL_SHARE = 0.015
PERIODS_SHARE = 0.3


def gravity(
    tally: Tally,
    geography: Geography,
    epsilon: float,
    periods: int = 1,
    prior: Flows | None = None,
    draws: int = 0,
    progress: Progress = silent,
) -> Synthetic:
    """ε-DP flows. `prior` must be public. Time and memory grow with the square of at most 1,024 zones."""
    if geography.size > MAX_DENSE_ZONES:
        return _coarse_to_fine(tally, geography, epsilon, periods, prior, draws, progress)
    public = None if prior is None else smoothed(prior.matrix(geography.size), geography)
    whole, by_period = _estimates(tally, geography, epsilon, periods, public, progress)
    flows = flows_of(whole.count, *whole.interval())
    cells = flows.origin, flows.destination
    parts = [
        Flows(*cells, count, *(bound[cells] for bound in period.interval())).tidy()
        for count, period in zip(_by_period(flows.count, cells, by_period), by_period, strict=True)
    ]
    error = whole.absolute_error / 2 / whole.mean.sum()
    return Synthetic(flows, parts, [flows_of(whole.draw()) for _ in range(draws)], whole.trips, min(error, 1))


def _estimates(
    tally: Tally,
    geography: Geography,
    epsilon: float,
    periods: int,
    prior: np.ndarray | None,
    progress: Progress,
    totals: Sequence[Noisy] = (),
) -> tuple[Estimate, list[Estimate]]:
    """All trips, and then each period's, with all trips as its prior. `totals` are paid for already."""
    share = PERIODS_SHARE if periods > 1 else 0
    for_whole, for_periods = noise.split(epsilon, [1 - share, share])
    tables = periods + 1 if periods > 1 else 1
    whole = _layered(tally, geography, for_whole, prior, totals, _stage(progress, 0, tables))
    by_period = []
    for period in range(tables - 1):
        for_total, rest = noise.split(for_periods, [0.1, 0.9])
        during = tally.where(tally.period == period)
        total = measure_total(during, for_total)
        shape, stage = whole.mean * geography.possible, _stage(progress, period + 1, tables)
        survey = take_survey(during, geography, rest, total, False, shape, stage)
        by_period.append(estimate_table(survey, geography, tally.cap, shape))
    return whole, by_period


def _stage(progress: Progress, number: int, stages: int) -> Progress:
    return lambda done, total: progress(number * total + done, stages * total)


def _layered(
    tally: Tally,
    geography: Geography,
    epsilon: float,
    prior: np.ndarray | None,
    totals: Sequence[Noisy],
    progress: Progress,
) -> Estimate:
    """Where most trips are returned, one figure serves both directions, which halves their noise."""
    share = TOTAL_SHARE if tally.grain > 1 else TOTAL_SHARE / 3
    for_total, rest = noise.split(epsilon, [share, 1 - share])

    def estimate(layer: Tally, total: Noisy, mirrored: bool) -> Estimate:
        shape = prior + prior.T if prior is not None and mirrored else prior
        survey = take_survey(layer, geography, rest, total, mirrored, shape, progress)
        return estimate_table(survey, geography, tally.cap, shape)

    if tally.grain == 1:
        return estimate(tally, pooled(measure_total(tally, for_total), *totals), mirrored=False)
    round_trips, one_way = tally.round_trips(), tally.one_way()
    returned, others = measure_total(round_trips, for_total), measure_total(one_way, for_total)
    if returned.values[0] > others.values[0] + 2 * others.scale:
        return estimate(round_trips, returned, mirrored=True) + estimate(one_way, others, mirrored=False)
    return estimate(tally, pooled(returned + others, *totals), mirrored=False)


def _by_period(
    count: np.ndarray, cells: tuple[np.ndarray, np.ndarray], periods: list[Estimate]
) -> np.ndarray:
    """(periods, flows): each flow shared out as its cell's trips are."""
    if not periods:
        return np.zeros((0, len(count)), np.int64)
    return shared_out(count, np.column_stack([period.mean[cells] for period in periods])).T


def _coarse_to_fine(
    tally: Tally,
    geography: Geography,
    epsilon: float,
    periods: int,
    prior: Flows | None,
    draws: int,
    progress: Progress,
) -> Synthetic:
    """Flows between groups of zones; then single cells, in the pairs of groups that are dense enough."""
    zones = geography.size
    for_total, rest = noise.split(epsilon, [0.002, 0.998])
    total = float(measure_total(tally, for_total).above_zero()[0])
    signal = total * epsilon / tally.cap
    cells_share = float(np.interp(np.log10(signal / zones), [1.7, 3], [0.35, 0.7], left=0))
    shares = [0.45 * (1 - cells_share), 0.55 * (1 - cells_share), cells_share]
    for_ends, for_groups, for_cells = noise.split(rest, shares)

    ends = measure_ends(tally, zones, for_ends)
    leaving, arriving = (
        denoised(noisy, shape, total, 1.0).sums
        for noisy, shape in zip(ends, _end_shapes(prior, zones), strict=True)
    )
    groups = refining.Groups.of(geography, leaving, arriving, int(np.clip(np.log2(signal) / 2 + 0.5, 6, 10)))
    public = None
    if prior is not None:
        merged = Flows(groups.of_zone[prior.origin], groups.of_zone[prior.destination], prior.count)
        public = smoothed(merged.matrix(groups.coarse.size), groups.coarse)
    coarse, by_period = _estimates(
        tally.between(groups.of_zone),
        groups.coarse,
        for_groups,
        periods,
        public,
        _stage(progress, 0, 2 if for_cells else 1),
        [noisy.total() for noisy in ends],
    )

    detail = None
    if for_cells:
        origin, destination = groups.densest_cells(coarse.mean)
        bins = refining.position_among(origin * zones + destination, tally.origin * zones + tally.destination)
        noisy = measure(tally, bins, len(origin) + 1, for_cells, _stage(progress, 1, 2))
        seen = Noisy(noisy.values[:-1], noisy.scale)
        detail = refining.detail_of(groups, coarse, origin, destination, seen, tally.cap)
    flows, error = refining.zone_flows(groups, coarse, detail, tally.cap)
    cells = groups.of_zone[flows.origin], groups.of_zone[flows.destination]
    parts = [
        Flows(flows.origin, flows.destination, n).tidy() for n in _by_period(flows.count, cells, by_period)
    ]
    drawn = [refining.zone_draw(groups, coarse, detail) for _ in range(draws)]
    return Synthetic(flows, parts, drawn, coarse.trips, error)


def _end_shapes(prior: Flows | None, zones: int) -> list[np.ndarray]:
    if prior is None:
        return [np.ones(zones)] * 2
    floor = 0.05 * prior.count.sum() / zones
    return [np.bincount(end, prior.count, zones) + floor for end in (prior.origin, prior.destination)]
