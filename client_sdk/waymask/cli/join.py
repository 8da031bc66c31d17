"""`waymask join`"""

from pathlib import Path

import click

from waymask import fetch_offer
from waymask.cli._device import confirm, folder_option, opened


@click.command()
@click.argument("link")
@click.option("--yes", is_flag=True, help="Agree without being asked.")
@folder_option
def command(link: str, yes: bool, folder: Path) -> None:
    """Read a study's terms, and join it. LINK comes from the study."""
    with opened(folder, live=True) as guard:
        offer = fetch_offer(link)
        guard.check_offer(offer)
        for sentence in offer.consent:
            click.echo(f"- {sentence}")
        confirm("Join this study?", yes)
        guard.join(offer)
    click.echo("Joined. As days pass, send them with: waymask upload FILE")
