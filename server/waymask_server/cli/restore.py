import time
from pathlib import Path

import click

from waymask.commands import progress_line
from waymask_server.cli._study import folder_argument

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@folder_argument
@click.argument("file", type=_FILE)
@click.option("--journal", "journals", type=_FILE, multiple=True, help="Another collector's journal.sqlite.")
@click.option("--without-journal", is_flag=True, help="Go on though every journal is lost.")
def command(directory: Path, file: Path, journals: tuple[Path, ...], without_journal: bool) -> None:
    """Add a backup to the database, leaving out what has been erased since."""
    from waymask_server.folder import StudyFolder
    from waymask_server.recovery import restore
    from waymask_server.status import study_status

    folder = StudyFolder.open(directory)
    with progress_line("Restoring events") as progress:
        restored = restore(folder, file, time.time(), journals, without_journal, progress)
    click.echo(f"Restored {restored:,} events.")
    epochs = study_status(folder, time.time())["epochs"]
    if held := [str(row["epoch"]) for row in epochs if row["state"] == "held"]:
        click.echo(f"Epochs that wait for your word: {', '.join(held)}. See `waymask-server confirm --help`.")
