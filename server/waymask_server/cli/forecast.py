from dataclasses import astuple, replace
from pathlib import Path

import click

from waymask.commands import progress_line
from waymask.errors import InputError

_FILE = click.Path(dir_okay=False, path_type=Path)
_COLUMNS = "Participants", "Zones", "Epsilon", "From noise", "In all", "Top ten flows"


@click.command()
@click.option("--participants", type=int, required=True, help="How many are expected to take part.")
@click.option(
    "--zones", metavar="N|FILE", help="A number, or id,lat,lon with --flows.  [default: as init picks]"
)
@click.option("--epsilon", type=float, default=1.0, help="Of one epoch.")
@click.option("--hide-home", type=float, default=0.1, help="The share who hide their visits to home.")
@click.option("--days", type=int, default=56, help="In one epoch.")
@click.option("--cap", type=int, default=8, help="The most trips of one person.")
@click.option("--flows", type=_FILE, help="Public commuting flows to imitate: origin,destination,count.")
def command(
    participants: int,
    zones: str | None,
    epsilon: float,
    hide_home: float,
    days: int,
    cap: int,
    flows: Path | None,
) -> None:
    """Tell what error to expect of a study, before anything is spent.

    It publishes an imagined study, and reads no private data.
    """
    import numpy as np

    from waymask_server import noise
    from waymask_server.forecast import MAX_PARTICIPANTS, MAX_ZONES, Plan, Town, forecast, zones_for
    from waymask_server.synthesis.public import read_public_flows, read_zone_table

    plan, rng, public = Plan(participants, epsilon, days, hide_home, cap), noise.generator(), None
    if bool(flows) != bool(zones and not zones.isdecimal()):
        raise InputError("give --zones a number, or give both --flows FILE and --zones FILE")
    if flows and zones:
        ids, geography = read_zone_table(Path(zones))
        public, count = Town.public(geography, read_public_flows(flows, ids)), geography.size
    else:
        count = int(zones) if zones else min(zones_for(participants, epsilon), MAX_ZONES)
    cases = [(plan, count)]
    if 2 * participants <= MAX_PARTICIPANTS:
        cases.append((replace(plan, participants=2 * participants), count))
    if count >= 4 and not public:
        cases.append((plan, count // 2))
    runs = 5 if participants <= 50_000 and count <= 100 else 1
    lines = ["  ".join(_COLUMNS)]
    with progress_line("Forecasting") as progress:
        for done, (case, size) in enumerate(cases):
            progress(done, len(cases))
            towns = (public or Town.generated(size, rng) for _ in range(runs))
            errors = np.median([astuple(forecast(case, town, rng)) for town in towns], axis=0)
            cells = (
                f"{case.participants:,}",
                f"{size:,}",
                f"{epsilon:g}",
                *(f"{error:.0%}" for error in errors),
            )
            lines.append("  ".join(cell.rjust(len(name)) for cell, name in zip(cells, _COLUMNS, strict=True)))
    click.echo("\n".join([lines[0], f"{lines[1]}  <- your plan", *lines[2:]]))
    click.echo(
        "\nFrom noise: the share of trips that the noise puts in the wrong flow.\n"
        "In all: the same, with the trips lost to masking and the cap.\n"
        "Top ten flows: how far the largest flows' shares are off.\n"
        "Masking is taken to drop trips at random. Real masking, and who takes part, add a bias."
    )
