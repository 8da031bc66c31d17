"""`waymask erase`"""

from pathlib import Path

import click

from waymask.cli._device import confirm, folder_option, opened, report_leaving


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@folder_option
def command(yes: bool, folder: Path) -> None:
    """Leave any study, and erase your history, places and settings from this computer."""
    with opened(folder) as guard:
        confirm("Erase your history, places and settings, and what you sent?", yes)
        report = guard.erase()
        click.echo("Your history, places and settings are erased from this computer.")
        report_leaving(guard, report)
