"""`waymask upload`"""

from pathlib import Path

import click

from waymask import InputError, WaymaskError
from waymask.cli._device import Clock, counted, folder_option, one_person_option, opened, play, read_history


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@one_person_option
@folder_option
def command(files: tuple[Path, ...], one_person: bool, folder: Path) -> None:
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
    with opened(folder, live=True) as guard:
        report = guard.upload(now=True)
    if report.erased:
        click.echo("The study that you left has erased what you sent.")
    if status.membership:
        click.echo(f"Sent {counted(report.sent, 'day')}; {report.waiting} waiting.")
    if report.error:
        raise WaymaskError(report.error)
