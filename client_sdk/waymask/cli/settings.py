"""`waymask settings`"""

from pathlib import Path

import click

from waymask.checks import CHECKS
from waymask.cli._device import Clock, catch_up, folder_option, opened
from waymask.commands import progress_line


@click.command()
@click.option("--delta", type=float, help="The most that the output may add to the chance of a hidden visit.")
@click.option(
    "--check", type=click.Choice(CHECKS, case_sensitive=False), help="How slots are chosen for release."
)
@click.option("--delay-hours", type=float, help="How long a slot waits before it may leave.")
@click.option("--preview", is_flag=True, help="Change nothing; show what the settings would keep.")
@folder_option
def command(
    delta: float | None, check: str | None, delay_hours: float | None, preview: bool, folder: Path
) -> None:
    """Show or change your protection. A smaller delta protects more, and releases less."""
    clock = Clock()
    with opened(folder, clock) as guard, progress_line("Trying it on your history") as progress:
        before = guard.settings()
        settings = before.changed(delta, check, delay_hours)
        if preview:
            kept = guard.preview(delta, check, progress=progress)
        else:
            if settings.delta > before.delta or settings.check != before.check:
                catch_up(guard, clock)
            settings, kept = guard.configure(delta, check, delay_hours), None
    click.echo(f"delta {settings.delta:g}, check {settings.check}, delay {settings.delay_hours:g} hours")
    if kept:
        click.echo(
            f"Over your last {kept.days} days, with every new place shared, that would have released "
            f"{kept.share:.0%} of slots and {kept.trips_kept:.0%} of trips. Nothing was changed."
        )
    elif preview:
        click.echo("There is too little history for a preview. Nothing was changed.")
