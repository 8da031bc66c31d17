"""`waymask share`"""

from collections.abc import Container, Iterator
from pathlib import Path

import click

from waymask import InputError, Place, Setting
from waymask.cli._device import Clock, catch_up, counted, folder_option, named, no_longer_protected, opened
from waymask.places.nearness import hidden_beside, releasable


@click.command()
@click.argument("places", nargs=-1)
@click.option("--new", is_flag=True, help="Share every new place, except those beside a hidden one.")
@folder_option
def command(places: tuple[str, ...], new: bool, folder: Path) -> None:
    """Let PLACES be released: new ones, or ones that you hid."""
    if not places and not new:
        raise InputError("name one or more places, or pass --new")
    clock = Clock()
    with opened(folder, clock) as guard:
        chosen = {place.id: place for place in (named(guard, text) for text in places)}
        if new:
            chosen |= {place.id: place for place in _new_and_apart(guard.places(), chosen)}
        catch_up(guard, clock)
        for place in chosen.values():
            guard.set_place(place, Setting.SHARE)
            if place.setting is not Setting.SHARE:
                click.echo(no_longer_protected(guard, clock, place))
        names = {place.id: place.name for place in releasable(guard.places()) if place.id in chosen}
    for place in chosen.values():
        if place.id not in names:
            click.echo(f"{place.name} lies on a place that you protect, so it is not released.")
    listed = f": {', '.join(names.values())}" if names else ""
    click.echo(f"{counted(len(names), 'place')} may now be released{listed}.")


def _new_and_apart(places: list[Place], chosen: Container[int]) -> Iterator[Place]:
    for place in places:
        if place.reviewed or place.id in chosen:
            continue
        if hidden := hidden_beside(place, places):
            click.echo(
                f"{place.name} is kept back, as it may be part of {hidden[0].name}. "
                f"Choose with `waymask hide {place.id}` or `waymask share {place.id}`."
            )
        else:
            yield place
