"""`waymask hide`"""

from pathlib import Path

import click

from waymask import Guard, InputError, Place, Setting, Window
from waymask.cli._device import folder_option, named, opened


@click.command()
@click.argument("place")
@click.option(
    "--area", is_flag=True, help="Never show its zone, instead of hiding when you go there. For home."
)
@click.option(
    "--window", metavar="'DAYS HH:MM-HH:MM'", help="Hours that are blank every week; 'none' removes them."
)
@click.option("--at", "position", metavar="LAT,LON", help="Add PLACE here. You need never have been there.")
@click.option("--radius", "radius_m", default=100.0, help="The radius of a place that is added, in metres.")
@click.option("--label", is_flag=True, help="Add PLACE as a label that has not occurred yet.")
@folder_option
def command(
    place: str,
    area: bool,
    window: str | None,
    position: str | None,
    radius_m: float,
    label: bool,
    folder: Path,
) -> None:
    """Hide your visits to PLACE, given by its name or number."""
    hours = None if window is None or window.strip().lower() == "none" else Window.parse(window)
    if area and hours:
        raise InputError("a window belongs to hidden visits; leave out --area or --window")
    setting = Setting.NEVER_SHOW_AREA if area else Setting.HIDE
    with opened(folder) as guard:
        if position or label:
            found = guard.add_place(place, *_position(position), radius_m, setting)
        else:
            found = named(guard, place)
        found = guard.set_place(found, setting, found.window if window is None and not area else hours)
        if area:
            click.echo(
                f"No place in the zone of {found.name} is released. When you are there is not protected."
            )
        else:
            _explain(guard, found)


def _position(text: str | None) -> tuple[float | None, float | None]:
    if text is None:
        return None, None
    try:
        lat, lon = map(float, text.replace(",", " ").split())
    except ValueError:
        raise InputError(
            f"--at takes a latitude and a longitude, such as 52.5163,13.3777, not {text!r}"
        ) from None
    return lat, lon


def _explain(guard: Guard, place: Place) -> None:
    click.echo(
        f"Visits to {place.name} are hidden from the next day on. Slots that were not yet sent are blank."
    )
    if place.window:
        click.echo(f"{place.window} is blank every week.")
    elif proposal := guard.propose_window(place):
        click.echo(
            "You go there at the same time most weeks, which would show as a weekly gap. To cover it:\n"
            f"  waymask hide {place.id} --window '{proposal}'"
        )
    if place.is_home:
        click.echo(
            "Hiding visits to a home costs nearly all your data, and its zone can still be sent for other "
            f"places. To keep where you live to yourself:\n  waymask hide {place.id} --area"
        )
