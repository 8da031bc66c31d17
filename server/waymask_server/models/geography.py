"""What is public about the zones: how far apart they are, and how they group."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask.study import Zone, distance_m

LENGTH_BANDS = 12
NEIGHBOURS = 6


@dataclass(frozen=True, eq=False)
class Geography:
    """`size` zones. Labels have no `centres`. Without `loops`, no trip ends in the zone it starts in."""

    size: int
    centres: NDArray[np.float64] | None  # (size, 2): lat, lon
    loops: bool

    @classmethod
    def of(cls, zones: Sequence[Zone], loops: bool) -> "Geography":
        centres = None if zones[0].lat is None else np.array([(zone.lat, zone.lon) for zone in zones], float)
        return cls(len(zones), centres, loops)

    def km(self, origin: np.ndarray, destination: np.ndarray) -> np.ndarray:
        """Between centres; the arguments broadcast. Any two labels are 1 apart."""
        if self.centres is None:
            return (origin != destination).astype(float)
        lat, lon = self.centres.T
        return distance_m(lat[origin], lon[origin], lat[destination], lon[destination]) / 1000

    @functools.cached_property
    def distances_km(self) -> np.ndarray:
        """(size, size), like the three below: for few zones only."""
        return self.km(np.arange(self.size)[:, None], np.arange(self.size))

    @functools.cached_property
    def possible(self) -> NDArray[np.bool_]:
        return self.loops | ~np.eye(self.size, dtype=bool)

    @functools.cached_property
    def bands(self) -> NDArray[np.intp]:
        """Each pair's band of length, numbered from 0 with none empty. Band 0 is within a zone."""
        km = self.distances_km.round(3)
        apart = km[km > 0] if km.any() else np.ones(1)
        count = min(LENGTH_BANDS, 1 + self.size // 3)
        near, far = np.quantile(apart, [min(2 / self.size, 0.3), 0.97]) ** (1 / 3)
        band = 1 + np.searchsorted(np.linspace(near, far, count)[:-1] ** 3 + 1e-6, km)
        np.fill_diagonal(band, 0)
        return np.unique(band, return_inverse=True)[1].reshape(band.shape)

    @functools.cached_property
    def neighbours(self) -> np.ndarray:
        """Weights from 1 down to 0 on the zones nearest to each, without itself."""
        km = self.distances_km
        if self.centres is None or self.size <= 2 * NEIGHBOURS:
            return np.zeros_like(km)
        reach = np.partition(km, NEIGHBOURS, axis=1)[:, NEIGHBOURS, None] + 1e-6
        return np.exp(-((km / reach) ** 2)) - np.eye(self.size)

    @functools.cached_property
    def points(self) -> np.ndarray:
        """(size, 3) on the unit sphere."""
        if self.centres is None:
            return np.zeros((self.size, 3))
        lat, lon = np.radians(self.centres.T)
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    def groups(self, halvings: int, weights: np.ndarray | None = None) -> NDArray[np.intp]:
        """Each zone's compact group, of about equal weight. Groups that are close have close numbers."""
        members = [np.arange(self.size)]
        weights = np.ones(self.size) if weights is None else weights
        for _ in range(halvings):
            members = [half for group in members for half in self.halves(group, weights)]
        group = np.empty(self.size, np.intp)
        group[np.concatenate(members)] = np.repeat(np.arange(len(members)), [len(zones) for zones in members])
        return group

    def halves(self, zones: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """`zones` cut across their longest axis; a single zone stays whole."""
        if len(zones) == 1:
            return [zones]
        offsets = self.points[zones] - self.points[zones].mean(0)
        zones = zones[np.argsort(offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1], kind="stable")]
        before = np.cumsum(weights[zones])
        cut = 1 + int(np.abs(before[:-1] - before[-1] / 2).argmin())
        return [zones[:cut], zones[cut:]]

    def merged(self, group: NDArray[np.intp], weights: np.ndarray) -> "Geography":
        """The groups as zones, each at its members' weighted centre."""
        size = int(group.max()) + 1
        if self.centres is None:
            return Geography(size, None, loops=True)
        x, y, z = (np.bincount(group, weights * axis) for axis in self.points.T)
        return Geography(size, np.degrees(np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]), loops=True)
