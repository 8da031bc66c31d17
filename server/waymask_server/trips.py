"""From released slots to trips, and the cap on each person's trips."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

GAP = 0xFFFFFFFF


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
