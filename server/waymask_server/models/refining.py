"""From flows between groups of zones to flows between zones, without a table of zones by zones."""

from dataclasses import dataclass

import numpy as np

from waymask.errors import InputError
from waymask_server import noise
from waymask_server.models.estimate import Estimate
from waymask_server.models.fitting import Margin, rake, regress
from waymask_server.models.flows import Flows
from waymask_server.models.geography import Geography
from waymask_server.models.noisy import Noisy
from waymask_server.models.posterior import Spread, first_guess, fit_spread, update
from waymask_server.models.rounding import AREA_SLACK, likeliest_trips

MAX_DETAILED_CELLS = 1_000_000
MAX_SCATTERED_TRIPS = 40_000_000
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Groups:
    """Compact groups of about equal traffic. `leaving` and `arriving` are a zone's share of its group's."""

    fine: Geography
    coarse: Geography
    of_zone: np.ndarray  # (zones,), like the three below
    members: np.ndarray  # the zones, group by group, with neighbours together
    leaving: np.ndarray
    arriving: np.ndarray

    @classmethod
    def of(cls, geography: Geography, leaving: np.ndarray, arriving: np.ndarray, halvings: int) -> "Groups":
        weights = leaving + arriving + 0.2 * leaving.mean()
        group = geography.groups(halvings, weights)
        members = np.argsort(geography.groups(halvings + 3, weights), kind="stable")
        leaving, arriving = (ends / np.bincount(group, ends)[group] for ends in (leaving, arriving))
        return cls(geography, geography.merged(group, weights), group, members, leaving, arriving)

    def densest_cells(self, trips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Origins and destinations of all cells in the pairs of groups with the most `trips` a cell."""
        sizes = np.bincount(self.of_zone)
        cells = np.outer(sizes, sizes).ravel()
        pairs = np.argsort(-trips.ravel() / cells)
        pairs = pairs[cells[pairs] <= MAX_DETAILED_CELLS]
        pairs = pairs[np.cumsum(cells[pairs]) <= MAX_DETAILED_CELLS]
        source, target = np.divmod(np.repeat(pairs, cells[pairs]), len(sizes))
        row, column = np.divmod(_turns(cells[pairs]), sizes[target])
        first = np.cumsum(sizes) - sizes
        origin, destination = self.members[first[source] + row], self.members[first[target] + column]
        kept = self.fine.loops | (origin != destination)
        return origin[kept], destination[kept]

    def expected(self, trips: np.ndarray, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
        between = trips[self.of_zone[origin], self.of_zone[destination]]
        return between * self.leaving[origin] * self.arriving[destination]

    def scatter(self, trips: np.ndarray) -> Flows:
        """Give each of the whole `trips`, (groups, groups), its zones. A pair's trips lie on a lattice."""
        if trips.sum() > MAX_SCATTERED_TRIPS:
            raise InputError(f"over {MAX_SCATTERED_TRIPS:,} trips are too thinly spread; use fewer zones")
        source, target = np.nonzero(trips)
        count = trips[source, target]
        shift, turn = noise.generator().random((2, len(count))).repeat(count, axis=1), _turns(count)
        origin = self._member(source.repeat(count), (turn + shift[0]) / count.repeat(count), self.leaving)
        destination = self._member(target.repeat(count), (turn * _GOLDEN + shift[1]) % 1, self.arriving)
        if not self.fine.loops:
            destination = np.where(origin == destination, np.abs(destination - 1), destination)
        return Flows(self.members[origin], self.members[destination], np.ones(len(origin), np.int64)).tidy()

    def _member(self, group: np.ndarray, place: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Positions in `members`. Places from 0 to 1 are evened out first, so each zone gets its share."""
        trips = np.bincount(group)
        even = np.empty(len(group))
        even[np.argsort(group + place)] = (_turns(trips) + noise.generator().random()) / trips.repeat(trips)
        return np.minimum(np.searchsorted(np.cumsum(shares[self.members]), group + even), len(shares) - 1)


@dataclass(frozen=True)
class Detail:
    """The cells that have a noisy figure of their own."""

    origin: np.ndarray  # (cells,)
    destination: np.ndarray
    estimate: Estimate
    elsewhere: np.ndarray  # (groups, groups): True where the cells have none


def position_among(listed: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is in `listed`, or `len(listed)` if it is not."""
    order = np.argsort(listed)
    found = order[np.minimum(np.searchsorted(listed[order], wanted), len(listed) - 1)]
    return np.where(listed[found] == wanted, found, len(listed))


def detail_of(
    groups: Groups, coarse: Estimate, origin: np.ndarray, destination: np.ndarray, seen: Noisy, cap: int
) -> Detail:
    pair = groups.of_zone[origin] * groups.coarse.size + groups.of_zone[destination]
    pairs, bins = np.unique(pair, return_inverse=True)
    margin = Margin(bins, coarse.mean.ravel()[pairs])
    expected = rake(groups.expected(coarse.mean, origin, destination), [margin])

    km = groups.fine.km(origin, destination)
    terms = np.array([-np.log(km + np.quantile(km, 1e-3) + 0.1), origin == destination])
    terms -= np.array([margin.of(term * expected) / margin.sums for term in terms])[:, bins]
    slopes = regress(seen.values, expected, terms, seen.variance, first_guess(cap), 0.5, 1.0)
    expected = rake(expected * np.exp(slopes @ terms), [margin])

    posterior = update(expected, seen, fit_spread(expected, seen, first_guess(cap)))
    band = groups.coarse.bands.ravel()
    lengths = Margin(band[pair], np.bincount(band[pairs], coarse.count.ravel()[pairs]))
    count = likeliest_trips(posterior, lengths, [(each, AREA_SLACK) for each in (bins, origin, destination)])
    elsewhere = np.ones(coarse.count.shape, bool)
    elsewhere.flat[pairs] = False
    return Detail(origin, destination, Estimate(count, (posterior,), float(seen.values.sum())), elsewhere)


def zone_flows(groups: Groups, coarse: Estimate, detail: Detail | None, cap: int) -> tuple[Flows, float]:
    """Flows with intervals, and their expected error in total variation."""
    thin = groups.scatter(coarse.count if detail is None else coarse.count * detail.elsewhere)
    parts, misplaced = [Flows(thin.origin, thin.destination, thin.count, thin.count, thin.count)], 0.0
    if len(thin):
        # Nothing was measured of these cells: a figure with boundless noise leaves the prior as it is.
        expected = groups.expected(coarse.mean, thin.origin, thin.destination)
        belief = update(expected, Noisy(expected, 1e3 * (1 + expected.max())), Spread(0.3 * cap, 1.0))
        parts = [
            Flows(thin.origin, thin.destination, thin.count, *Estimate(thin.count, (belief,), 0).interval())
        ]
        drawn = belief.quantile(noise.generator().random(len(thin)))
        misplaced = float(np.maximum(thin.count - drawn, 0).sum())
    if detail is not None:
        parts.append(
            Flows(detail.origin, detail.destination, detail.estimate.count, *detail.estimate.interval())
        )
        misplaced += detail.estimate.absolute_error / 2
    flows = Flows.joined(parts)
    return flows, min(misplaced / max(flows.count.sum(), 1), 1)


def zone_draw(groups: Groups, coarse: Estimate, detail: Detail | None) -> Flows:
    if detail is None:
        return groups.scatter(coarse.draw())
    dense = Flows(detail.origin, detail.destination, detail.estimate.draw())
    return Flows.joined([dense, groups.scatter(coarse.draw() * detail.elsewhere)])


def _turns(lengths: np.ndarray) -> np.ndarray:
    """0, 1, ... up to each length in turn."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
