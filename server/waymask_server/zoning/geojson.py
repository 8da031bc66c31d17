"""The operator's own zones, from a GeoJSON FeatureCollection (RFC 7946)."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from waymask import InputError, Zone
from waymask_server.zoning.shapes import checked_id, zone_of

MAX_FILE_MB = 200
MAX_CORNERS = 2_000_000
_USUAL_IDS = "id", "zone", "zone_id", "geoid", "geoid20", "geoid10", "code", "name"


def read_zones(path: Path, id_property: str | None = None) -> tuple[Zone, ...]:
    """Zones are named by `id_property`; by default, by the first usual property that tells them apart."""
    try:
        features = _features(path)
        ids = _ids(features, id_property)
        zones = tuple(_zone(n, *pair) for n, pair in enumerate(zip(ids, features, strict=True), 1))
        if sum(len(ring) for zone in zones for ring in zone.rings) > MAX_CORNERS:
            raise InputError(
                f"it has over {MAX_CORNERS:,} corners, which every device downloads; simplify it"
            )
    except InputError as error:
        raise InputError(error.cause, path, error.row) from None
    return zones


def _features(path: Path) -> list[dict[str, Any]]:
    if path.stat().st_size > MAX_FILE_MB * 2**20:
        raise InputError(f"it is over {MAX_FILE_MB} MB; simplify it")
    try:
        document = json.loads(path.read_text("utf-8-sig"))
    except json.JSONDecodeError as error:
        raise InputError(f"zones must be GeoJSON polygons: {error.msg}", row=error.lineno) from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as GeoJSON in UTF-8") from None
    except (RecursionError, ValueError):
        raise InputError("it nests too deeply, or has a number too long, for GeoJSON") from None
    features = document.get("features") if isinstance(document, dict) else None
    if not (features and isinstance(features, list) and all(isinstance(each, dict) for each in features)):
        raise InputError("zones must be a GeoJSON FeatureCollection with a feature for each zone")
    return features


def _ids(features: list[dict[str, Any]], id_property: str | None) -> list[str]:
    rows = [_properties(feature) for feature in features]
    names = [id_property.lower()] if id_property else _USUAL_IDS
    columns = {name: ids for name in names if any(ids := [row.get(name, "") for row in rows])}
    for ids in columns.values():
        if all(ids) and len(set(ids)) == len(ids):
            return ids
    if not id_property and not any(rows):
        return [str(number) for number in range(1, len(rows) + 1)]
    fault = "".join(_fault(name, ids) for name, ids in list(columns.items())[:1])
    choices = ", ".join(sorted({name for row in rows for name in row})[:30])
    raise InputError(
        f"{fault}name a property that differs for every feature with --zone-id; there are: {choices}"
    )


def _fault(name: str, ids: list[str]) -> str:
    if not all(ids):
        return f"feature {ids.index('') + 1} has no {name}. Mend that, or "
    value, times = Counter(ids).most_common(1)[0]
    return f"{times} features have {value!r} as their {name}. Mend that, or "


def _properties(feature: dict[str, Any]) -> dict[str, str]:
    """As text, by lower-case name. The feature's own id stands in for a property of that name."""
    properties = feature.get("properties")
    pairs = [("id", feature.get("id")), *(properties.items() if isinstance(properties, dict) else ())]
    return {
        name.lower(): str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
        for name, value in pairs
        if isinstance(value, str | int | float)
    }


def _zone(number: int, id: str, feature: dict[str, Any]) -> Zone:
    try:
        return zone_of(checked_id(id), _polygons(feature.get("geometry")))
    except InputError as error:
        cause = error.cause
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        cause = "its coordinates are not those of a polygon"
    raise InputError(f"feature {number} ({id[:40]!r}): {cause}")


def _polygons(geometry: Any) -> list[Any]:
    """Points and lines, such as clipping leaves in a collection, have none."""
    kind = str((geometry or {}).get("type")).lower()
    if kind == "geometrycollection":
        return [polygon for part in geometry["geometries"] for polygon in _polygons(part)]
    if kind == "multipolygon":
        return geometry["coordinates"]
    return [geometry["coordinates"]] if kind == "polygon" else []
