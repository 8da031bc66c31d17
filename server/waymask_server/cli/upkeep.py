import time
from pathlib import Path

import click

from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.option("--now", "now_s", type=float, hidden=True)
def command(directory: Path, now_s: float | None) -> None:
    """Publish and delete whatever is due, as `serve` does by itself."""
    from waymask_server.epochs import keep_up
    from waymask_server.folder import StudyFolder

    for line in keep_up(StudyFolder.open(directory), time.time() if now_s is None else now_s):
        click.echo(line)
