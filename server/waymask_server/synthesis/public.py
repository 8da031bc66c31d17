"""Reading public tables: zones, last year's flows and populations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from waymask.delimited import name_key
from waymask.errors import InputError
from waymask.study.terms import MAX_ZONES
from waymask_files import column_names, numbers, read_table, row_of
from waymask_server.models.flows import Flows
from waymask_server.models.geography import Geography
from waymask_server.publication.settings import PublicationSettings

_LAT, _LON = ("lat", "latitude"), ("lon", "lng", "long", "longitude")


def positions(
    frame: pl.DataFrame, column: str, names: Sequence[str], path: Path, kind: str = "zones"
) -> np.ndarray:
    """Where each of a column's values is among `names`. Letter case counts only where it tells two apart."""
    values = frame[column]
    found = values.cast(pl.Enum(names), strict=False).to_physical()
    if found.null_count():
        known = pl.DataFrame({"name": folded(pl.Series(names))}).with_row_index().unique("name", keep="none")
        loosely = folded(values).replace_strict(known["name"], known["index"], default=None)
        found = found.cast(pl.Int64).fill_null(loosely.cast(pl.Int64))
    if found.null_count():
        value = values[index := found.is_null().arg_true()[0]]
        cause = f"{column} is empty" if value is None else f"{column} {value!r} is not one of the {kind}"
        alike = [name for name in names if value and name.lstrip("0").lower() == value.lstrip("0").lower()]
        raise InputError(f"{cause}; is it {alike[0]!r}?" if alike else cause, path, row_of(path, index))
    return found.to_numpy().astype(np.int64)


def folded(text: pl.Series) -> pl.Series:
    return text.str.normalize("NFKC").str.to_lowercase()


def read_zone_table(path: Path) -> tuple[list[str], Geography]:
    """From `id,lat,lon`, from `id` alone for labels, or from GeoJSON."""
    if path.suffix.lower() in (".geojson", ".json"):
        from waymask_server.zoning import read_zones

        zones = read_zones(path)
        return [zone.id for zone in zones], Geography.of(zones, loops=True)
    frame = read_table(path, ["id"], optional=[*_LAT, *_LON], text=["id"])
    if not 1 <= len(frame) <= MAX_ZONES:
        raise InputError(f"there must be 1 to {MAX_ZONES:,} zones, not {len(frame):,}", path)
    wrong = frame["id"].is_null() | ~frame["id"].is_first_distinct()
    if wrong.any():
        name = frame["id"][index := wrong.arg_true()[0]]
        raise InputError(
            f"zone {name!r} is listed twice" if name else "id is empty", path, row_of(path, index)
        )
    lat, lon = (next((name for name in names if name in frame), None) for names in (_LAT, _LON))
    centres = None
    if lat and lon:
        limits = (lat, 90), (lon, 180)
        centres = np.column_stack(
            [numbers(frame, n, path, minimum=-most, maximum=most) for n, most in limits]
        )
    elif lat or lon or {"x", "y"} <= set(map(name_key, column_names(path))):
        raise InputError("zones need the columns lat and lon, in degrees; labels need neither", path)
    return frame["id"].to_list(), Geography(len(frame), centres, loops=True)


def read_public(settings: PublicationSettings, ids: Sequence[str]) -> tuple[Flows | None, np.ndarray | None]:
    """The prior flows and the zones' populations, where the settings name them."""
    return (
        read_public_flows(Path(settings.prior), ids) if settings.prior else None,
        _read_population(Path(settings.expand_to), ids) if settings.expand_to else None,
    )


def read_public_flows(path: Path, ids: Sequence[str]) -> Flows:
    frame = read_table(path, ["origin", "destination", "count"], text=["origin", "destination"])
    count = numbers(frame, "count", path, minimum=0, maximum=1e15).to_numpy()
    prior = Flows(
        positions(frame, "origin", ids, path), positions(frame, "destination", ids, path), count
    ).tidy()
    if not (prior.origin != prior.destination).any():
        raise InputError("there are no trips between zones", path)
    return prior


def _read_population(path: Path, ids: Sequence[str]) -> np.ndarray:
    frame = read_table(path, ["id", "population"], text=["id"])
    population = numbers(frame, "population", path, minimum=0, maximum=1e11).to_numpy()
    zone = positions(frame, "id", ids, path)
    rows = np.bincount(zone, minlength=len(ids))
    if (rows != 1).any():
        wrong = int((rows != 1).argmax())
        raise InputError(
            f"zone {ids[wrong]!r} has {rows[wrong]} rows; each needs one, with 0 if nobody lives there", path
        )
    if not population.any():
        raise InputError("every population is 0", path)
    return np.bincount(zone, population)
