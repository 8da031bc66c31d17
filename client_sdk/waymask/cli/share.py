"""`waymask share`"""

from pathlib import Path

import click

from waymask import InputError, Setting
from waymask.cli._device import counted, folder_option, named, opened


@click.command()
@click.argument("places", nargs=-1)
@click.option("--new", is_flag=True, help="Share every new place. Hidden places stay hidden.")
@folder_option
def command(places: tuple[str, ...], new: bool, folder: Path) -> None:
    """Let PLACES be released: new ones, or ones that you hid."""
    if not places and not new:
        raise InputError("name one or more places, or pass --new")
    with opened(folder) as guard:
        chosen = {named(guard, text) for text in places}
        chosen |= {place for place in guard.places() if new and not place.reviewed}
        for place in chosen:
            guard.set_place(place, Setting.SHARE)
    click.echo(f"{counted(len(chosen), 'place')} may now be released.")
