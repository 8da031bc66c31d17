from pathlib import Path

import click

from waymask.commands import progress_line
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(directory: Path, file: Path) -> None:
    """Copy the events, the ledger and the erasures to a new FILE, while collecting goes on."""
    from waymask_server.folder import StudyFolder
    from waymask_server.recovery import back_up

    with progress_line("Copying events") as progress:
        back_up(StudyFolder.open(directory), file, progress)
    click.echo(f"Wrote {file}. It holds exact events: keep it as private as the database.")
    click.echo("A restore also needs study.toml, zones.json and the tokens, which are not in it.")
