"""H3 cells over a box.

Each H3 resolution has seven times the cells of the last. Where none is near the number of zones
wanted, finer cells are joined into compact zones of equal size.
"""

import math

import h3
import numpy as np

from waymask import InputError, Zone
from waymask.study.terms import MAX_ZONES
from waymask.study.zones import METRES_PER_DEGREE
from waymask_server.zoning.shapes import zone_of

Box = tuple[float, float, float, float]
"""West, south, east and north, in degrees. West is the greater if the box spans 180°."""

_COARSEST, _FINEST = 2, 15
_CELLS_A_JOINED_ZONE = 7


def hexagons(box: Box, zones: int | None = None, resolution: int | None = None) -> tuple[Zone, ...]:
    """Cover the box with cells of one `resolution`, or with 0.75 to 1.5 times `zones` zones.

    The first are named by their H3 index, and the second are numbered.
    """
    area_km2 = _area_km2(box)
    if resolution is not None:
        if not _COARSEST <= resolution <= _FINEST:
            raise InputError(f"the H3 resolution must be from {_COARSEST} to {_FINEST}, not {resolution}")
        if area_km2 / h3.average_hexagon_area(resolution) > MAX_ZONES:
            raise InputError(f"resolution {resolution} gives over {MAX_ZONES:,} zones in this box")
        return tuple(_zone(cell, [cell]) for cell in _cover(box, resolution))
    if zones is None or not 1 <= zones <= MAX_ZONES // 10:
        raise InputError(f"ask for 1 to {MAX_ZONES // 10:,} zones, or for an H3 resolution")
    for level in range(_COARSEST, _FINEST + 1):
        cells = _cover(box, level)
        if 0.75 * zones <= len(cells) <= 1.5 * zones:
            return _numbered([[cell] for cell in cells])
        if len(cells) >= _CELLS_A_JOINED_ZONE * zones:
            return _numbered(_halve(np.array(cells), _flat_centres(cells, box), zones))
    raise InputError(f"this box is too small for {zones:,} zones")


def _area_km2(box: Box) -> float:
    west, south, east, north = box
    if not (abs(west) <= 180 and abs(east) <= 180 and -80 <= south < north <= 80):
        raise InputError(
            "a box is west,south,east,north: longitudes within ±180, and latitudes within ±80, south first"
        )
    if not 0 < (width := (east - west) % 360) <= 90:
        raise InputError("a box is west,south,east,north, with east up to 90° east of west")
    return (
        width
        * (north - south)
        * math.cos(math.radians((south + north) / 2))
        * (METRES_PER_DEGREE / 1000) ** 2
    )


def _cover(box: Box, resolution: int) -> list[str]:
    west, south, east, north = box
    outline = h3.LatLngPoly([(south, west), (south, east), (north, east), (north, west)])
    return sorted(h3.h3shape_to_cells_experimental(outline, resolution, contain="overlap"))


def _flat_centres(cells: list[str], box: Box) -> np.ndarray:
    """Shape (cells, 2): east and south, in equal units."""
    lat, lon = np.array([h3.cell_to_latlng(cell) for cell in cells]).T
    return np.column_stack([((lon - box[0] + 180) % 360) * math.cos(math.radians(lat.mean())), -lat])


def _halve(cells: np.ndarray, centres: np.ndarray, groups: int) -> list[list[str]]:
    """Cut across the longer side, again and again."""
    if groups == 1:
        return [cells.tolist()]
    order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")
    half = groups // 2
    first, rest = np.split(order, [round(len(cells) * half / groups)])
    return _halve(cells[first], centres[first], half) + _halve(cells[rest], centres[rest], groups - half)


def _numbered(groups: list[list[str]]) -> tuple[Zone, ...]:
    return tuple(_zone(f"Z{n:0{len(str(len(groups)))}}", cells) for n, cells in enumerate(groups, 1))


def _zone(id: str, cells: list[str]) -> Zone:
    return zone_of(id, h3.cells_to_h3shape(cells, tight=False).__geo_interface__["coordinates"])
