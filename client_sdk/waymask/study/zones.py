"""A study's public areas as plain polygons, and distances on the globe."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_M = 6_371_008.8
METRES_PER_DEGREE = math.radians(EARTH_RADIUS_M)

Ring = tuple[tuple[float, float], ...]


def distance_m(lat: ArrayLike, lon: ArrayLike, other_lat: ArrayLike, other_lon: ArrayLike) -> np.ndarray:
    """Great-circle distance between positions in degrees; the arguments broadcast."""
    lat, other_lat = np.radians(lat), np.radians(other_lat)
    across = np.sin(np.radians(np.subtract(other_lon, lon)) / 2) ** 2
    haversine = np.sin((other_lat - lat) / 2) ** 2 + np.cos(lat) * np.cos(other_lat) * across
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


@dataclass(frozen=True)
class Zone:
    """An area, or a public label, which has only its `id`.

    `rings` hold (lon, lat) corners. A point is inside if an odd number of rings surround it, which
    covers holes and islands alike.
    """

    id: str
    lat: float | None = None
    lon: float | None = None
    rings: tuple[Ring, ...] = ()

    def __post_init__(self) -> None:
        # A study's id is a hash of its numbers as floats, however they were given.
        if self.lat is not None and self.lon is not None:
            rings = tuple(tuple((float(lon), float(lat)) for lon, lat in ring) for ring in self.rings)
            for name, value in (("lat", float(self.lat)), ("lon", float(self.lon)), ("rings", rings)):
                object.__setattr__(self, name, value)

    def contains(self, lat: ArrayLike, lon: ArrayLike) -> NDArray[np.bool_]:
        """Which of the positions, shape (points,), lie inside."""
        points = self._flat(np.column_stack([lon, lat]))
        inside = np.zeros(len(points), bool)
        for ring in self._flat_rings:
            near = ((points >= ring.min(0)) & (points <= ring.max(0))).all(1)
            if near.any():
                inside[near] ^= _surrounds(ring, points[near])
        return inside

    @functools.cached_property
    def area_km2(self) -> float:
        area = 0.0
        for ring in self._flat_rings:
            x, y = ring.T
            # The median vote of the corners, as a hole may touch its outer ring at one of them.
            depth = sum(
                _surrounds(other, ring).mean() > 0.5 for other in self._flat_rings if other is not ring
            )
            area += (-1) ** int(depth) * abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        return float(area * math.cos(math.radians(self.lat or 0)) * (METRES_PER_DEGREE / 1000) ** 2)

    @functools.cached_property
    def _flat_rings(self) -> list[np.ndarray]:
        return [self._flat(np.array(ring)) for ring in self.rings]

    def _flat(self, corners: np.ndarray) -> np.ndarray:
        """(points, 2) with longitudes moved next to the centroid's, so a zone may span 180°."""
        turns = np.round((corners[:, 0] - (self.lon or 0)) / 360)
        return np.column_stack([corners[:, 0] - 360 * turns, corners[:, 1]])


def _surrounds(ring: np.ndarray, points: np.ndarray) -> NDArray[np.bool_]:
    """Ray casting: ring (corners, 2), points (points, 2)."""
    (x0, y0), (x1, y1) = ring.T, np.roll(ring, 1, axis=0).T
    x, y = points[:, :1], points[:, 1:]
    spans = (y0 > y) != (y1 > y)
    left = ((x - x0) * (y1 - y0) < (y - y0) * (x1 - x0)) == (y1 > y0)
    return (spans & left).sum(1) % 2 == 1
