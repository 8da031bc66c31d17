from pathlib import Path

import click

from waymask import InputError
from waymask.wire import join_link, parse_join_link
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.argument("url")
def command(directory: Path, url: str) -> None:
    """Print the link that participants join by. URL is where they reach the collector."""
    from waymask_server.folder import StudyFolder

    if not url.lower().startswith(("https://", "http://")) or "#" in url:
        raise InputError("URL is the collector's address, such as https://study.example.org")
    click.echo(join_link(*parse_join_link(join_link(url, StudyFolder.open(directory).join_token))))
