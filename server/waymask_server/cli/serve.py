import shlex
from pathlib import Path
from ssl import SSLContext

import click

from waymask_server.cli._listen import listen_options, serve_until_signalled
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@listen_options
@click.option("--upkeep/--no-upkeep", default=True, help="Publish closed epochs and delete old events.")
def command(directory: Path, host: str, port: int, tls: SSLContext | None, upkeep: bool) -> None:
    """Collect uploads, and serve what is published."""
    from waymask_server.collector import Collector, serving
    from waymask_server.folder import StudyFolder

    def announce(collector: Collector) -> None:
        click.echo(f"Listening on {collector.url}")
        click.echo(f"For the join link: waymask-server link {shlex.quote(str(directory))} {collector.url}")

    folder = StudyFolder.open(directory)
    folder.settings.publication.check(folder.study)
    serve_until_signalled(serving(folder, host, port, tls, upkeep=upkeep), announce)
