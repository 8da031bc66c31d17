"""The `onthemap` model, after Machanavajjhala, Kifer, Abowd, Gehrke and Vilhuber, ICDE 2008.

Each destination's origins are drawn from a Dirichlet-multinomial on its exact counts. The draw is
the noise, so it is made once. The number of draws is a noisy total, origins that look empty in
noisy totals are dropped, and far origins are merged by a rule that uses only the map.
Its weakness: the prior that privacy needs outweighs all but the largest destinations' data.
"""

import numpy as np

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.models.coarsening import OriginTree
from waymask_server.models.concentration import probabilistic_alpha, pure_alpha
from waymask_server.models.fitting import denoised
from waymask_server.models.flows import Flows, Synthetic
from waymask_server.models.geography import Geography
from waymask_server.models.noisy import Noisy, measure, pooled
from waymask_server.models.tally import Tally

TOTALS_SHARE = 0.2
MAX_LABELS = 2000
MAX_TRIPS = 200_000_000
_BALL = 256  # α is rounded up to a multiple of 1 / _BALL


def onthemap(
    tally: Tally,
    geography: Geography,
    epsilon: float,
    delta: float = 0.0,
    periods: int = 1,
    prior: Flows | None = None,
    progress: Progress = silent,
) -> Synthetic:
    """ε-DP flows or, with `delta`, flows whose privacy loss exceeds ε with probability at most δ."""
    zones = geography.size
    if geography.centres is None and zones > MAX_LABELS:
        raise InputError(f"onthemap takes at most {MAX_LABELS:,} labels; use the gravity model")
    for_totals, for_urns = noise.split(epsilon, [TOTALS_SHARE, 1 - TOTALS_SHARE])
    urn = tally.period * zones + tally.destination
    draws, leaving, trips = _noisy_totals(tally, urn, zones, periods, for_totals)
    tree = OriginTree.of(geography, leaving)

    edges = [tree.colours(zone) for zone in range(zones)]
    colours = np.tile([len(spans) for spans in edges], periods)
    used = np.flatnonzero(draws * colours)
    colours = colours[used]
    alphas = pure_alpha(draws[used], for_urns, tally.sensitivity)
    if delta:
        alphas = probabilistic_alpha(draws[used], colours, for_urns, delta, tally.sensitivity)

    exact = _Columns(urn, tree.place[tally.origin], tally.parts)
    none = np.zeros(0, np.int64)
    prior = prior or Flows(none, none, none)
    public = _Columns(prior.destination, tree.place[prior.origin], prior.count)
    made, from_data = [[Flows(none, none, none)] for _ in range(periods)], 0.0
    for done, (number, alpha) in enumerate(zip(used.tolist(), alphas, strict=True)):
        progress(done, len(used))
        period, zone = divmod(number, zones)
        spans = edges[zone]
        weights = _prior_weights(alpha, draws[number], public.within(zone, spans))
        drawn = noise.polya_urn(weights + _BALL * exact.within(number, spans), _BALL, int(draws[number]))
        from_data += draws[number] ** 2 / (draws[number] + weights.sum(dtype=float) / _BALL)
        origin, count = tree.spread(spans, drawn)
        made[period].append(Flows(origin, np.full(len(origin), zone), count))
    parts = [Flows.joined(flows) for flows in made]
    prior_share = 1 - float(from_data / max(draws.sum(), 1))
    by_period = parts if periods > 1 else []
    return Synthetic(Flows.joined(parts), by_period, [], trips, prior_share=prior_share)


def _noisy_totals(
    tally: Tally, urn: np.ndarray, zones: int, periods: int, epsilon: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The draws from each urn; the trips from each origin, or 0 if it looks empty; and all trips."""
    for_urns, for_origins = noise.split(epsilon, [1, 1])
    arriving = measure(tally, urn, periods * zones, for_urns)
    leaving = measure(tally, tally.origin, zones, for_origins)
    seen = pooled(arriving.total(), leaving.total())
    total = float(seen.above_zero()[0])
    if total > MAX_TRIPS:
        raise InputError(f"onthemap draws at most {MAX_TRIPS:,} trips; use the gravity model")
    by_period = Noisy(arriving.values.reshape(periods, zones).sum(1), arriving.scale * zones**0.5)
    draws = denoised(arriving, by_period.above_zero().repeat(zones), total, 1.0).sums
    weights = denoised(leaving, np.ones(zones), total, 1.0).sums
    empty = (leaving.values < 2 * leaving.scale) & (weights < 0.05 * weights.mean())
    return np.rint(draws).astype(np.int64), np.where(empty, 0, weights), float(seen.values[0])


def _prior_weights(alpha: float, draws: int, public: np.ndarray) -> np.ndarray:
    """In 1 / _BALL of a trip. Public flows only ever raise a weight above `alpha`."""
    weights = np.full(len(public), alpha)
    if public.any():
        weights = np.maximum(alpha, public / public.sum() * max(draws, 4 * alpha * len(public)))
    if weights.max() * _BALL >= 2**53:
        raise InputError("epsilon is too small for this many trips")
    return np.floor(weights * _BALL).astype(np.int64) + 1


class _Columns:
    """A sparse table's columns, summed over spans of its rows."""

    def __init__(self, column: np.ndarray, row: np.ndarray, values: np.ndarray) -> None:
        keys = column << 32 | row
        order = np.argsort(keys)
        self.keys, self.before = keys[order], np.r_[0, np.cumsum(values[order])]

    def within(self, column: int, spans: np.ndarray) -> np.ndarray:
        return np.diff(self.before[np.searchsorted(self.keys, (column << 32) + spans)])[:, 0]
