"""From released slots to trips, and the cap on each person's trips."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask.wire import SUPPRESSED
from waymask_server import noise

GAP = SUPPRESSED


@dataclass(frozen=True)
class EventBlock:
    """Some people's days, sorted by person and then by day. A person never spans two blocks."""

    person: NDArray[np.integer]  # (rows,); any number that tells this block's people apart
    day: NDArray[np.integer]  # (rows,); `date.toordinal()`
    zones: NDArray[np.uint32]  # (rows, slots); a zone's position in the study's list, or GAP


@dataclass(frozen=True)
class Trips:
    """One entry a trip, each of shape (trips,). `day` and `slot` are those of the arrival."""

    person: NDArray[np.int64]
    origin: NDArray[np.int64]
    destination: NDArray[np.int64]
    day: NDArray[np.int64]
    slot: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.person)

    def matrix(self, zones: int) -> NDArray[np.int64]:
        """Exact counts, origins by destinations. They are not private."""
        return np.bincount(self.origin * zones + self.destination, minlength=zones**2).reshape(zones, zones)


def trips_of(block: EventBlock, bridge_slots: int = 1) -> Trips:
    """Consecutive releases in different zones, with at most `bridge_slots` suppressed slots between them."""
    slots = block.zones.shape[1]
    row, slot = np.nonzero(block.zones != GAP)
    person, day = block.person.astype(np.int64)[row], block.day.astype(np.int64)[row]
    zone = block.zones[row, slot].astype(np.int64)
    near = np.diff(day * slots + slot) <= bridge_slots + 1
    left = np.flatnonzero(near & (np.diff(person) == 0) & (np.diff(zone) != 0))
    return Trips(person[left], zone[left], zone[left + 1], day[left + 1], slot[left + 1])


def cap_trips(person: NDArray[np.int64], trips: NDArray[np.int64], cap: int, grain: int) -> NDArray[np.int64]:
    """Cut each trip into `grain` parts, and keep a random `cap * grain` of the parts of anyone with more.

    Rows, shape (rows,), are sorted by person, and each stands for `trips` trips. Returns the parts
    kept of each. The sample is systematic, with a start of its own for each person: all of a
    person's trips weigh the same on average, and what is kept depends on nobody else.
    """
    first = starts_of(person)
    rows = np.diff(first, append=len(person))
    total = np.add.reduceat(trips, first)
    after = np.cumsum(trips)
    after -= np.repeat(after[first] - trips[first], rows)
    start = np.repeat(noise.uniform_below(np.maximum(total, 1)), rows)
    kept, total = np.repeat(np.minimum(total, cap) * grain, rows), np.repeat(np.maximum(total, 1), rows)
    return (after * kept + start) // total - ((after - trips) * kept + start) // total


def starts_of(*keys: np.ndarray) -> NDArray[np.intp]:
    """Where each run of rows that are equal in all `keys` begins."""
    new = np.arange(len(keys[0])) == 0
    for key in keys:
        new[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(new)


def commonest(person: np.ndarray, zone: np.ndarray) -> NDArray[np.int64]:
    """For each person, numbered from 0 with none missing, the zone in most of their rows."""
    keys, rows = np.unique(person.astype(np.int64) << 32 | zone.astype(np.int64), return_counts=True)
    keys = keys[np.lexsort((-rows, keys >> 32))]
    return keys[starts_of(keys >> 32)] & 0xFFFFFFFF
