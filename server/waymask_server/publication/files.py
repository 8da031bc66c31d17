"""A release as the files that the public downloads. Only private and public figures come in here."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from waymask.study import Study
from waymask_files import table_bytes
from waymask_server.models.flows import Flows
from waymask_server.models.geography import Geography
from waymask_server.models.release import Release
from waymask_server.publication.draw import Cost
from waymask_server.publication.settings import PublicationSettings
from waymask_server.publication.stored import ARRAYS_FILE, FLOWS_FILE, SUMMARY_FILE, VERSION
from waymask_server.synthesis.frames import flow_frame, stacked


def files_of(
    made: Release, cost: Cost, study: Study, epoch: int, settings: PublicationSettings
) -> dict[str, bytes]:
    synthetic, ids = made.synthetic, pl.Series([zone.id for zone in study.zones])
    frame = _with_scale(flow_frame(synthetic.flows, ids), made)
    arrays = {"all": _columns(synthetic.flows), "periods": [_columns(flows) for flows in synthetic.periods]}
    files = {
        FLOWS_FILE: table_bytes(frame, "csv"),
        "flows.parquet": table_bytes(frame, "parquet"),
        ARRAYS_FILE: json.dumps(arrays, separators=(",", ":")).encode(),
    }
    if synthetic.periods:
        labels = [{"days": days, "band": band} for days, band in settings.periods]
        files["flows-by-time.csv"] = table_bytes(stacked(synthetic.periods, labels, ids), "csv")
    if synthetic.draws:
        numbers = [{"draw": number + 1} for number in range(len(synthetic.draws))]
        files["draws.csv"] = table_bytes(stacked(synthetic.draws, numbers, ids), "csv")
    if not study.has_labels:
        files |= _map_files(frame, synthetic.flows, study)
    summary = {**_summary(made, cost, study, epoch, settings), "files": sorted([SUMMARY_FILE, *files])}
    return {SUMMARY_FILE: json.dumps(summary, indent=2, allow_nan=False).encode() + b"\n", **files}


def _with_scale(frame: pl.DataFrame, made: Release) -> pl.DataFrame:
    share = pl.col("count") / pl.col("count").sum()
    frame = frame.with_columns(share=share.round_sig_figs(4))
    if made.scale and (rate := made.scale.trips_per_person_day):
        frame = frame.with_columns(trips_per_person_day=(share * rate).round_sig_figs(4))
    if made.expanded is not None:
        frame = frame.with_columns(population_trips_per_day=pl.Series(made.expanded).round_sig_figs(4))
    return frame


def _columns(flows: Flows) -> dict[str, list[int]]:
    return {name: values.tolist() for name, values in vars(flows).items() if values is not None}


def _map_files(frame: pl.DataFrame, flows: Flows, study: Study) -> dict[str, bytes]:
    """GeoJSON lines between the zones' centres, and the two tables that flowmap.blue reads."""
    ends = np.array([(zone.lon, zone.lat) for zone in study.zones], float).round(6)
    lines = pl.Series(np.stack([ends[flows.origin], ends[flows.destination]], axis=1))
    features = frame.select(
        type=pl.lit("Feature"),
        geometry=pl.struct(type=pl.lit("LineString"), coordinates=lines),
        properties=pl.struct(pl.all()),
    )
    listed = features.write_json() if len(flows) else "[]"
    ids = [zone.id for zone in study.zones]
    locations = pl.DataFrame({"id": ids, "name": ids, "lat": ends[:, 1], "lon": ends[:, 0]})
    return {
        "flows.geojson": f'{{"type":"FeatureCollection","features":{listed}}}\n'.encode(),
        "flowmap-locations.csv": table_bytes(locations, "csv"),
        "flowmap-flows.csv": table_bytes(
            frame.select("origin", pl.col("destination").alias("dest"), "count"), "csv"
        ),
    }


def _summary(
    made: Release, cost: Cost, study: Study, epoch: int, settings: PublicationSettings
) -> dict[str, Any]:
    synthetic, (first, last) = made.synthetic, study.days_of(epoch)
    flows, mean_km = synthetic.flows, None
    if len(flows) and not study.has_labels:
        km = Geography.of(study.zones, loops=False).km(flows.origin, flows.destination)
        mean_km = float(np.average(km, weights=flows.count))
    figures = {
        "mostly_noise": made.mostly_noise,
        "expected_error": synthetic.expected_error,
        "prior_share": synthetic.prior_share,
        "trip_weight": made.trip_weight,
        "trips": int(flows.count.sum()),
        "mean_km": mean_km,
        **(asdict(made.scale) if made.scale else {}),
    }
    return {
        "version": VERSION,
        "study": study.id,
        "name": study.name,
        "epoch": epoch,
        "first_day": first.isoformat(),
        "last_day": last.isoformat(),
        **asdict(cost),
        "bridge_minutes": settings.bridge_minutes,
        "has_prior": settings.prior is not None,
        "periods": [{"days": days, "band": band} for days, band in settings.periods]
        if synthetic.periods
        else [],
        **{name: round(value, 4) if isinstance(value, float) else value for name, value in figures.items()},
    }
