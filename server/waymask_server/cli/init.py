import shlex
import statistics
import time
from dataclasses import replace
from datetime import date
from pathlib import Path

import click

from waymask import Calendar, InputError, Study, Zone
from waymask.commands import Day
from waymask_server.cli._study import folder_argument

HOME_ZONE_KM2 = 2


@click.command()
@folder_argument
@click.option("--bbox", metavar="W,S,E,N", help="Cover this box, in degrees, with zones of H3 cells.")
@click.option("--zones", "zones_file", type=click.Path(path_type=Path), help="Or use GeoJSON polygons.")
@click.option("--labels", metavar="A,B", help="Or use public labels in place of areas.")
@click.option(
    "--participants", type=click.IntRange(1), default=2000, help="Expected; sizes the zones of --bbox."
)
@click.option("--resolution", type=int, help="An H3 resolution for --bbox, in place of that.")
@click.option("--zone-id", metavar="PROPERTY", help="The GeoJSON property that names each zone.")
@click.option("--name", help="Shown to participants.  [default: the folder's]")
@click.option("--tz", metavar="ZONE", default="UTC", help="The study's clock, such as Europe/Oslo.")
@click.option("--start", type=Day(), help="The first day, such as 2027-01-04.  [default: today]")
@click.option("--days", type=int, default=56, help="The study's length.")
@click.option("--epoch-days", type=int, help="Publish this often; epochs share ε.  [default: once]")
@click.option("--slot-minutes", type=int, default=60, help="A device sends at most one zone a slot.")
@click.option("--epsilon", type=float, default=1.0, help="The most that a device pays in the whole study.")
@click.option("--delta", type=float, default=0.0, help="Likewise, for (ε, δ) models.")
@click.option("--query-epsilon", type=float, default=0.0, help="The part of ε kept for noisy queries.")
@click.option("--model", type=click.Choice(["gravity", "onthemap"]), default="gravity")
def command(
    directory: Path,
    bbox: str | None,
    zones_file: Path | None,
    labels: str | None,
    participants: int,
    resolution: int | None,
    zone_id: str | None,
    name: str | None,
    tz: str,
    start: date | None,
    days: int,
    epoch_days: int | None,
    slot_minutes: int,
    epsilon: float,
    delta: float,
    query_epsilon: float,
    model: str,
) -> None:
    """Make a study in the new folder DIR."""
    from waymask_server import zoning
    from waymask_server.folder import create_study
    from waymask_server.forecast import zones_for
    from waymask_server.publication import PublicationSettings
    from waymask_server.settings import Settings

    if [bbox, zones_file, labels].count(None) != 2:
        raise click.UsageError("give one of --bbox, --zones and --labels")
    if (resolution is not None and bbox is None) or (zone_id and not zones_file):
        raise click.UsageError("--resolution goes with --bbox, and --zone-id with --zones")
    calendar = Calendar(tz, slot_minutes)
    today = calendar.day_at(time.time())
    first_day, name = start or today, name or directory.resolve().name
    epoch_days = days if epoch_days is None else epoch_days
    study = Study(name, calendar, first_day, days, epoch_days, epsilon, (Zone("undecided"),), delta)
    settings = Settings(query_epsilon, publication=PublicationSettings(model=model))
    settings.check(study)
    if bbox is not None:
        wanted = zones_for(participants, epsilon - query_epsilon, study.epochs)
        zones = zoning.hexagons(_box(bbox), wanted, resolution)
    else:
        zones = (
            zoning.read_zones(zones_file, zone_id)
            if zones_file
            else zoning.label_zones(str(labels).split(","))
        )
    folder = create_study(directory, replace(study, zones=zones), settings, today)
    _describe(folder.study)
    click.echo(f"Settings are in {directory / 'study.toml'}.")
    click.echo(f"Next: waymask-server serve {shlex.quote(str(directory))}")


def _box(text: str) -> tuple[float, float, float, float]:
    try:
        west, south, east, north = map(float, text.replace("−", "-").strip("[]() ").split(","))
    except ValueError:
        raise InputError(
            "--bbox is four numbers, west,south,east,north, such as -71.5,41.7,-71.3,41.9"
        ) from None
    return west, south, east, north


def _describe(study: Study) -> None:
    epochs = "published once" if study.epochs == 1 else f"in {study.epochs} epochs"
    last_day = study.days_of(study.epochs - 1)[1]
    click.echo(
        f"{study.name}: {study.start} to {last_day} ({study.calendar.tz}), {epochs}, ε = {study.epsilon:g}."
    )
    if study.has_labels:
        click.echo(f"{len(study.zones):,} labels.")
        return
    areas_km2 = [zone.area_km2 for zone in study.zones]
    middle = study.zones[len(study.zones) // 2]
    click.echo(
        f"{len(areas_km2):,} zones of about {statistics.median(areas_km2):,.2f} km², "
        f"near latitude {middle.lat:.2f}, longitude {middle.lon:.2f}."
    )
    if small := sum(area < HOME_ZONE_KM2 for area in areas_km2):
        click.echo(f"{small:,} are under {HOME_ZONE_KM2} km². Devices never share a home in such a zone.")
    if study.calendar.tz == "UTC" and abs(middle.lon or 0) > 22.5:
        click.echo("Days start at 04:00 UTC, which is not night there: set tz in study.toml before serving.")
