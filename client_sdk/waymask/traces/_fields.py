"""The usual names of a fix's parts, as CSV columns, JSON keys and XML extensions."""

import functools
import re

# In order of preference, and without case, punctuation or units.
_NAMES = {
    "time": "timestamputc datetimeutc timeutc utctime utcdatetime utc timestamp datetime isotime isotst "
    "tst timestampms unixtime unixtimestamp epoch epochtime timelong locationtimestampsince1970 fixtime "
    "gpstime time recordedat trackedat when loggingtime localtime localdatetime devicetime ts t "
    "starttime starttimestamp startedat start begin arrival arrivaltime arrivaldate createdat",
    "date": "dateutc utcdate date localdate startdate day",
    "end": "endtime endtimestamp finishedat endedat end departure departuretime departuredate",
    "lat": "latitude lat latitudee7 late7 latitudens gpslatitude gpslat locationlatitude locationlat "
    "doublelatitude positionlat y",
    "lon": "longitude lon lng long longitudee7 lone7 lnge7 longitudeew gpslongitude gpslon gpslng "
    "locationlongitude locationlong locationlon locationlng doublelongitude positionlong x",
    "north": "ns",
    "east": "ew",
    "accuracy": "horizontalaccuracy accuracyhorizontal accuracy acc hacc haccuracy horizontalacc gpsaccuracy "
    "locationaccuracy locationhorizontalaccuracy",
    "zone": "timezone tz utcoffset",
    "label": "context label place room activity state location zone",
    "person": "person personid user userid username uid participant participantid subjectid",
    "kind": "type",
}
_STARTS = ("start", "begin", "arrival")
_UNITS = re.compile(r"\(.*?\)|\[.*?\]|[_ ](m|s|ms|deg|degrees|meters|metres|iso)$|(?<=accuracy)(meters|m)$")


@functools.lru_cache(maxsize=256)
def fields_in(names: tuple[str, ...]) -> dict[str, str]:
    """Which of `names` holds each part. There is an end only beside a start."""
    by_key = {_key(name): name for name in reversed(names)}
    found = {}
    for part, usual in _NAMES.items():
        if name := next((by_key[key] for key in usual.split() if key in by_key), None):
            found[part] = name
    if "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    if not _key(found.get("time", "")).startswith(_STARTS):
        found.pop("end", None)
    return found


def says_utc(name: str) -> bool:
    return bool(re.search(r"(utc|gmt)(?!\s*[-+]\s*\d)", name, re.IGNORECASE))


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", _UNITS.sub("", name.strip().casefold()))
