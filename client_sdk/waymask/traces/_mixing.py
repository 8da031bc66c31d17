"""Noticing that files which were given as one person's are several people's."""

from collections.abc import Sequence

import numpy as np

from waymask.study.zones import distance_m
from waymask.traces._types import Fixes

_SAME_MOMENT_S = 600
_APART_M = 200
_ENOUGH_HOURS = 24
_MOST_FIXES = 500_000


def files_apart(files: Sequence[tuple[str, Fixes]]) -> tuple[str, str] | None:
    """Two of the named files, if at most moments that files share, they are in different places.

    A file's fixes may be in any order. Travel is a small part of a life, so one person's files agree.
    """
    if len(files) < 2:
        return None
    step = sum(len(fixes) for _, fixes in files) // _MOST_FIXES + 1
    parts = [fixes[::step] for _, fixes in files]
    columns = [np.concatenate(part) for part in zip(*(vars(part).values() for part in parts), strict=True)]
    order = np.argsort(columns[0], kind="stable")
    fixes = Fixes(*columns)[order]
    file = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order]
    rows = np.flatnonzero((np.diff(file) != 0) & (np.diff(fixes.time) <= _SAME_MOMENT_S))
    rows = rows[np.unique(fixes.time[rows] // 3600, return_index=True)[1]]  # one an hour
    one, other = fixes[rows], fixes[rows + 1]
    doubt_m = np.nan_to_num(one.accuracy_m) + np.nan_to_num(other.accuracy_m)
    apart = rows[distance_m(one.lat, one.lon, other.lat, other.lon) > _APART_M + doubt_m]
    if len(apart) < max(_ENOUGH_HOURS, len(rows) / 2):
        return None
    return files[file[apart[0]]][0], files[file[apart[0] + 1]][0]
