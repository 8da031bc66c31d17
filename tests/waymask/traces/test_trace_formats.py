"""Every format spells the same two fixes; each must give them back."""

import io
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from waymask.errors import InputError
from waymask.traces import _json_stream, read_trace

A, B = "2024-06-15T10:30:00Z", "2024-06-15T12:45:00+02:00"
START, END = 1718447400, 1718448300
FIXES = [(START, -33.5, 151.25), (END, 40.5, -74.25)]
E7 = [
    {"latitudeE7": -335000000, "longitudeE7": 1512500000},
    {"latitudeE7": 405000000, "longitudeE7": -742500000},
]
SHORT_E7 = [{"latE7": point["latitudeE7"], "lngE7": point["longitudeE7"]} for point in E7]
SPAN = {"startTime": A, "endTime": B}
DURATION = {"duration": {"startTimestamp": A, "endTimestamp": B}}
LINE = [[151.25, -33.5], [-74.25, 40.5]]
KML_SPAN = f"<TimeSpan><begin>{A}</begin><end>{B}</end></TimeSpan>"
KML_POINT = "<Point><coordinates>151.25, -33.5, 0</coordinates></Point>"
OWNTRACKS = [{"_type": "location", "tst": time, "lat": lat, "lon": lon, "acc": 9} for time, lat, lon in FIXES]


def feature(coordinates, kind="Point", **properties):
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }


def kml(*placemarks):
    body = "".join(f"<Placemark>{placemark}</Placemark>" for placemark in placemarks)
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder>{body}</Folder></Document></kml>'


def edit(kind, place):
    return {kind: {**SPAN, "segment": {"visit": {"topCandidate": {"placeLocation": place}}}}}


@pytest.fixture
def read(tmp_path):
    def read(content, tz=None):
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        (tmp_path / "trace").write_text(text, encoding="utf-8")
        return read_trace(tmp_path / "trace", tz)

    return read


def points(trace):
    return [(fix.time, fix.lat, fix.lon) for fix in trace.fixes]


