"""`waymask hide`"""

from pathlib import Path

import click

from waymask import Guard, InputError, Place, Setting, Window
from waymask.cli._device import Clock, catch_up, folder_option, named, opened, typed
from waymask.places.nearness import distances_m, hidden_beside, releasable

_FAR_M = 100_000


@click.command()
@click.argument("place")
@click.option(
    "--area", is_flag=True, help="Never show its zone, instead of hiding when you go there. For home."
)
@click.option(
    "--window", metavar="'DAYS HH:MM-HH:MM'", help="Hours that are blank every week; 'none' removes them."
)
@click.option("--at", "position", metavar="LAT,LON", help="Add PLACE here. You need never have been there.")
@click.option("--radius", "radius_m", type=float, help="With --at: its radius in metres.  [default: 100]")
@click.option("--label", is_flag=True, help="Add PLACE as a label that has not occurred yet.")
@folder_option
def command(
    place: str,
    area: bool,
    window: str | None,
    position: str | None,
    radius_m: float | None,
    label: bool,
    folder: Path,
) -> None:
    """Hide your visits to PLACE, given by its name or number."""
    hours = None if window is None or window.strip().lower() == "none" else Window.parse(window)
    if area and hours:
        raise InputError("a window belongs to hidden visits; leave out --area or --window")
    if radius_m is not None and position is None:
        raise InputError(
            "a place keeps its radius. To hide a wider one, add it: NAME --at LAT,LON --radius M"
        )
    setting = Setting.NEVER_SHOW_AREA if area else Setting.HIDE
    clock = Clock()
    with opened(folder, clock) as guard:
        known = guard.places()
        labels = [other.name.casefold() for other in known if other.is_label]
        if position is not None or (label and place.strip().casefold() not in labels):
            found = guard.add_place(
                place, *_position(position), 100 if radius_m is None else radius_m, setting
            )
            _warn_if_far(found, known)
        else:
            found = named(guard, place)
        if window is None and not area:
            hours = found.window
        if found.setting not in (Setting.SHARE, setting) or found.window not in (None, hours):
            catch_up(guard, clock)
        found = guard.set_place(found, setting, hours)
        if area:
            what = f"{found.name} is never" if found.is_label else f"No place in the zone of {found.name} is"
            click.echo(f"{what} released. When you are there is not protected.")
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


def _warn_if_far(place: Place, known: list[Place]) -> None:
    if known and not place.is_label and (nearest_m := distances_m(place, known).min()) > _FAR_M:
        click.echo(
            f"That is {nearest_m / 1000:,.0f} km from your nearest place. The latitude comes first; "
            f"if it is wrong: waymask edit {place.id} --remove"
        )


def _explain(guard: Guard, place: Place) -> None:
    click.echo(
        f"Visits to {place.name} are hidden from the next day on. Slots that were not yet sent are blank."
    )
    if place.window:
        click.echo(f"{place.window} is blank every week.")
    elif proposal := guard.propose_window(place):
        click.echo(
            "You go there at the same time most weeks, which would show as a weekly gap. To cover it:\n"
            f"  waymask hide {typed(place)} --window '{proposal}'"
        )
    for other in releasable(guard.places()):
        if hidden_beside(other, [place]):
            click.echo(
                f"{other.name} lies right beside it, and is still shared. If it is the same place:\n"
                f"  waymask hide {other.id}"
            )
    if place.is_home:
        click.echo(
            "Hiding visits to a home costs nearly all your data, and its zone can still be sent for other "
            f"places. To keep where you live to yourself:\n  waymask hide {typed(place)} --area"
        )
    else:
        click.echo("To see what that costs: waymask audit")
