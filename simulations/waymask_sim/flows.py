"""Flows at each step from the truth to the public, and how far apart they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from waymask import Study
from waymask_server.publication import PublicationSettings
from waymask_server.trips import EventBlock, Trips, trips_of


@dataclass(frozen=True)
class Stages:
    """Trips, origins by destinations. `capped` is what the cap keeps on average."""

    true: np.ndarray
    collected: np.ndarray
    capped: np.ndarray
    trips_kept: float
    """The share of true trips that the collector has, with the same zones and hour."""
    travellers: int
    """People of whom it has a trip."""

    @classmethod
    def of(cls, study: Study, true: EventBlock, sent: EventBlock, trip_weight: float = 1.0) -> "Stages":
        """`trip_weight` is the most that one trip counts for, as the publication states it."""
        settings, zones = PublicationSettings(), len(study.zones)
        made, seen = (trips_of(block, settings.bridge_slots(study.calendar)) for block in (true, sent))
        weights = np.minimum(settings.cap / np.bincount(seen.person)[seen.person], trip_weight)
        capped = np.bincount(seen.origin * zones + seen.destination, weights, zones**2).reshape(zones, zones)
        kept = len(_rows(made) & _rows(seen)) / len(made) if len(made) else np.nan
        return cls(made.matrix(zones), seen.matrix(zones), capped, kept, len(np.unique(seen.person)))

    @property
    def masking_error(self) -> float:
        return total_variation(self.true, self.collected)

    @property
    def cap_error(self) -> float:
        return total_variation(self.collected, self.capped)


def block_of(first_days: Sequence[date], zones: Sequence[np.ndarray]) -> EventBlock:
    """Each person's zones, shape (days, slots), from their first day on. People are numbered from 0."""
    days = [day.toordinal() + np.arange(len(rows)) for day, rows in zip(first_days, zones, strict=True)]
    person = np.repeat(np.arange(len(zones)), list(map(len, zones)))
    return EventBlock(person, np.concatenate(days), np.concatenate(zones))


def total_variation(first: np.ndarray, second: np.ndarray) -> float:
    """The share of trips that must change flow to turn one table into the other; NaN if `first` has none."""
    if not first.any():
        return np.nan
    return max(1 - float(np.minimum(shares(first), shares(second)).sum()), 0.0)


def shares(flows: np.ndarray) -> np.ndarray:
    return flows / (flows.sum() or 1)


def _rows(trips: Trips) -> set[tuple[int, ...]]:
    return set(zip(*(column.tolist() for column in vars(trips).values()), strict=True))
