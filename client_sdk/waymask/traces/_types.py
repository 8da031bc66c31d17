"""What a trace holds. Times are Unix seconds, positions WGS 84 degrees, and an unknown accuracy is NaN."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, slots=True)
class Fix:
    time: float
    lat: float
    lon: float
    accuracy_m: float = math.nan


@dataclass(frozen=True, eq=False)
class Fixes:
    """Parallel arrays of shape (n,), sorted by time."""

    time: NDArray[np.float64]
    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    accuracy_m: NDArray[np.float64]

    @classmethod
    def from_arrays(
        cls, time: ArrayLike, lat: ArrayLike, lon: ArrayLike, accuracy_m: ArrayLike | None = None
    ) -> "Fixes":
        """Sort by time. Of fixes with the same time and position, keep the most accurate."""
        accuracy_m = np.full(np.shape(time), np.nan) if accuracy_m is None else accuracy_m
        fixes = cls(*(np.asarray(column, np.float64) for column in (time, lat, lon, accuracy_m)))
        return fixes[fixes.tidy_order()]

    @classmethod
    def of(cls, fixes: Iterable[Fix]) -> "Fixes":
        rows = [(fix.time, fix.lat, fix.lon, fix.accuracy_m) for fix in fixes]
        return cls.from_arrays(*np.array(rows, np.float64).reshape(-1, 4).T.copy())

    def __len__(self) -> int:
        return len(self.time)

    def __iter__(self) -> Iterator[Fix]:
        return map(Fix, self.time.tolist(), self.lat.tolist(), self.lon.tolist(), self.accuracy_m.tolist())

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Fixes":
        return Fixes(self.time[rows], self.lat[rows], self.lon[rows], self.accuracy_m[rows])

    def between(self, start: float, end: float) -> "Fixes":
        """The fixes with `start <= time < end`."""
        return self[slice(*np.searchsorted(self.time, [start, end]))]

    def tidy_order(self) -> slice | NDArray[np.uint32]:
        """The rows in order of time, without repeats. Fixes of the same time keep their order."""
        if np.all(self.time[1:] > self.time[:-1]):
            return slice(None)
        order = np.argsort(self.time, kind="stable").astype(np.uint32)  # half the memory
        time = self.time[order]
        same = time[1:] == time[:-1]
        del time
        tied = order[np.append(same, False) | np.append(False, same)]
        tied = tied[np.lexsort([column[tied] for column in (self.accuracy_m, self.lon, self.lat, self.time)])]
        repeats = np.all([np.diff(column[tied]) == 0 for column in (self.time, self.lat, self.lon)], axis=0)
        keep = np.ones(len(self), bool)
        keep[tied[1:][repeats]] = False
        return order[keep[order]]


@dataclass(frozen=True, eq=False)
class Labels:
    """A stream of an app's own contexts: parallel arrays of shape (n,), sorted by time."""

    time: NDArray[np.float64]
    label: NDArray[np.object_]  # of str

    @classmethod
    def from_arrays(cls, time: ArrayLike, label: ArrayLike) -> "Labels":
        time = np.asarray(time, np.float64)
        order = np.argsort(time, kind="stable")
        return cls(time[order], np.asarray(label, object)[order])

    def __len__(self) -> int:
        return len(self.time)

    def between(self, start: float, end: float) -> "Labels":
        """The labels with `start <= time < end`."""
        rows = slice(*np.searchsorted(self.time, [start, end]))
        return Labels(self.time[rows], self.label[rows])


@dataclass(frozen=True, eq=False)
class Trace:
    """One person's history: fixes, or labels if it has no fixes."""

    fixes: Fixes
    labels: Labels | None = None
    skipped: Mapping[str, int] = field(default_factory=dict)  # counts by cause
    apart: tuple[str, str] | None = None  # two of its files that seem to be different people's

    def notes(self) -> list[str]:
        """What was left out, a line a cause, and whether this seems to be more than one person."""
        notes = [f"Skipped {count:,}: {cause}" for cause, count in self.skipped.items()]
        return notes + (["{} and {} seem to be different people's".format(*self.apart)] if self.apart else [])
