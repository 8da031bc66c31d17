"""`waymask status`"""

from pathlib import Path

import click

from waymask.cli._device import counted, folder_option, opened


@click.command()
@folder_option
def command(folder: Path) -> None:
    """Show your history, your study, and why nothing is released if that is so."""
    with opened(folder, live=True) as guard:
        places = guard.places()  # first, as it finds the new ones
        status, calendar = guard.status(), guard.calendar
    last = f", the last on {calendar.day_at(status.last_time)}" if status.last_time else ""
    click.echo(f"Folder:  {folder}")
    click.echo(
        f"History: {counted(status.history_days, 'day')}{last}; "
        f"{calendar.slot_minutes}-minute slots in {calendar.tz}"
    )
    click.echo(
        f"Places:  {len(places):,}, of which {status.hidden_places} hidden and {status.new_places:,} new"
    )
    if joined := status.membership:
        click.echo(
            f"Study:   {joined.study.name!r} at {joined.url}; "
            f"{counted(joined.sent_days, 'day')} sent, {joined.waiting_days} waiting, "
            f"{joined.refused_days} refused"
        )
        if joined.error:
            click.echo(f"The last upload failed: {joined.error}")
    if status.pending_erasures:
        click.echo("A study that you left has yet to erase your data. Run: waymask upload")
    if status.reason:
        click.echo(status.reason)
