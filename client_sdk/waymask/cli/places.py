"""`waymask places`"""

import json
from datetime import datetime, tzinfo
from pathlib import Path

import click

from waymask import Place
from waymask.cli._device import counted, folder_option, opened
from waymask.places.nearness import hidden_beside
from waymask.study import time_zone


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@folder_option
def command(as_json: bool, folder: Path) -> None:
    """List your places, those where you spend most time first."""
    with opened(folder) as guard:
        places, stays, zone = guard.places(), guard.stays(), time_zone(guard.calendar.tz)
    if as_json:
        rows = [{**vars(place), "window": place.window and str(place.window)} for place in places]
        click.echo(json.dumps(rows, indent=1, ensure_ascii=False))
        return
    table: list[tuple[str, ...]] = [("no.", "name", "days", "hours", "last stay", "position", "setting")]
    table += [_row(place, places, stays[place.id], zone) for place in places]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        click.echo(
            "  ".join(
                f"{cell:{side}{width}}" for cell, side, width in zip(row, "><>><<<", widths, strict=True)
            ).rstrip()
        )
    if new := sum(not place.reviewed for place in places):
        click.echo(
            f"\n{counted(new, 'new place')} will not be released until you choose: "
            "`waymask hide PLACE`, then `waymask share --new` for the rest."
        )


def _row(
    place: Place, places: list[Place], stays: list[tuple[float, float]], zone: tzinfo
) -> tuple[str, ...]:
    last_stay = f"{datetime.fromtimestamp(stays[-1][0], zone):%a %Y-%m-%d %H:%M}" if stays else ""
    position = "" if place.is_label else f"{place.lat:.5f},{place.lon:.5f} ±{place.radius_m:.0f} m"
    notes = [
        place.setting if place.reviewed else "new",
        "a home" * place.is_home,
        f"blank {place.window}" if place.window else "",
        *(f"beside {other.name}" for other in hidden_beside(place, places) if not place.is_hidden),
    ]
    return (
        str(place.id),
        place.name,
        str(place.visits),
        f"{place.hours:.0f}",
        last_stay,
        position,
        ", ".join(filter(None, notes)),
    )
