"""What the participant's commands share: the folder, its clock, trace files and naming places.

On a computer, readings arrive in files, days late. So the Guard's clock stands at the newest reading:
the days between that and today are left open for the next file.
"""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import click
import numpy as np

from waymask import (
    Calendar,
    Fixes,
    Guard,
    InputError,
    Labels,
    Place,
    Release,
    Study,
    UploadReport,
    WaymaskError,
    read_trace,
)
from waymask.commands import progress_line
from waymask.traces import files_apart

_STEP_S = 7 * 86400

folder_option = click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="WAYMASK_FOLDER",
    show_envvar=True,
    default=lambda: click.get_app_dir("waymask"),
    show_default="your settings folder",
    help="Where your history, places and settings are kept.",
)
one_person_option = click.option(
    "--one-person", is_flag=True, help="The files are all yours, though they are often in different places."
)


@dataclass
class Clock:
    now: float = field(default_factory=lambda: time.time())

    def __call__(self) -> float:
        return self.now

    def reach(self, moment: float) -> None:
        """Never past the real time."""
        self.now = min(moment, time.time())


@contextmanager
def opened(folder: Path, clock: Clock | None = None, live: bool = False) -> Iterator[Guard]:
    """The Guard that `waymask learn` made, at its newest reading or, if `live`, at the real time."""
    if not Guard.exists(folder):
        raise InputError("there is no history here yet; start with: waymask learn FILE --tz ZONE", folder)
    clock = clock or Clock()
    with Guard(folder, clock=time.time if live else clock) as guard:
        clock.reach(guard.status().last_time or time.time())
        yield guard


def read_history(files: Sequence[Path], calendar: Calendar, one_person: bool) -> Fixes | Labels:
    """All the files as one history. What was skipped is reported."""
    traces = []
    for file in files:
        with progress_line(f"Reading {file.name}") as progress:
            traces.append(read_trace(file, calendar.tz, progress))
        if not one_person:
            _refuse_two_people(traces[-1].apart)
        for note in traces[-1].notes():
            click.echo(f"{file}: {note}", err=True)
        if (traces[-1].labels is None) != (traces[0].labels is None):
            raise InputError(f"only one of this and {files[0]} holds labels; keep them apart", file)
    if not one_person:
        _refuse_two_people(
            files_apart([(str(file), trace.fixes) for file, trace in zip(files, traces, strict=True)])
        )
    parts = [trace.fixes if trace.labels is None else trace.labels for trace in traces]
    if len(parts) == 1:
        return parts[0]
    return parts[0].from_arrays(
        *map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True))
    )


def _refuse_two_people(apart: tuple[str, str] | None) -> None:
    if apart:
        raise InputError(
            "{} and {} are in different places at the same times, so they seem to be different people's. "
            "Name only your own files or, if all are yours, say --one-person".format(*apart)
        )


def play(guard: Guard, clock: Clock, history: Fixes | Labels) -> list[Release]:
    """Feed a history as time would have, and give the results for the slots that it spans."""
    study, delay_s = joined_study(guard), 3600 * guard.settings().delay_hours
    steps = np.unique(history.time // _STEP_S) * _STEP_S
    releases: list[Release] = []
    cursor = guard.calendar.number_at(history.time[0]) - 1
    with progress_line("Masking") as progress:
        for done, start in enumerate(steps):
            part = history.between(start, start + _STEP_S)
            clock.reach(part.time[-1] + delay_s)
            if isinstance(part, Fixes):
                guard.add_fixes(part)
            else:
                guard.add_labels(part)
            releases += guard.releases(releases[-1].cursor if releases else cursor, study)
            progress(done + 1, len(steps))
    return releases


def joined_study(guard: Guard) -> Study | None:
    joined = guard.status().membership
    return joined.study if joined else None


def named(guard: Guard, text: str) -> Place:
    """The place with that name or, failing that, that number."""
    places, text = guard.places(), text.strip()
    by_name = any(place.name.casefold() == text.casefold() for place in places)
    if not by_name and text not in [str(place.id) for place in places]:
        raise InputError(f"no place has the name or number {text!r}; `waymask places` lists them")
    return guard.place(text if by_name else int(text))


def typed(place: Place) -> str:
    """How to name `place` in a command. One label's number may be another's name."""
    return shlex.quote(place.name) if place.is_label else str(place.id)


def catch_up(guard: Guard, clock: Clock) -> None:
    """In a study, move to the real time. Less protection must not reach back to unread days."""
    status = guard.status()
    if status.membership or status.pending_erasures:
        clock.reach(time.time())


def no_longer_protected(guard: Guard, clock: Clock, place: Place) -> str:
    day = guard.calendar.day_at(clock.now)
    return f"{place.name} is no longer protected: visits after {day} may be released."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def confirm(question: str, yes: bool) -> None:
    if not yes:
        click.confirm(question, abort=True)


def report_leaving(guard: Guard, report: UploadReport) -> None:
    if report.error:
        raise WaymaskError(
            f"your data is not yet erased at the study: {report.error}. Run `waymask upload` later"
        )
    if guard.status().pending_erasures:
        click.echo("An upload was still on its way. Run `waymask upload` in two minutes to erase that too.")
    elif report.erased:
        click.echo("The study has erased what you sent.")
