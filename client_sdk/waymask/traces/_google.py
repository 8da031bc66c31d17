"""One entry of each of Google's shapes: Records, Semantic, Timeline (Android, iOS) and Timeline Edits."""

import bisect
import math
from operator import itemgetter
from typing import Any

import numpy as np

from waymask.traces._tally import CORRECTED, NO_POSITION, NO_TIME, SAVED, Tally, from_e7

Entry = dict[str, Any]


def record(entry: Entry, tally: Tally) -> None:
    """Records.json."""
    lat, lon = _degrees(entry["latitudeE7"]), _degrees(entry.get("longitudeE7"))
    tally.fix(entry.get("timestamp") or entry.get("timestampMs"), lat, lon, entry.get("accuracy"))


def records(run: list[Any], tally: Tally) -> bool:
    """What `record` does, for a long run of whole records at once. Any other run is left alone: False."""
    if len(run) < 8:
        return False
    try:
        lat, lon = (
            np.fromiter(map(itemgetter(key), run), np.float64) for key in ("latitudeE7", "longitudeE7")
        )
        time = tally.clock.all_at_once([entry.get("timestamp") or entry["timestampMs"] for entry in run])
        accuracy_m = np.fromiter([entry.get("accuracy", math.nan) for entry in run], np.float64)
    except (LookupError, TypeError, ValueError, OverflowError):
        return False
    if time is not None:
        tally.extend(time, from_e7(lat), from_e7(lon), accuracy_m)
    return time is not None


def place_visit(entry: Entry, tally: Tally) -> None:
    visit = entry["placeVisit"]
    centre = {"latE7": visit.get("centerLatE7"), "lngE7": visit.get("centerLngE7")}
    guesses = map(_position, (visit.get("location"), centre, *visit.get("otherCandidateLocations", ())))
    tally.stay(*_duration(visit), *next((guess for guess in guesses if None not in guess), (None, None)))
    for child in visit.get("childVisits", ()):
        place_visit({"placeVisit": child}, tally)
    _raw_path(visit, tally)


def activity_segment(entry: Entry, tally: Tally) -> None:
    segment = entry["activitySegment"]
    _ends(*_duration(segment), segment.get("startLocation"), segment.get("endLocation"), tally)
    _raw_path(segment, tally)
    tally.skip(NO_TIME, len(segment.get("waypointPath", {}).get("waypoints", ())))


def timeline_segment(entry: Entry, tally: Tally) -> None:
    """A visit, a journey or a path. iOS gives a path's times as minutes after its start."""
    start, end = entry.get("startTime"), entry.get("endTime")
    if visit := entry.get("visit"):
        tally.stay(start, end, *_position(visit.get("topCandidate", {}).get("placeLocation")))
    if activity := entry.get("activity"):
        _ends(start, end, activity.get("start"), activity.get("end"), tally)
    for point in entry.get("timelinePath", ()):
        time, minutes = point.get("time"), point.get("durationMinutesOffsetFromStartTime")
        if time is None and minutes is not None:
            time = tally.clock.seconds(start) + 60 * float(minutes)
        tally.fix(time, *_position(point.get("point")))
    if not (visit or activity or entry.get("timelinePath")):
        tally.skip(NO_POSITION)


def raw_signal(entry: Entry, tally: Tally) -> None:
    reading = entry.get("position", {})
    accuracy_m = (
        float(reading["accuracyMm"]) / 1000 if "accuracyMm" in reading else reading.get("accuracyMeters")
    )
    tally.fix(reading.get("timestamp"), *_position(reading.get("point") or reading), accuracy_m)


def timeline_edit(entry: Entry, tally: Tally) -> None:
    if "rawSignal" in entry:
        raw_signal(entry["rawSignal"].get("signal", {}), tally)
    if edit := entry.get("userEditedSemanticSegment") or entry.get("inferredSemanticSegment"):
        segment = {**edit, **edit.get("segment", {})}
        span = tally.clock.seconds(segment["startTime"]), tally.clock.seconds(segment["endTime"])
        tally.edits.append((*span, segment, "userEditedSemanticSegment" in entry))
    tally.skip(SAVED, len(entry.get("placeAggregates", {}).get("placeAggregateInfo", ())))


def standing_edits(tally: Tally) -> list[Entry]:
    """The segments held back by `timeline_edit`, less the guesses that a visit entered by hand replaces."""
    edits, tally.edits = tally.edits, []
    by_hand = sorted((start, end) for start, end, segment, manual in edits if manual and "visit" in segment)
    standing = []
    for start, end, segment, manual in edits:
        before = bisect.bisect(by_hand, ((start + end) / 2, math.inf))
        if manual or not before or by_hand[before - 1][1] < (start + end) / 2:
            standing.append(segment)
    tally.skip(CORRECTED, len(edits) - len(standing))
    return standing


def _duration(entry: Entry) -> tuple[Any, Any]:
    span = entry.get("duration", {})
    start, end = (span.get(f"{end}Timestamp") or span.get(f"{end}TimestampMs") for end in ("start", "end"))
    return start, end


def _ends(start: Any, end: Any, origin: Any, destination: Any, tally: Tally) -> None:
    tally.fix(start, *_position(origin))
    if end or destination:
        tally.fix(end, *_position(destination))


def _raw_path(entry: Entry, tally: Tally) -> None:
    for point in entry.get("simplifiedRawPath", {}).get("points", ()):
        time = point.get("timestamp") or point.get("timestampMs")
        tally.fix(time, *_position(point), point.get("accuracyMeters"))


def _position(place: Any) -> tuple[Any, Any]:
    """Latitude and longitude from "geo:1,2", "1°, 2°" or whole numbers of 1e-7 degrees."""
    if isinstance(place, str):
        lat, _, rest = place.removeprefix("geo:").replace("°", "").partition(",")
        return lat, rest.partition(",")[0].partition(";")[0]
    if not place:
        return None, None
    if text := place.get("latLng") or place.get("LatLng"):
        return _position(text)
    lat, lon = place.get("latitudeE7", place.get("latE7")), place.get("longitudeE7", place.get("lngE7"))
    return _degrees(lat), _degrees(lon)


def _degrees(e7: Any) -> float | None:
    return None if e7 is None else from_e7(float(e7))
