"""Location histories, and the files that people keep them in."""

from waymask.traces._mixing import files_apart
from waymask.traces._people import people_in
from waymask.traces._read import read_trace
from waymask.traces._times import EARLIEST, LATEST, Clock, read_date
from waymask.traces._types import Fix, Fixes, Labels, Trace

__all__ = [
    "EARLIEST",
    "LATEST",
    "Clock",
    "Fix",
    "Fixes",
    "Labels",
    "Trace",
    "files_apart",
    "people_in",
    "read_date",
    "read_trace",
]
