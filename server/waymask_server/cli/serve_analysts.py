import ssl
from pathlib import Path

import click

from waymask_server.cli._listen import listen_options, serve_until_signalled
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@listen_options
def command(directory: Path, host: str, port: int, tls: ssl.SSLContext | None) -> None:
    """Answer analysts' exact queries on a table frozen by `waymask-sdc freeze`."""
    from waymask_server.analysts.service import serving_analysts

    def announce(url: str) -> None:
        click.echo(f"Listening on {url}")
        click.echo(f"For an analyst's token: waymask-server analyst {directory} NAME")

    serve_until_signalled(serving_analysts(directory, host, port, tls), announce)
