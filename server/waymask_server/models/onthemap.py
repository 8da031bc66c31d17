"""The `onthemap` model, after Machanavajjhala, Kifer, Abowd, Gehrke and Vilhuber, ICDE 2008.

Each destination's origins are drawn from a Dirichlet-multinomial on its exact counts. The draw is
the noise, so it is made once. The number of draws is a noisy total, origins that look empty in
noisy totals are dropped, and far origins are merged by a rule that uses only the map.
Its weakness: the prior that privacy needs outweighs all but the largest destinations' data.
"""

from dataclasses import dataclass

import numpy as np

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.models.concentration import probabilistic_alpha, pure_alpha
from waymask_server.models.flows import Flows, Synthetic
from waymask_server.models.geography import Geography
from waymask_server.models.survey import measure
from waymask_server.models.tally import Tally

SHARES = (0.1, 0.1, 0.8)
"""Of ε: destination totals, origin totals, and the urns."""

OPENING = 0.4
"""Origins are merged if the radius of their group is under this share of its distance."""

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
    for_destinations, for_origins, for_urns = noise.split(epsilon, SHARES)
    urn = tally.period * zones + tally.destination
    arriving = measure(tally, urn, periods * zones, for_destinations)
    leaving = measure(tally, tally.origin, zones, for_origins)
    draws = np.maximum(arriving.values, 0).astype(np.int64)
    if draws.sum() > MAX_TRIPS:
        raise InputError(f"onthemap draws at most {MAX_TRIPS:,} trips; use the gravity model")
    tree = _Tree.of(geography, np.where(leaving.values > leaving.scale / 2, leaving.values, 0))

    used = np.flatnonzero(draws)
    edges = {int(zone): tree.colours(zone) for zone in np.unique(used % zones)}
    used = used[np.array([len(edges[number % zones]) > 0 for number in used], bool)]
    colours = np.array([len(edges[number % zones]) for number in used], np.int64)
    alphas = pure_alpha(draws[used], for_urns, tally.sensitivity)
    if delta:
        alphas = probabilistic_alpha(draws[used], colours, for_urns, delta, tally.sensitivity)

    exact = _Columns(urn, tree.place[tally.origin], tally.parts)
    public = None if prior is None else _Columns(prior.destination, tree.place[prior.origin], prior.count)
    none = np.zeros(0, np.int64)
    made = [[Flows(none, none, none)] for _ in range(periods)]
    for done, (number, alpha) in enumerate(zip(used, alphas, strict=True)):
        progress(done, len(used))
        period, zone = divmod(int(number), zones)
        spans = edges[zone]
        weights = _prior_weights(alpha, draws[number], None if public is None else public.within(zone, spans))
        drawn = noise.polya_urn(weights + _BALL * exact.within(number, spans), _BALL, int(draws[number]))
        origin, count = tree.spread(spans, drawn)
        made[period].append(Flows(origin, np.full(len(origin), zone), count))
    parts = [Flows.joined(flows) for flows in made]
    from_data = (draws[used] ** 2 / (draws[used] + alphas * colours)).sum() / max(draws.sum(), 1)
    by_period, trips = parts if periods > 1 else [], float(arriving.values.sum())
    return Synthetic(Flows.joined(parts), by_period, [], trips, prior_share=1 - float(from_data))


def _prior_weights(alpha: float, draws: int, public: np.ndarray | None) -> np.ndarray:
    """In 1 / _BALL of a trip. Public flows only ever raise a weight above `alpha`."""
    weights = np.array(alpha)
    if public is not None and public.any():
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
        return np.diff(self.before[np.searchsorted(self.keys, (int(column) << 32) + spans)])[:, 0]


@dataclass(frozen=True)
class _Tree:
    """The origins that are kept, halved again and again. Each node is a span of `order`."""

    geography: Geography
    order: np.ndarray  # (kept,) zones
    place: np.ndarray  # (zones,) in `order`; past its end if dropped
    before: np.ndarray  # (kept + 1,) noisy trips from the zones before each place
    spans: np.ndarray  # (nodes, 2)
    centres: np.ndarray  # (nodes, 3)
    radii: np.ndarray  # (nodes,)
    children: np.ndarray  # (nodes,) the first of two, or 0 for a single zone

    @classmethod
    def of(cls, geography: Geography, leaving: np.ndarray) -> "_Tree":
        order = np.flatnonzero(leaving)
        spans, balls, children = [(0, len(order))] if len(order) else [], [], []
        for start, end in spans:  # grows as it is read
            points = geography.points[order[start:end]]
            balls.append((*points.mean(0), np.linalg.norm(points - points.mean(0), axis=1).max()))
            children.append(len(spans) if end - start > 1 else 0)
            if end - start > 1:
                halves = geography.halves(order[start:end], leaving)
                order[start:end] = np.concatenate(halves)
                spans += [(start, start + len(halves[0])), (start + len(halves[0]), end)]
        place = np.full(geography.size, len(order))
        place[order] = np.arange(len(order))
        shapes, before = np.array(balls).reshape(-1, 4), np.r_[0, np.cumsum(leaving[order])]
        nodes = np.array(spans, np.int64).reshape(-1, 2)
        return cls(
            geography, order, place, before, nodes, shapes[:, :3], shapes[:, 3], np.array(children, int)
        )

    def colours(self, destination: int) -> np.ndarray:
        """Spans, (colours, 2), that do not overlap: single zones nearby, and larger groups farther off."""
        whole, nodes = [np.zeros(0, int)], np.arange(min(1, len(self.spans)))
        while len(nodes):
            distance = np.linalg.norm(self.centres[nodes] - self.geography.points[destination], axis=1)
            stays = (self.children[nodes] == 0) | (self.radii[nodes] < OPENING * distance)
            whole.append(nodes[stays])
            nodes = (self.children[nodes[~stays], None] + [0, 1]).ravel()
        spans = self.spans[np.concatenate(whole)]
        return spans[self.geography.loops | (spans[:, 0] != self.place[destination])]

    def spread(self, spans: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each span's trips go to its zones, as their noisy totals do. Returns zones and their trips."""
        rng = noise.generator()
        spans, drawn = spans[drawn > 0], drawn[drawn > 0]
        place = np.concatenate([np.arange(*span) for span in spans])
        span = np.repeat(np.arange(len(spans)), np.diff(spans)[:, 0])
        start, end = self.before[spans[span].T]
        shift = rng.random(len(spans))[span]
        upto = [
            np.floor((self.before[place + i] - start) / (end - start) * drawn[span] + shift) for i in (0, 1)
        ]
        count = (upto[1] - upto[0]).astype(np.int64)
        return self.order[place[count > 0]], count[count > 0]
