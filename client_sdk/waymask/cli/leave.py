"""`waymask leave`"""

from pathlib import Path

import click

from waymask import InputError
from waymask.cli._device import confirm, folder_option, opened, report_leaving


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@folder_option
def command(yes: bool, folder: Path) -> None:
    """Leave your study, and have it erase what you sent."""
    with opened(folder, live=True) as guard:
        if not guard.status().membership:
            raise InputError("you are in no study")
        confirm("Leave the study and erase what you sent?", yes)
        report = guard.leave()
        click.echo("You have left the study.")
        report_leaving(guard, report)