WITH_ACCURACY = {
    "records": {
        "locations": [{**E7[0], "timestamp": A, "accuracy": 9}, {**E7[1], "timestampMs": f"{END}000"}]
    },
    "many records": {
        "locations": [
            {**E7[1], "longitudeE7": 2**32 - 742500000, "timestamp": B},
            *[{**E7[0], "timestamp": A, "accuracy": 9}] * 20,
        ]
    },
    "semantic raw path": {
        "timelineObjects": [
            {
                "activitySegment": {
                    **DURATION,
                    "endLocation": E7[1],
                    "simplifiedRawPath": {"points": [{**SHORT_E7[0], "timestamp": A, "accuracyMeters": 9}]},
                }
            }
        ]
    },
    "android": {
        "rawSignals": [{"position": {"LatLng": "-33.5°, 151.25°", "timestamp": A, "accuracyMeters": 9}}],
        "semanticSegments": [{**SPAN, "timelinePath": [{"point": "40.5°, -74.25°", "time": B}]}],
    },
    "edits": {
        "timelineEdits": [
            {"rawSignal": {"signal": {"position": {"point": point, "timestamp": time, "accuracyMm": 9000}}}}
            for point, time in zip(SHORT_E7, (A, B), strict=True)
        ]
    },
    "overland": {
        "locations": [feature(LINE[0], timestamp=A, horizontal_accuracy=9), feature(LINE[1], timestamp=B)]
    },
    "geojson": {"features": [feature(LINE[1], time=END * 1000), feature(LINE[0], when=A, acc="9")]},
    "owntracks recorder": "".join(f"{A}\t*     \t{json.dumps(message)}\n" for message in OWNTRACKS),
    "owntracks api": {"count": 2, "data": OWNTRACKS},
    "json lines": "\n".join(map(json.dumps, OWNTRACKS)),
    "flat json": [{"Time": time, "Latitude": lat, "lng": lon, "accuracy": 9} for time, lat, lon in FIXES],
    "gpx": f"""\ufeff
        <?xml version="1.0"?><gpx><metadata><time>2030-01-01T00:00:00Z</time></metadata><trk><trkseg>
        <trkpt lat="-33.5" lon="151.25"><time>2024-06-15T10:30:00</time><hdop>2</hdop>
        <extensions><x:more><x:accuracy_horizontal>9</x:accuracy_horizontal></x:more></extensions></trkpt>
        </trkseg></trk><trk><trkseg><trkpt lat="40.5" lon="-74.25"><time> {B} </time></trkpt>
        </trkseg></trk></gpx>""",
    "kml track": kml(
        f"<gx:MultiTrack><gx:Track><when>{A}</when><when>{B}</when><gx:coord>151.25 -33.5 0</gx:coord>"
        '<gx:coord>-74.25 40.5</gx:coord><ExtendedData><gx:SimpleArrayData name="accuracy">'
        "<gx:value>9</gx:value><gx:value/></gx:SimpleArrayData></ExtendedData></gx:Track></gx:MultiTrack>"
    ),
    "csv": f"Walk\n\nTime;Latitude (deg);LON;Accuracy (m)\n{B};40,5;-74,25;\n\n{A};-33,5;151,25;9\n",
    "csv e7": f"timestampMs,latitudeE7,longitudeE7,acc\n{START}000,-335000000,1512500000,9,\n"
    f"{END}000,405000000,-742500000,1,",
}
WITHOUT_ACCURACY = {
    "ios path": [
        {
            **SPAN,
            "timelinePath": [
                {"point": "geo:-33.5,151.25", "durationMinutesOffsetFromStartTime": "0"},
                {"point": "geo:40.5,-74.25", "durationMinutesOffsetFromStartTime": "15"},
            ],
        }
    ],
    "ios activity": [{**SPAN, "activity": {"start": "geo:-33.5,151.25", "end": "geo:40.5,-74.25"}}],
    "geojson line": feature(LINE, "LineString", coordTimes=[A, B]),
    "geojson lines": feature(
        [LINE[:1], LINE[1:]], "MultiLineString", coordinateProperties={"times": [[A], [B]]}
    ),
    "kml journey": kml(
        f"{KML_SPAN}<LineString><coordinates>151.25,-33.5 1,1 -74.25,40.5</coordinates></LineString>"
    ),
    "plt": "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0\n"
    "-33.5,151.25,0,492,45458.4375,2024-06-15,10:30:00\n40.5,-74.25,0,492,45458.448,2024-06-15,10:45:00\n",
    "csv compass": f"time,lat,lon\n{A},33°30′S,E 151.25\n{B},40.5N,74.25W\n",
    "csv compass columns": "UTC DATE,UTC TIME,LATITUDE,N/S,LONGITUDE,E/W\n"
    "2024/06/15,10:30:00,33.5,S,151.25,E\n2024/06/15,10:45:00,40.5,N,74.25,W\n",
    "csv zones": "time,tz,lat,lon\n2024-06-15 20:30,Australia/Sydney,-33.5,151.25\n"
    "2024-06-15 06:45,-04:00,40.5,-74.25\n",
}
VISITS = {
    "semantic": {"timelineObjects": [{"placeVisit": {"location": E7[0], **DURATION}}]},
    "android": {
        "semanticSegments": [
            {**SPAN, "visit": {"topCandidate": {"placeLocation": {"latLng": "-33.5°, 151.25°"}}}}
        ]
    },
    "ios": [{**SPAN, "visit": {"topCandidate": {"placeLocation": "geo:-33.5,151.25"}}}],
    "corrected": {
        "timelineEdits": [
            edit("inferredSemanticSegment", SHORT_E7[1]),
            edit("userEditedSemanticSegment", SHORT_E7[0]),
        ]
    },
    "overland": {
        "locations": [feature(LINE[0], action="visit", timestamp=B, arrival_date=A, departure_date=None)]
    },
    "kml": kml(KML_SPAN + KML_POINT),
    "csv": f"Start Time,End Time,lat,lon\n{A},{B},-33.5,151.25\n",
}


@pytest.mark.parametrize("name", [*WITH_ACCURACY, *WITHOUT_ACCURACY])
def test_each_format_gives_the_same_fixes(read, name):
    trace = read({**WITH_ACCURACY, **WITHOUT_ACCURACY}[name])
    assert points(trace) == FIXES
    assert trace.fixes.accuracy_m[0] == 9 if name in WITH_ACCURACY else math.isnan(trace.fixes.accuracy_m[0])


