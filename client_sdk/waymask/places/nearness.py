"""Places that lie on or beside one another.

Places that are found never overlap. One that is added by hand, or comes from another device, may lie on
one that is already there; what protects the one must then protect the other.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from waymask.places.place import Place, Setting
from waymask.places.readings import apart_m, centres_m
from waymask.study.zones import METRES_PER_DEGREE, Zone

MAX_FOUND_RADIUS_M = 100.0
BESIDE_M = 100.0
"""Two places whose edges are this near may be one building, or an address and its door."""


def parts_of(place: Place, places: Sequence[Place]) -> list[Place]:
    """Those of `places` that are the same spot as `place`: the centre of either lies in the other.

    A district that was drawn by hand is no part of a house in it.
    """
    if place.is_label:
        return [other for other in places if other.id == place.id]
    return [
        other
        for other, distance_m in zip(places, distances_m(place, places), strict=True)
        if distance_m <= max(place.radius_m, other.radius_m) <= max(place.radius_m, MAX_FOUND_RADIUS_M)
    ]


def part_ids(wholes: Iterable[Place], places: Sequence[Place]) -> set[int]:
    """The ids of `wholes` and of their parts among `places`."""
    return {part.id for whole in wholes for part in (whole, *parts_of(whole, places))}


def releasable(places: Sequence[Place]) -> list[Place]:
    """The shared places that are no part of a hidden place or of an area that is never shown."""
    protected = part_ids((place for place in places if place.setting is not Setting.SHARE), places)
    return [place for place in places if place.is_shared and place.id not in protected]


def hidden_beside(place: Place, places: Sequence[Place]) -> list[Place]:
    """The other hidden places that `place` overlaps or nearly does. Say so before it is shared."""
    hidden = [other for other in places if other.is_hidden and other.id != place.id and not other.is_label]
    return [
        other
        for other, distance_m in zip(hidden, distances_m(place, hidden), strict=True)
        if distance_m <= place.radius_m + other.radius_m + BESIDE_M
    ]


def distances_m(place: Place, others: Sequence[Place]) -> NDArray[np.float64]:
    """From centre to centre: shape (others,)."""
    return apart_m(centres_m(others), centres_m([place]))


def reaches(place: Place, zone: Zone) -> bool:
    """Whether any point of `place` lies in `zone`."""
    lat, lon, middle = place.lat or 0.0, place.lon or 0.0, zone.lon or 0.0
    for ring in zone.rings:
        lons, lats = np.array(ring).T
        east = (lons - middle + 180) % 360 - (lon - middle + 180) % 360
        # Corners and edges as complex numbers, in metres from the place.
        corners = (east * np.cos(np.radians(lat)) + 1j * (lats - lat)) * METRES_PER_DEGREE
        edges = np.roll(corners, 1) - corners
        along = -(corners * edges.conj()).real / np.maximum(abs(edges) ** 2, 1e-9)
        if abs(corners + along.clip(0, 1) * edges).min() <= place.radius_m:
            return True
    return bool(zone.contains([lat], [lon])[0])
