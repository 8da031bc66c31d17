"""`waymask upload`"""

import time
from datetime import timedelta
from pathlib import Path

import click

from waymask import Guard, InputError, WaymaskError
from waymask.cli._device import (
    Clock,
    confirm,
    counted,
    folder_option,
    one_person_option,
    opened,
    play,
    read_history,
)


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--yes", is_flag=True, help="Do not ask before sending days that are in no file.")
@one_person_option
@folder_option
def command(files: tuple[Path, ...], yes: bool, one_person: bool, folder: Path) -> None:
    """Mask the days in FILES, then send your study every day that is due.

    A day that is due and in no file so far is sent as gaps, for good. So export your newest days first.
    """
    clock = Clock()
    with opened(folder, clock) as guard:
        status = guard.status()
        if not status.membership and not status.pending_erasures:
            raise InputError("you are in no study; join one with: waymask join LINK")
        if files:
            play(guard, clock, read_history(files, guard.calendar, one_person))
        _confirm_missing_days(guard, yes)
    with opened(folder, live=True) as guard:
        report = guard.upload(now=True)
        new, reason = sum(not place.reviewed for place in guard.places()), guard.status().reason
    if report.erased:
        click.echo("The study that you left has erased what you sent.")
    if status.membership:
        click.echo(f"Sent {counted(report.sent, 'day')}; {report.waiting} waiting.")
        if reason or new:
            click.echo(
                reason or f"Kept back until you choose: {counted(new, 'new place')}. See: waymask places"
            )
    if report.error:
        raise WaymaskError(report.error)


def _confirm_missing_days(guard: Guard, yes: bool) -> None:
    """A forgotten or old file would spend the days after it."""
    status = guard.status()
    if status.membership and status.last_time:
        study, last = status.membership.study, guard.calendar.day_at(status.last_time)
        first_not_due = guard.calendar.day_at(time.time() - 3600 * guard.settings().delay_hours)
        if max(last + timedelta(1), study.start) < min(first_not_due, study.start + timedelta(study.days)):
            confirm(
                f"Your history ends on {last}. Send the days that are due after it as gaps, for good?", yes
            )
