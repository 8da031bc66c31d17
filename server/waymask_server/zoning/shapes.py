"""Zones from polygons and from labels."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from waymask import InputError, Zone

DECIMALS = 6
"""Of a degree: about 10 cm."""
MAX_ID_LENGTH = 200


def label_zones(labels: Iterable[str]) -> tuple[Zone, ...]:
    zones = tuple(Zone(checked_id(label)) for label in labels if label.strip())
    if len(zones) < 2:
        raise InputError("give two or more labels, with commas between them")
    return zones


def checked_id(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if not text or len(text) > MAX_ID_LENGTH or any(c < " " or "\ud800" <= c <= "\udfff" for c in text):
        raise InputError(f"a zone's name is 1 to {MAX_ID_LENGTH} characters, with no control codes")
    return text


def zone_of(id: str, polygons: Sequence[Sequence[Any]]) -> Zone:
    """Each polygon is its outer ring and then its holes, of (lon, lat) corners, wound either way."""
    rings = [(_corners(ring), index == 0) for polygon in polygons for index, ring in enumerate(polygon)]
    if not rings:
        raise InputError("it has no polygon")
    origin = rings[0][0][0]
    area, moment = 0.0, np.zeros(2)
    for corners, is_outer in rings:
        here = (corners - origin + 180) % 360 - 180  # (corners, 2); in one piece across 180°
        after = np.roll(here, -1, axis=0)
        cross = here[:, 0] * after[:, 1] - after[:, 0] * here[:, 1]
        cross *= np.sign(cross.sum()) * (1 if is_outer else -1)
        area, moment = area + cross.sum(), moment + cross @ (here + after) / 3
    if area <= 0:
        raise InputError("it has no area")
    lon, lat = ((origin + moment / area + 180) % 360 - 180).round(DECIMALS).tolist()
    return Zone(id, lat, lon, tuple(tuple(map(tuple, corners.tolist())) for corners, _ in rings))


def _corners(ring: Sequence[Any]) -> np.ndarray:
    """Shape (corners, 2), without heights or the repeat of the first corner."""
    corners = np.array([corner[:2] for corner in ring], float).reshape(len(ring), 2).round(DECIMALS)
    if not np.isfinite(corners).all():
        raise InputError("a corner lacks a number")
    if not (np.abs(corners) <= (180, 90)).all():
        raise InputError(
            "its corners are not longitude, latitude in degrees. "
            "Convert the file to WGS 84, for example with: ogr2ogr -t_srs EPSG:4326 out.geojson in.geojson"
        )
    if len(corners) and (corners[0] == corners[-1]).all():
        corners = corners[:-1]
    if len(corners) < 3:
        raise InputError("a ring has fewer than three corners")
    return corners
