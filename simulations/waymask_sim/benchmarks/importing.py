"""Reading traces and tables, beside the libraries that people use for the same files."""

import importlib.util
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from waymask_files import read_table, write_table
from waymask_sim.benchmarks import Figure, time_call, time_command

_RECORD = """{{
    "latitudeE7": {lat_e7},
    "longitudeE7": {lon_e7},
    "accuracy": {accuracy},
    "activity": [{{
      "activity": [{{
        "type": "STILL",
        "confidence": 97
      }}, {{
        "type": "ON_FOOT",
        "confidence": 2
      }}],
      "timestamp": "{time}"
    }}],
    "source": "WIFI",
    "deviceTag": 1184882232,
    "platformType": "ANDROID",
    "timestamp": "{time}"
  }}"""
_TRACK_POINT = '<trkpt lat="{lat}" lon="{lon}"><ele>34.5</ele><time>{time}</time></trkpt>'
_GPX = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>'

# A file's start, each point, what joins them, and its end.
_FORMATS = {
    "trace.csv": ("time,lat,lon,accuracy,provider\n", "{time},{lat},{lon},{accuracy},gps", "\n", "\n"),
    "Records.json": ('{\n  "locations": [', _RECORD, ", ", "]\n}"),
    "track.gpx": (_GPX, _TRACK_POINT, "\n", "</trkseg></trk></gpx>"),
}
_POINTS = {"trace.csv": 100_000, "Records.json": 50_000, "track.gpx": 20_000}
_FROM_RECORDS = (
    "numpy.array([(datetime.fromisoformat(r['timestamp']).timestamp(), r['latitudeE7'] / 1e7, "
    "r['longitudeE7'] / 1e7, r['accuracy']) for r in {}])"
)
# Each peer ends with the same times and coordinates, without checking or sorting them.
_PEERS = {
    "trace.csv": {"pandas": "pandas.to_datetime(pandas.read_csv(path)['time'], format='ISO8601')"},
    "Records.json": {
        "json": _FROM_RECORDS.format("json.load(open(path))['locations']"),
        "ijson": _FROM_RECORDS.format("ijson.items(open(path, 'rb'), 'locations.item', use_float=True)"),
    },
    "track.gpx": {
        "gpxpy": "[(p.time.timestamp(), p.latitude, p.longitude) for p, *_ in gpxpy.parse(open(path)).walk()]"
    },
}


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    for name, points in _POINTS.items():
        yield from _trace_figures(folder / name, points * scale)
    with zipfile.ZipFile(
        takeout := folder / "takeout.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.write(folder / "Records.json", "Takeout/Records.json")
    yield time_command(
        "Read a zipped Records.json", f"{_POINTS['Records.json'] * scale:,} fixes", "waymask", "read", takeout
    )
    yield from _table_figures(folder / "table.csv", 100_000 * scale)


def write_trace(path: Path, points: int) -> None:
    """A random walk in the format that the file's name stands for."""
    start, point, joint, end = _FORMATS[path.name]
    rng = np.random.default_rng(0)
    times = 1.4e9 + np.cumsum(rng.uniform(1, 120, points))
    positions = np.array([52e7, 13e7], np.int64) + np.cumsum(rng.integers(-999, 1000, (points, 2)), axis=0)
    with path.open("w", encoding="utf-8") as file:
        for number, (time, (lat_e7, lon_e7)) in enumerate(zip(times, positions.tolist(), strict=True)):
            moment = datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
            values = {"lat_e7": lat_e7, "lon_e7": lon_e7, "lat": lat_e7 / 1e7, "lon": lon_e7 / 1e7}
            file.write(
                (joint if number else start) + point.format(time=moment, accuracy=5 + number % 90, **values)
            )
        file.write(end)


def _trace_figures(path: Path, points: int) -> Iterator[Figure]:
    write_trace(path, points)
    work, size = f"Read {path.name}", f"{points:,} fixes, {path.stat().st_size / 1e6:,.0f} MB"
    yield _in_new_process(work, size, "waymask", "waymask.read_trace(path)", path)
    yield time_command(work, size, "waymask", "read", path)
    for peer, code in _PEERS[path.name].items():
        if importlib.util.find_spec(peer):
            yield _in_new_process(work, size, peer, code, path)


def _in_new_process(work: str, size: str, library: str, code: str, path: Path) -> Figure:
    ours = library == "waymask"
    module = "waymask.traces as waymask" if ours else library
    script = f"import sys, numpy, {module}; from datetime import datetime; path = sys.argv[1]; {code}"
    return time_command(work, size, "python", "-c", script, path, interface="Python" if ours else library)


def _table_figures(path: Path, rows: int) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "id": pl.int_range(rows, eager=True).cast(pl.String).str.zfill(8),
            "age": rng.integers(18, 90, rows),
            "income": rng.lognormal(10, 1, rows).round(2),
            "job": rng.choice(["nurse", "driver", "clerk, senior", "none"], rows),
            "zone": rng.integers(1, 500, rows),
        }
    )
    size = f"{rows:,} rows"
    yield time_call("Write a CSV table", size, lambda: write_table(frame, path))
    yield time_call("Read a CSV table", size, lambda: read_table(path))
    if importlib.util.find_spec("pandas"):
        pandas = importlib.import_module("pandas")
        yield time_call("Read a CSV table", size, lambda: pandas.read_csv(path, dtype={"id": str}), "pandas")
