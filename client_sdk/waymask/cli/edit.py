"""`waymask edit`"""

from pathlib import Path

import click

from waymask import InputError, Setting
from waymask.cli._device import Clock, catch_up, folder_option, named, no_longer_protected, opened


@click.command()
@click.argument("place")
@click.option("--name", help="A name of your own. It is never sent.")
@click.option("--home/--not-home", default=None, help="A home is sent only if its zone is at least 2 km².")
@click.option("--remove", is_flag=True, help="Forget it. If you have stayed there, it is found again as new.")
@folder_option
def command(place: str, name: str | None, home: bool | None, remove: bool, folder: Path) -> None:
    """Rename or remove PLACE, or say whether it is a home."""
    if name is None and home is None and not remove:
        raise InputError("pass --name, --home, --not-home or --remove")
    clock = Clock()
    with opened(folder, clock) as guard:
        found = named(guard, place)
        if remove:
            if found.setting is not Setting.SHARE:
                catch_up(guard, clock)
                click.echo(no_longer_protected(guard, clock, found))
            guard.remove_place(found)
            click.echo(f"{found.name} is removed.")
            return
        if name is not None:
            found = guard.rename(found, name)
        if home is not None:
            found = guard.set_home(found, home)
    click.echo(f"Place {found.id} is {found.name}{', a home' * found.is_home}.")