@pytest.mark.parametrize("name", VISITS)
def test_a_visit_is_a_stay_over_its_whole_span(read, name):
    assert points(read(VISITS[name])) == [(time, -33.5, 151.25) for time in (START, START + 450, END)]


def test_what_is_no_fix_is_counted_by_cause(read):
    timed = f"<time>{A}</time>"
    trace = read(
        f'<gpx><wpt lat="1" lon="1">{timed}</wpt><rte><rtept lat="1" lon="1">{timed}</rtept></rte>'
        + "<trk><trkseg>"
        + f'<trkpt lat="1" lon="2">{timed}</trkpt>' * 3000
        + f'<trkpt lat="1" lon="2"/><trkpt lat="0" lon="0">{timed}</trkpt>'
        f'<trkpt lat="91" lon="2">{timed}</trkpt>'
        '<trkpt lat="1" lon="2"><time>1970-01-01T00:00:00Z</time></trkpt></trkseg></trk></gpx>'
    )
    assert points(trace) == [(START, 1, 2)]
    assert trace.skipped == {
        "repeats of the same time and position": 2999,
        "saved waypoints and places": 1,
        "points of a planned route": 1,
        "points without a time": 1,
        "points whose position is unreadable, off the globe or exactly 0, 0": 2,
        "points whose time is unreadable or not between 1980 and 2100": 1,
    }


REFUSED = [
    (kml(f"<LookAt><gx:TimeStamp><when>{A}</when></gx:TimeStamp></LookAt>{KML_POINT}"), "1: saved waypoints"),
    (kml(f"<TimeStamp><when>2024-06-15</when></TimeStamp>{KML_POINT}"), "time is unreadable"),
    (kml(f"<TimeStamp><when>2024-06-15T10:30:00</when></TimeStamp>{KML_POINT}"), "--tz"),
    ({"features": [feature(LINE[0], date=A, google_maps_url="x")]}, "1: saved waypoints"),
    ({"features": [feature(LINE, "LineString", time=A)]}, "2: points without a time"),
    ([{"_type": "waypoint", "tst": START, "lat": 1, "lon": 2}], "1: saved waypoints"),
    ([{**VISITS["ios"][0], "endTime": "2099-01-01T00:00:00Z"}], "over 366 days"),
    ([{**VISITS["ios"][0], "visit": [3]}], "unexpected shape"),
    ({"settings": 1}, "no location history; its keys are settings"),
    ("<html><body><br></body></html>", "a web page"),
    ('{"locations": [\n{"latitudeE7": 1},\n{"latit', "row 3: the JSON is damaged: it ends early"),
    ('{"locations": [\n{"a": 1}\n{"a": 2}' + " " * 30 + "]}", "row 3: the JSON is damaged"),
    ("[" * 100_000, "nested too deeply"),
    ("<gpx>\n<trk>\n</gpx>", "row 3: the XML is damaged"),
    ("<gpx><trk>", "ends early"),
    ("<gpx>" + "<a>" * 200, "nested more than 100"),
    ('<!DOCTYPE gpx [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><gpx>&b;</gpx>', "declares an entity"),
    ("", "empty"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=range(len(REFUSED)))
def test_a_file_without_fixes_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=f"trace.*{message}"):
        read(content)


VALUES = st.recursive(
    st.sampled_from([None, True, 12345.678e-9, 1234567, '}, {"a"', "é\n"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


@given(
    st.lists(VALUES.map(lambda value: {"a": value}) | VALUES), st.integers(1, 200), st.sampled_from([None, 2])
)
def test_streamed_json_equals_loaded_json(items, chunk_chars, indent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_json_stream, "_CHUNK_CHARS", chunk_chars)
        text = json.dumps({"n": 12345, "list": items, "pad": "x" * 300}, indent=indent)
        found = [item for run in _json_stream.runs(io.StringIO(text), ["list"]) for item in run]
    assert found == [*items, {"n": 12345, "list": [], "pad": "x" * 300}]
