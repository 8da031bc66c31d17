"""A trace as CSV text, which `read_trace` reads back."""

import csv
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from waymask.delimited import escaped
from waymask.progress import Progress, silent
from waymask.traces._types import Trace

_BATCH_ROWS = 16384


def write_csv(trace: Trace, out: TextIO, progress: Progress = silent) -> None:
    """`time,lat,lon,accuracy`, or `time,context` for labels. Times are UTC, in ISO 8601."""
    time = trace.fixes.time if trace.labels is None else trace.labels.time
    whole_seconds = not any(
        np.any(time[at : at + _BATCH_ROWS] % 1) for at in range(0, len(time), _BATCH_ROWS)
    )
    if trace.labels is not None:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(("time", "context"))
        writer.writerows(zip(_iso(time, whole_seconds), map(escaped, trace.labels.label), strict=True))
        return
    out.write("time,lat,lon,accuracy\n")
    for start in range(0, len(trace.fixes), _BATCH_ROWS):
        fixes = trace.fixes[start : start + _BATCH_ROWS]
        columns = _iso(fixes.time, whole_seconds), *map(_decimal, (fixes.lat, fixes.lon, fixes.accuracy_m))
        out.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
        progress(start + len(fixes), len(trace.fixes))


def _iso(time: NDArray[np.float64], whole_seconds: bool) -> list[str]:
    """One precision serves a whole file, so that text order is time order and one format parses it."""
    moments = np.round(time * 1000).astype(np.int64).astype("datetime64[ms]")
    return np.datetime_as_string(moments, "s" if whole_seconds else "ms", "UTC").tolist()


def _decimal(numbers: NDArray[np.float64]) -> list[str]:
    """The shortest text that reads back as the same number; empty for NaN."""
    distinct, position = np.unique(numbers, return_inverse=True)
    texts = np.array(list(map(repr, distinct.tolist())), object)
    texts[np.isnan(distinct)] = ""
    return texts[position].tolist()
