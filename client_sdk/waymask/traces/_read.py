"""Tells each file's format by its content, and gathers one person's files into one trace."""

import io
import re
from os import PathLike
from pathlib import Path

from waymask.delimited import NOT_UTF8
from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask.study.calendar import time_zone
from waymask.traces._tally import NotATrace, Tally
from waymask.traces._times import Clock
from waymask.traces._types import Trace

_RECORDER_LINE = re.compile(rb"\d{4}-\d\d-\d\dT[\d:]{8}Z[ \t]+\S+[ \t]+\{")
_JSON_START = re.compile(rb"\{|\[\s*[\[\]{]|\[\s*$")


def read_trace(path: str | PathLike[str], tz: str | None = None, progress: Progress = silent) -> Trace:
    """Read one person's history from a file, a folder or an archive.

    `tz` names the zone of times that carry none; without it, such times are refused. So is a trace
    in which nothing is usable. `progress` counts bytes.
    """
    from waymask.traces._sources import Walk

    tally = Tally(time_zone(tz) if tz else None)
    others: list[InputError] = []

    def take(name: str, stream: io.BufferedReader) -> None:
        tally.clock = Clock(tally.zone)
        try:
            _read_file(stream, tally)
        except NotATrace as error:
            others.append(InputError(error.cause, name, error.row))
        tally.end_file(name)

    walk = Walk(take, progress)
    walk.over(Path(path))
    if len(others) == 1 and others[0].file == str(Path(path)):
        raise others[0]
    tally.skip("files that are not traces", len(others) + walk.passed_over)
    trace = tally.finish()
    if not len(trace.fixes) and trace.labels is None:
        causes = "".join(f"; skipped {count:,}: {cause}" for cause, count in trace.skipped.items())
        raise InputError(f"there are no fixes{causes}" + (f" (such as {others[0]})" if others else ""), path)
    return trace


def _read_file(stream: io.BufferedReader, tally: Tally) -> None:
    from waymask.traces import _csv, _json, _xml

    head = stream.peek().removeprefix(b"\xef\xbb\xbf").lstrip()
    if head.startswith(b"<"):
        return _xml.read_xml(stream, tally)
    if b"\0" in head[:16]:
        raise NotATrace("this is not a trace in a known format, or is not saved as UTF-8 text")
    reader = _csv.read_csv
    if _JSON_START.match(head):
        reader = _json.read_json
    elif _RECORDER_LINE.match(head):
        reader = _json.read_recorder
    try:
        reader(io.TextIOWrapper(stream, encoding="utf-8-sig"), tally)
    except UnicodeDecodeError:
        raise InputError(NOT_UTF8) from None
