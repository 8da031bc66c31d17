"""`waymask erase`"""

from pathlib import Path

import click

from waymask.cli._device import Clock, catch_up, confirm, folder_option, opened, report_leaving


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@folder_option
def command(yes: bool, folder: Path) -> None:
    """Leave any study, and erase your history, places and settings from this computer."""
    clock = Clock()
    with opened(folder, clock) as guard:
        confirm("Erase your history, places and settings, and what you sent?", yes)
        catch_up(guard, clock)  # or a batch that is still on its way would be missed
        report = guard.erase()
        click.echo("Your history, places and settings are erased from this computer.")
        report_leaving(guard, report)
