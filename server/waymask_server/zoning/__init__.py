"""A study's zones: H3 cells over a box, the operator's GeoJSON, or labels."""

from waymask_server.zoning.geojson import read_zones
from waymask_server.zoning.grid import Box, hexagons
from waymask_server.zoning.shapes import label_zones

__all__ = ["Box", "hexagons", "label_zones", "read_zones"]
