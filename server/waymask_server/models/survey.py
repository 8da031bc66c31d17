"""The noisy figures that `gravity` is fitted to, taken in two rounds.

The first round's sums sort the cells into heavy and light. In the second, a trip in a heavy cell
pays only for that cell's figure. One in a light cell, whose figure would drown in the noise, pays
for sums too. Either way, the figures that count a part of a trip cost the ε given, and no more.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.models.fitting import Sums, Survey, gravity_model, rake
from waymask_server.models.geography import Geography
from waymask_server.models.noisy import Noisy, measure, measure_ends, pooled
from waymask_server.models.posterior import first_guess
from waymask_server.models.tally import Tally

HEAVY = 0.6
"""A cell is heavy if the model's doubt about it is above this share of the noise's scale."""


def take_survey(
    tally: Tally,
    geography: Geography,
    epsilon: float,
    total: Noisy,
    mirrored: bool,
    prior: np.ndarray | None,
    progress: Progress = silent,
) -> Survey:
    """`total` is already paid for, and `prior` is public or private already.

    A tally of round trips is `mirrored`: a pair of zones needs one figure.
    """
    table = _Table(geography, mirrored)
    signal = total.above_zero()[0] * epsilon / tally.cap * table.copies
    first_shares, light_shares = _budget_weights(signal, epsilon, geography)
    for_ends, for_lengths, rest = noise.split(epsilon, first_shares)
    first = table.measure_sums(tally, for_ends, for_lengths)
    first = replace(first, total=pooled(first.total, total))

    heavy = table.heavy_cells(first, prior, tally.cap, rest)
    in_heavy = heavy[tally.origin, tally.destination]
    for_ends, for_lengths, for_cells = noise.split(rest, light_shares)
    heavy_cells = table.measure_cells(tally.where(in_heavy), heavy, rest, silent)
    light_cells = table.measure_cells(tally.where(~in_heavy), ~heavy, for_cells, progress)
    light = table.measure_sums(tally.where(~in_heavy), for_ends, for_lengths)

    second = light.pooled(table.sums_of(light_cells)) + table.sums_of(heavy_cells)
    return Survey(first.pooled(second), heavy_cells + light_cells, mirrored)


@dataclass(frozen=True)
class _Table:
    geography: Geography
    mirrored: bool

    @property
    def copies(self) -> int:
        """The cells that share a figure."""
        return 2 if self.mirrored else 1

    def measure_sums(self, tally: Tally, for_ends: float, for_lengths: float) -> Sums:
        zones, bands = self.geography.size, self.geography.bands
        lengths = measure(tally, bands[tally.origin, tally.destination], bands.max() + 1, for_lengths)
        ends = (
            [measure(tally, tally.origin, zones, for_ends)]
            if self.mirrored
            else measure_ends(tally, zones, for_ends)
        )
        return Sums(pooled(lengths.total(), *(end.total() for end in ends)), ends[0], ends[-1], lengths)

    def heavy_cells(self, sums: Sums, prior: np.ndarray | None, cap: int, epsilon: float) -> np.ndarray:
        """(zones, zones): True where a figure at `epsilon` would tell something."""
        expected, margins, _ = gravity_model(sums, self.geography, self.mirrored, prior)
        if prior is not None:
            expected = np.maximum(expected, rake(prior, margins))
        if self.mirrored:
            expected = expected + expected.T
        return first_guess(cap).variance(expected) > (HEAVY * cap / epsilon) ** 2

    def measure_cells(self, tally: Tally, wanted: np.ndarray, epsilon: float, progress: Progress) -> Noisy:
        """(zones, zones), with no trips and no noise outside `wanted`."""
        listed = np.triu(wanted) if self.mirrored else wanted
        bins = np.cumsum(listed).reshape(listed.shape) * listed
        bins = np.maximum(bins, bins.T) if self.mirrored else bins
        figures = measure(tally, bins[tally.origin, tally.destination], bins.max() + 1, epsilon, progress)
        possible = ~np.eye(len(bins), dtype=bool) if self.mirrored else self.geography.possible
        return Noisy(
            figures.values[bins] * (wanted & possible) / self.copies, figures.scale * wanted / self.copies
        )

    def sums_of(self, cells: Noisy) -> Sums:
        origin, destination = np.broadcast_arrays(*np.indices(cells.values.shape, sparse=True))
        shared = Noisy(cells.values, cells.scale * math.sqrt(self.copies))
        return Sums(
            shared.total(), cells.sums(origin), cells.sums(destination), shared.sums(self.geography.bands)
        )


def _budget_weights(signal: float, epsilon: float, geography: Geography) -> tuple[list[float], list[float]]:
    """For zone totals, lengths and the rest: in the first round, and for the second's light cells.

    `signal` is the trips over the scale of the noise. Sums matter when the average cell is far below
    the noise, and when ε is too small for a cell's figure to show a single person.
    """
    density = math.log10(signal / geography.size**2)
    ends = float(np.interp(density, [-0.5, 0.3, 1], [0.06, 0.015, 0.002]))
    lengths = float(np.interp(density, [0.3, 1, 1.5], [0.02, 0.015, 0.002]))
    light = float(np.interp(density, [-0.3, 0.3, 1], [0.75, 0.3, 0.02]))
    light *= float(np.interp(math.log10(epsilon), [-0.5, 0, 0.5], [1, 0.3, 0.05]))
    of_light = 0.1
    if geography.centres is None:
        lengths = of_light = 0.002
    return [ends, lengths, 1 - ends - lengths], [light * (1 - of_light), light * of_light, 1 - light]
