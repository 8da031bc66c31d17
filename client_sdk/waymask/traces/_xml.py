"""GPX and KML, a chunk at a time. Entities are refused, so nothing expands and nothing is fetched."""

import functools
import re
from collections.abc import Callable
from datetime import UTC
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from waymask.errors import InputError
from waymask.traces._fields import fields_in
from waymask.traces._tally import NO_POSITION, NO_TIME, ROUTE, SAVED, NotATrace, Tally
from waymask.traces._times import Clock

MAX_DEPTH = 100
MAX_ENTRY_BYTES = 256 << 20

_CHUNK_BYTES = 1 << 16


def read_xml(stream: IO[bytes], tally: Tally) -> None:
    builder = TreeBuilder()
    document = builder.start("document", {})
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, _refuse_entity
    chunk, held_bytes = stream.read(_CHUNK_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip(), 0
    try:
        while chunk:
            parser.Parse(chunk)
            _check_root(document, tally)
            held_bytes = 0 if _harvest(document, tally) else held_bytes + len(chunk)
            if held_bytes > MAX_ENTRY_BYTES:
                raise InputError(f"one XML element is larger than {MAX_ENTRY_BYTES >> 20} MB")
            chunk = stream.read(max(_CHUNK_BYTES, held_bytes // 4))
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        _check_root(document, tally)
        cause = expat.ErrorString(error.code) if chunk else "it ends early, as after a failed download"
        raise InputError(f"the XML is damaged: {cause}", row=error.lineno) from None
    except (LookupError, ValueError) as error:
        raise error if isinstance(error, InputError) else InputError(f"{error}; save it as UTF-8") from None
    _take(document, tally)


def _refuse_entity(name: str, *_: object) -> None:
    raise InputError(f"the XML declares an entity ({name[:40]}), which GPX and KML never need")


def _check_root(document: Element, tally: Tally) -> None:
    root = _name(document[0].tag) if len(document) else None
    if root == "gpx":
        tally.clock = Clock(UTC)  # GPX times are UTC by definition
    elif root not in (None, "kml", "Document", "Folder", "Placemark"):
        raise NotATrace(
            f"this is {'a web page' if root == 'html' else f'XML of the kind <{root}>'}, not a trace"
        )


def _harvest(element: Element, tally: Tally) -> int:
    """Take and drop the finished elements, and count them. Only a last child can still be open."""
    taken, inside_entry = 0, False
    for _ in range(MAX_DEPTH + 1):
        if not len(element):
            return taken
        inside_entry = inside_entry or _name(element.tag) in _READERS
        if not inside_entry:
            for child in element[:-1]:
                _take(child, tally)
            taken += len(element) - 1
            del element[:-1]
        element = element[-1]
    raise InputError(f"the XML is nested more than {MAX_DEPTH} deep")


def _take(element: Element, tally: Tally) -> None:
    for inner in [element] if _name(element.tag) in _READERS else element.iter():
        if reader := _READERS.get(_name(inner.tag)):
            reader(inner, tally)


@functools.lru_cache(maxsize=1024)
def _name(tag: str) -> str:
    return tag.rpartition(":")[2]


def _all(element: Element, name: str) -> list[Element]:
    return [inner for inner in element.iter() if _name(inner.tag) == name]


def _text(element: Element | None) -> str:
    return (element.text or "").strip() if element is not None else ""


def _accuracy(values: dict[str, str]) -> str | None:
    return values.get(fields_in(tuple(values)).get("accuracy", ""))


def _track_point(point: Element, tally: Tally) -> None:
    """`hdop` is a ratio, not metres, so only an extension gives the accuracy."""
    time = accuracy_m = None
    for child in point:
        name = _name(child.tag)
        if name == "time":
            time = _text(child)
        elif name == "extensions":
            accuracy_m = _accuracy({_name(inner.tag): inner.text or "" for inner in child.iter()})
    tally.fix(time, point.get("lat"), point.get("lon"), accuracy_m)


def _placemark(placemark: Element, tally: Tally) -> None:
    children = {_name(child.tag): child for child in placemark}
    if tracks := _all(placemark, "Track"):
        for track in tracks:
            _track(track, tally)
        return
    when = {
        _name(inner.tag): _text(inner)
        for name in ("TimeStamp", "TimeSpan")
        for inner in children.get(name, ())
    }
    points, lines = (
        [_vertices(shape) for shape in _all(placemark, name)] for name in ("Point", "LineString")
    )
    vertices = [vertex for shape in points + lines for vertex in shape]
    if not vertices:
        tally.skip(NO_POSITION)
    elif not lines and (not when or _text(children.get("styleUrl")) == "#waypoint"):
        tally.skip(SAVED, len(vertices))
    elif len(vertices) == 1:
        data = {
            inner.get("name", ""): "".join(inner.itertext())
            for inner in placemark.iter()
            if inner.get("name")
        }
        tally.stay(when.get("when") or when.get("begin"), when.get("end"), *vertices[0], _accuracy(data))
    elif len(lines) == 1 and len(lines[0]) > 1 and when.get("begin") and when.get("end"):
        tally.fix(when["begin"], *lines[0][0])
        tally.fix(when["end"], *lines[0][-1])
        tally.skip(NO_TIME, len(vertices) - 2)
    else:
        tally.skip("points of a line without a time each" if when else NO_TIME, len(vertices))


def _track(track: Element, tally: Tally) -> None:
    times, coordinates = ([_text(inner) for inner in _all(track, name)] for name in ("when", "coord"))
    if len(times) != len(coordinates):
        tally.skip("points of a track with more or fewer times than positions", len(coordinates))
        return
    arrays = {inner.get("name", ""): inner for inner in _all(track, "SimpleArrayData")}
    accuracies = list(map(_text, arrays.get(fields_in(tuple(arrays)).get("accuracy", ""), ())))
    if len(accuracies) != len(times):
        accuracies = [""] * len(times)
    for time, text, accuracy_m in zip(times, coordinates, accuracies, strict=True):
        tally.fix(time, *_lat_lon(text.replace(",", " ").split()), accuracy_m or None)


def _vertices(shape: Element) -> list[tuple[str, str]]:
    text = " ".join(map(_text, _all(shape, "coordinates")))
    return [_lat_lon(vertex.split(",")) for vertex in re.sub(r"\s*,\s*", ",", text).split()]


def _lat_lon(numbers: list[str]) -> tuple[str, str]:
    """KML puts the longitude first."""
    lon, lat, *_ = *numbers, "", ""
    return lat, lon


_READERS: dict[str, Callable[[Element, Tally], None]] = {
    "trkpt": _track_point,
    "wpt": lambda _, tally: tally.skip(SAVED),
    "rtept": lambda _, tally: tally.skip(ROUTE),
    "Placemark": _placemark,
}
