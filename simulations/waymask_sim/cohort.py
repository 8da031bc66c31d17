"""From a folder of traces to the people who can be replayed, and a study that fits them."""

import statistics
from collections import Counter
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np

from waymask import Calendar, Fixes, Guard, InputError, Labels, Study, Zone, read_trace
from waymask.progress import Progress, silent
from waymask.study.terms import MAX_DAYS
from waymask.traces import people_in
from waymask_sim.people import Recorded, Wishes
from waymask_sim.workers import is_local, run_each

LEAST_LEARNING_DAYS = 14
_FULL_DAY_S = 6 * 3600 + 60  # a Guard may thin the last minute away


@dataclass(frozen=True)
class Cohort:
    """`left_out` gives the reason for each name that is not among `people`."""

    calendar: Calendar
    wishes: Wishes
    learning_days: int
    people: tuple[Recorded, ...]
    left_out: dict[str, str]
    skipped: Counter[str]
    """Readings that could not be used, by cause."""

    def study(self, epsilon: float, zones: tuple[Zone, ...] | None = None) -> Study:
        """One epoch over everyone's days. Without `zones`, they are drawn round where people stay."""
        from waymask_sim.zoning import zones_around

        zones = zones or zones_around([person.readings for person in self.people], epsilon)
        if (zones[0].lat is None) != isinstance(self.people[0].readings, Labels):
            raise InputError("these traces hold labels, which have no place in areas; leave out --zones")
        start = min(person.first_day for person in self.people)
        days = (max(person.last_day for person in self.people) - start).days + 1
        return Study("A replay", self.calendar, start, days, days, epsilon, zones)

    def notes(self) -> list[str]:
        skipped = [f"Skipped {count:,}: {cause}" for cause, count in self.skipped.items()]
        return skipped + [f"Left out {name}: {reason}" for name, reason in self.left_out.items()]


def read_cohort(
    path: Path,
    calendar: Calendar,
    wishes: Wishes,
    learning_days: int = LEAST_LEARNING_DAYS,
    one_person: bool = False,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Cohort:
    """One file, or a folder with a file or folder a person. Each person learns from their own first days."""
    files = {path.resolve().name: path} if one_person else people_in(path)
    read = partial(_read, calendar=calendar, wishes=wishes, learning_days=learning_days)
    results = run_each(read, list(files.items()), executor if is_local(executor) else None, progress)
    left_out = {
        name: found for name, (found, _) in zip(files, results, strict=True) if isinstance(found, str)
    }
    people = [found for found, _ in results if isinstance(found, Recorded)]
    if not people:
        raise InputError(_nobody(path, left_out))
    left_out |= _misfits(people)
    kept = [person for person in people if person.name not in left_out]
    end = date.fromordinal(min(person.first_day for person in kept).toordinal() + MAX_DAYS - 1)
    skipped = sum((Counter(counts) for _, counts in results), Counter[str]())
    within = tuple(replace(person, last_day=min(person.last_day, end)) for person in kept)
    return Cohort(calendar, wishes, learning_days, within, left_out, skipped)


def _misfits(people: list[Recorded]) -> dict[str, str]:
    """Those who cannot be in one study with the rest, and why."""
    labelled = 2 * sum(isinstance(person.readings, Labels) for person in people) > len(people)
    starts = {one.name: one.first_day for one in people if isinstance(one.readings, Labels) == labelled}
    middle = statistics.median_low(day.toordinal() for day in starts.values())
    far = (name for name, day in starts.items() if abs(day.toordinal() - middle) >= MAX_DAYS // 2)
    kind = f"the others' traces hold {'labels' if labelled else 'positions'}"
    misfits = {person.name: kind for person in people if person.name not in starts}
    return misfits | dict.fromkeys(far, "it starts over five years apart from the others")


def full_days(readings: Fixes | Labels, calendar: Calendar) -> list[date]:
    """The days whose readings span six hours: those that a Guard learns from."""
    ordinals, first = np.unique(calendar.numbers_at(readings.time) // calendar.slots, return_index=True)
    spans_s = readings.time[np.append(first[1:], len(readings)) - 1] - readings.time[first]
    return list(map(date.fromordinal, ordinals[spans_s >= _FULL_DAY_S].tolist()))


def _read(
    entry: tuple[str, Path], calendar: Calendar, wishes: Wishes, learning_days: int
) -> tuple[Recorded | str, dict[str, int]]:
    """The person, or why they cannot take part; and the readings skipped."""
    name, path = entry
    try:
        trace = read_trace(path, calendar.tz)
        if trace.labels is not None:  # a Guard limits their number and length
            with Guard(None, calendar) as guard:
                guard.add_labels(trace.labels)
    except InputError as error:
        return str(error) if error.file else f"{path}: {error}", {}
    readings = trace.fixes if trace.labels is None else trace.labels
    days = full_days(readings, calendar)
    if len(days) <= learning_days:
        cause = f"{learning_days + 1} days are needed, {learning_days} of them to learn from"
        return f"{path}: {len(days)} of its days have six hours of readings; {cause}", dict(trace.skipped)
    return Recorded(name, days[learning_days], days[-1], readings, wishes), dict(trace.skipped)


def _nobody(path: Path, reasons: dict[str, str]) -> str:
    first = next(iter(reasons.values()))
    if len(reasons) == 1:
        return first
    return (
        f"{path}: none of its {len(reasons):,} people can be replayed. The first is {first}. "
        "If these files are all one person's, add --one-person"
    )
