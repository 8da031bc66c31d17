"""Positions on a flat map: Web Mercator, with the world as a unit square and north at the top (y = 1)."""

import functools
import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from waymask import InputError, Study

EQUATOR_M = 40_075_017
_MAX_LAT = 85.0511
_NUMBER = r"([-+]?\d{1,3}(?:[.,]\d+)?)\s*°?\s*"
_PAIR = re.compile(rf"{_NUMBER}([NS]?)(?:\s*[;,]\s*|\s+){_NUMBER}([EW]?)", re.IGNORECASE)
_UNCLEAR = re.compile(r"[-+]?\d+,\d+|[^\s;,]*,[^\s;,]*,[^\s;,]*")  # which commas are decimal marks?


def project(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Shape (..., 2)."""
    north = np.arcsinh(np.tan(np.radians(np.clip(np.asarray(lat, float), -_MAX_LAT, _MAX_LAT))))
    return np.stack([np.divide(lon, 360) + 0.5, north / math.tau + 0.5], -1)


def position_of(point: np.ndarray) -> tuple[float, float]:
    """The latitude and longitude of one point."""
    return math.degrees(math.atan(math.sinh((point[1] - 0.5) * math.tau))), float(point[0] % 1 * 360 - 180)


def offsets(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """From `origin` to `points`, shape (..., 2), the short way round the world."""
    apart = points - origin
    apart[..., 0] -= np.round(apart[..., 0])
    return apart


def world_m(point: np.ndarray) -> float:
    """The metres that one unit of the map stands for there."""
    return EQUATOR_M * math.cos(math.radians(position_of(point)[0]))


def parse_position(text: str) -> tuple[float, float]:
    """Read a position as map apps copy it, such as `52.52, 13.40` or `52.52° N 13.40° E`."""
    text = text.strip().removeprefix("geo:").strip("()").replace("−", "-")
    found = _PAIR.fullmatch(text[:100])
    if not found or _UNCLEAR.fullmatch(text):
        raise InputError("move the map to the place, or type its position like 52.5200, 13.4050")
    lat, lon = (float(found[at].replace(",", ".")) for at in (1, 3))
    lat, lon = -abs(lat) if found[2] in ("S", "s") else lat, -abs(lon) if found[4] in ("W", "w") else lon
    if abs(lat) > 90 or abs(lon) > 180:
        raise InputError("the latitude comes first, from -90 to 90; then the longitude, from -180 to 180")
    return lat, lon


@dataclass(frozen=True, eq=False)
class Outlines:
    """A study's zones on the map. `centres` has shape (zones, 2); `rings` are projected when first drawn."""

    study: Study
    centres: np.ndarray

    @classmethod
    def of(cls, study: Study | None) -> "Outlines | None":
        if study is None or study.has_labels:
            return None
        return cls(study, project(*np.array([(zone.lat, zone.lon) for zone in study.zones]).T))

    @functools.cached_property
    def _projected(self) -> dict[int, list[np.ndarray]]:
        return {}

    def rings(self, zone: int) -> list[np.ndarray]:
        """Each of shape (corners, 2)."""
        if zone not in self._projected:
            rings = self.study.zones[zone].rings
            self._projected[zone] = [project(*np.array(ring).T[::-1]) for ring in rings]
        return self._projected[zone]

    def nearest(self, point: np.ndarray, most: int) -> list[int]:
        return np.argsort(np.hypot(*offsets(self.centres, point).T))[:most].tolist()
