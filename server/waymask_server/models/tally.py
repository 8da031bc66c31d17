"""Exact counts of capped trips. Nothing here may be published."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from waymask_server.trips import cap_trips, starts_of

LEVELS = 17
"""Someone of level k made about `cap` * √2^k trips: at level 0 perhaps far fewer, at the last far more."""

ROUTINE = 0.1
"""Someone has a routine if two of their trips, picked at random, are in one flow at least this often."""

_ZONE_BITS = 20


@dataclass(frozen=True)
class Tally:
    """Trips in `grain` parts each. One person adds at most `cap * grain` to the sum of `parts`.

    The arrays have shape (rows,), and a cell may have several rows. `returned` counts those of a
    row's parts that the same person matched with a part in the other direction. `kind` is twice
    the level of the row's people, plus 1 if they have a routine.
    """

    origin: NDArray[np.int64]
    destination: NDArray[np.int64]
    period: NDArray[np.int64]
    kind: NDArray[np.int64]
    parts: NDArray[np.int64]
    returned: NDArray[np.int64]
    cap: int
    grain: int

    @property
    def sensitivity(self) -> int:
        return self.cap * self.grain

    def sums(self, bins: np.ndarray, size: int) -> NDArray[np.int64]:
        """Parts in each of `size` bins, given each row's bin."""
        sums = np.zeros(size, np.int64)
        np.add.at(sums, bins, self.parts)
        return sums

    def where(self, rows: np.ndarray) -> "Tally":
        """Only the parts in the rows that are True, with none taken to be returned."""
        return replace(self, parts=self.parts * rows, returned=np.zeros_like(self.returned))

    def round_trips(self) -> "Tally":
        return replace(self, parts=self.returned)

    def one_way(self) -> "Tally":
        return replace(self, parts=self.parts - self.returned, returned=np.zeros_like(self.returned))

    def between(self, group: np.ndarray) -> "Tally":
        """With groups for zones. A trip within a group has no way back."""
        origin, destination = group[self.origin], group[self.destination]
        returned = self.returned * (origin != destination)
        return replace(self, origin=origin, destination=destination, returned=returned)

    @classmethod
    def joined(cls, tallies: Sequence["Tally"]) -> "Tally":
        """Tallies of different people as one, with a row a cell, period and kind."""
        columns = ((t.origin, t.destination, t.period, t.kind, t.parts, t.returned) for t in tallies)
        origin, destination, period, kind, parts, returned = map(np.concatenate, zip(*columns, strict=True))
        key = (origin << _ZONE_BITS | destination) << _ZONE_BITS | period * 2 * LEVELS + kind
        order = np.argsort(key)
        first = starts_of(key[order])
        rows = order[first]
        parts, returned = np.add.reduceat(parts[order], first), np.add.reduceat(returned[order], first)
        cap, grain = tallies[0].cap, tallies[0].grain
        return cls(origin[rows], destination[rows], period[rows], kind[rows], parts, returned, cap, grain)


def tally_people(
    person: np.ndarray,
    origin: np.ndarray,
    destination: np.ndarray,
    period: np.ndarray,
    trips: np.ndarray,
    cap: int,
    grain: int,
) -> Tally:
    """Cap each person across all periods, then count. The arrays are int64 (rows,), in any order."""
    pair = np.minimum(origin, destination) << _ZONE_BITS | np.maximum(origin, destination)
    way = pair << 1 | (origin > destination)
    order = np.lexsort((way, person))
    person, way, trips = person[order], way[order], trips[order]
    parts = cap_trips(person, trips, cap, grain)
    places = origin[order], destination[order], period[order], _kinds(person, way, trips, cap)
    return Tally.joined([Tally(*places, parts, _returned(person, way, parts), cap, grain)])


def _kinds(person: np.ndarray, way: np.ndarray, trips: np.ndarray, cap: int) -> np.ndarray:
    """For each row, from its person's rows alone."""
    first, flows = starts_of(person), starts_of(person, way)
    made = np.add.reduceat(trips, first).astype(float)
    repeats = np.add.reduceat(np.add.reduceat(trips, flows).astype(float) ** 2, starts_of(person[flows]))
    level = np.minimum(np.rint(2 * np.log2(np.maximum(made / cap, 1))), LEVELS - 1).astype(np.int64)
    return np.repeat(2 * level + (repeats >= ROUTINE * made**2), np.diff(first, append=len(person)))


def _returned(person: np.ndarray, way: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Of each person's parts between two zones, as many each way as the lesser way has."""
    first = starts_of(person, way)
    each_way = np.add.reduceat(parts, first)
    out = np.flatnonzero((np.diff(person[first]) == 0) & (np.diff(way[first] >> 1) == 0))
    matched = np.zeros_like(each_way)
    matched[out] = matched[out + 1] = np.minimum(each_way[out], each_way[out + 1])
    before = np.cumsum(parts) - parts
    left = np.repeat(matched + before[first], np.diff(first, append=len(parts))) - before
    return np.clip(left, 0, parts)
