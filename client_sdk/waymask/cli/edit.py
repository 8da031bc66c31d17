"""`waymask edit`"""

from pathlib import Path

import click

from waymask import InputError
from waymask.cli._device import folder_option, named, opened


@click.command()
@click.argument("place")
@click.option("--name", help="A name of your own. It is never sent.")
@click.option("--home/--not-home", default=None, help="A home is sent only if its zone is at least 2 km².")
@folder_option
def command(place: str, name: str | None, home: bool | None, folder: Path) -> None:
    """Rename PLACE, or say whether it is a home."""
    if name is None and home is None:
        raise InputError("pass --name, --home or --not-home")
    with opened(folder) as guard:
        found = named(guard, place)
        if name is not None:
            found = guard.rename(found, name)
        if home is not None:
            found = guard.set_home(found, home)
    click.echo(f"Place {found.id} is {found.name}{', a home' * found.is_home}.")
