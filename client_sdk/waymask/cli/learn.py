"""`waymask learn`"""

import time
from datetime import date
from pathlib import Path

import click

from waymask import Calendar, Fixes, Guard, InputError, Labels
from waymask.cli._device import Clock, counted, folder_option, one_person_option, read_history
from waymask.commands import Day


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--tz", help="Your time zone, such as Europe/Berlin. Needed the first time.")
@click.option("--slot-minutes", type=int, help="The length of a slot; the first time only.  [default: 60]")
@click.option("--until", type=Day(), help="Learn only from the days before this one.")
@click.option(
    "--fill-gaps", is_flag=True, help="Recover places through noisy and missing fixes (needs hmmlearn)."
)
@one_person_option
@folder_option
def command(
    files: tuple[Path, ...],
    tz: str | None,
    slot_minutes: int | None,
    until: date | None,
    fill_gaps: bool,
    one_person: bool,
    folder: Path,
) -> None:
    """Learn your places and routine from trace files, folders or zips.

    The days that are learned from are never released. Use --until to keep later days for `waymask mask`.
    """
    if fill_gaps:
        from waymask.places.gap_filling import filling_fixes
    calendar = _calendar(folder, tz, slot_minutes)
    history = _before(read_history(files, calendar, one_person), until, calendar)
    if fill_gaps and isinstance(history, Labels):
        raise InputError("--fill-gaps works on positions, and these files hold labels")
    clock = Clock(history.time[-1])
    with Guard(folder, calendar, clock=clock) as guard:
        guard.import_history(history)
        if fill_gaps and isinstance(history, Fixes):
            filled = guard.import_history(filling_fixes(history, guard.places(), calendar))
            click.echo(f"Filled in {filled:,} missing or doubtful positions.")
        places, status = guard.places(), guard.status()
    days = counted(status.history_days, "full day")
    click.echo(f"Your history has {days} and {counted(len(places), 'place')}.")
    if status.history_days < status.needed_days:
        click.echo(f"Nothing is released until it has {status.needed_days} days.")
    if status.new_places:
        click.echo(
            f"{status.new_places:,} of them are new, and kept back until you choose. Next: waymask places"
        )


def _calendar(folder: Path, tz: str | None, slot_minutes: int | None) -> Calendar:
    if Guard.exists(folder):
        with Guard(folder) as guard:
            kept = guard.calendar
    elif tz is None:
        raise InputError("days and slots follow your wall clock, so pass --tz, such as --tz Europe/Berlin")
    else:
        kept = Calendar(tz)
    return Calendar(tz or kept.tz, kept.slot_minutes if slot_minutes is None else slot_minutes)


def _before(history: Fixes | Labels, until: date | None, calendar: Calendar) -> Fixes | Labels:
    past = history.between(0, min(calendar.edges(until)[0], time.time()) if until else time.time())
    if not len(past):
        first = calendar.day_at(history.time[0])
        raise InputError(f"there is nothing before {until or 'now'}; the history starts on {first}")
    return past
