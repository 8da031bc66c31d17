"""JSON, JSON Lines and OwnTracks' .rec. Each entry is known by its own keys, whatever the file is called."""

import json
from collections.abc import Callable
from typing import Any, TextIO

from waymask.errors import InputError
from waymask.traces import _google
from waymask.traces._fields import fields_in
from waymask.traces._google import Entry
from waymask.traces._json_stream import MAX_ENTRY_CHARS, runs
from waymask.traces._tally import MALFORMED, NO_POSITION, SAVED, NotATrace, Tally

_LISTS = frozenset(
    [
        "locations",
        "timelineObjects",
        "semanticSegments",
        "rawSignals",
        "timelineEdits",
        "features",
        "data",
        "points",
        "results",
    ]
)
_SAVED_PLACE_KEYS = frozenset(("google_maps_url", "Google Maps URL", "five_star_rating_published"))


def read_json(text: TextIO, tally: Tally) -> None:
    known = unknown = 0
    keys = ""
    for run in runs(text, _LISTS):
        others = [] if _google.records(run, tally) else [entry for entry in run if not _take(entry, tally)]
        known, unknown = known + len(run) - len(others), unknown + len(others)
        if others and not keys and isinstance(others[0], dict):
            keys = ", ".join(others[0])[:120]
    unknown += sum(not _take(segment, tally) for segment in _google.standing_edits(tally))
    if not known:
        raise NotATrace("this JSON holds no location history" + (f"; its keys are {keys}" if keys else ""))
    tally.skip(NO_POSITION, unknown)


def read_recorder(text: TextIO, tally: Tally) -> None:
    """Each line is the time of receipt, a topic, and the message as JSON."""
    for line in iter(lambda: text.readline(MAX_ENTRY_CHARS), ""):
        try:
            if line.strip() and not _take(json.loads(line[line.index("{") :]), tally):
                tally.skip(NO_POSITION)
        except InputError:
            raise
        except (ValueError, RecursionError):
            tally.skip(MALFORMED)


def _take(entry: Any, tally: Tally) -> bool:
    """Whether the entry is of a known shape."""
    if not isinstance(entry, dict):
        return False
    reader = _google.record if "latitudeE7" in entry else _reader_for(entry)
    if reader is None:
        return _take_lists(entry, tally)
    try:
        reader(entry, tally)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        tally.skip(MALFORMED)
    return True


def _reader_for(entry: Entry) -> Callable[[Entry, Tally], None] | None:
    for key, reader in _READERS.items():
        if key in entry:
            return reader
    parts = fields_in(tuple(entry))
    if "lat" in parts and "lon" in parts:
        return _flat_record
    if "startTime" in entry and isinstance(entry.get("activity"), dict):
        return _google.timeline_segment
    if isinstance(entry.get("position"), dict) and "timestamp" in entry["position"]:
        return _google.raw_signal
    return None


def _take_lists(entry: Entry, tally: Tally) -> bool:
    lists = [items for key, items in entry.items() if key in _LISTS and isinstance(items, list)]
    taken = [_take(item, tally) for items in lists for item in items]
    if taken and not any(taken):
        return False
    tally.skip(NO_POSITION, taken.count(False))
    if isinstance(profile := entry.get("userLocationProfile"), dict):
        places = profile.get("frequentPlaces")
        tally.skip(SAVED, len(places) if isinstance(places, list) else 0)
    return bool(lists)


def _flat_record(entry: Entry, tally: Tally) -> None:
    """The usual names, as in a CSV file."""
    parts = fields_in(tuple(entry))
    _point(entry, entry[parts["lat"]], entry[parts["lon"]], tally)


def _point(properties: Entry, lat: Any, lon: Any, tally: Tally) -> None:
    parts = {part: properties[name] for part, name in fields_in(tuple(properties)).items()}
    time = parts.get("time")
    if "date" in parts and isinstance(time, str) and ":" in time[:3]:
        time = f"{parts['date']} {time}"
    if parts.get("end"):
        tally.stay(time, parts["end"], lat, lon, parts.get("accuracy"))
    else:
        tally.fix(time, lat, lon, parts.get("accuracy"))


def _owntracks(entry: Entry, tally: Tally) -> None:
    """A transition has the device's own position; a waypoint has only a region's centre."""
    if entry["_type"] in ("location", "transition"):
        tally.fix(entry.get("tst"), entry.get("lat"), entry.get("lon"), entry.get("acc"))
    elif entry["_type"] in ("waypoint", "waypoints"):
        tally.skip(SAVED, len(entry.get("waypoints", [entry])))
    else:
        tally.skip(NO_POSITION)


def _feature(entry: Entry, tally: Tally) -> None:
    """GeoJSON, which Overland also writes. Longitude comes first."""
    geometry, properties = entry["geometry"] or {}, entry.get("properties") or {}
    kind, coordinates = geometry.get("type"), geometry.get("coordinates")
    if not _SAVED_PLACE_KEYS.isdisjoint(properties):
        tally.skip(SAVED)
    elif kind == "GeometryCollection":
        for member in geometry["geometries"]:
            _feature({"geometry": member, "properties": properties}, tally)
    elif kind == "Point" and coordinates:
        if properties.get("action") == "visit" and properties.get("arrival_date"):
            span = properties["arrival_date"], properties.get("departure_date") or properties.get("timestamp")
            tally.stay(*span, coordinates[1], coordinates[0], properties.get("horizontal_accuracy"))
        else:
            _point(properties, coordinates[1], coordinates[0], tally)
    elif kind in ("LineString", "MultiPoint", "MultiLineString") and coordinates:
        _line(coordinates, properties, tally)
    else:
        tally.skip(NO_POSITION)


def _line(coordinates: list[Any], properties: Entry, tally: Tally) -> None:
    """GeoJSON gives a line no times; converters add a list of them, or a fourth number to each point."""
    lists = {**properties, **(properties.get("coordinateProperties") or {})}
    names = ("coordTimes", "times", "timestamps", "time")
    times: list[Any] = next((lists[name] for name in names if isinstance(lists.get(name), list)), [])
    points = (
        [point for part in coordinates for point in part]
        if isinstance(coordinates[0][0], list)
        else coordinates
    )
    times = [time for part in times for time in (part if isinstance(part, list) else [part])]
    if len(times) != len(points):
        times = [point[3] if len(point) > 3 else None for point in points]
    for time, point in zip(times, points, strict=True):
        tally.fix(time, point[1], point[0])


_READERS: dict[str, Callable[[Entry, Tally], None]] = {
    "geometry": _feature,
    "_type": _owntracks,
    "placeVisit": _google.place_visit,
    "activitySegment": _google.activity_segment,
    **dict.fromkeys(("visit", "timelinePath", "timelineMemory"), _google.timeline_segment),
    **dict.fromkeys(("wifiScan", "activityRecord"), _google.raw_signal),
    **dict.fromkeys(
        ("rawSignal", "inferredSemanticSegment", "userEditedSemanticSegment", "placeAggregates"),
        _google.timeline_edit,
    ),
}
