from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask.commands import progress_line
from waymask.errors import InputError
from waymask_server.publication.settings import MODELS

if TYPE_CHECKING:
    from waymask_server.synthesis.synthesize import Synthesis

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("flows", type=_FILE)
@click.option("--zones", type=_FILE, required=True, help="Public zones: id,lat,lon; id for labels; GeoJSON.")
@click.option("--epsilon", type=float, required=True, help="The privacy loss for each person.")
@click.option("--out", type=_FILE, required=True, help="A .csv, .tsv, .csv.gz or .parquet file.")
@click.option("--model", type=click.Choice(MODELS, case_sensitive=False), default="gravity")
@click.option(
    "--delta", type=float, default=0.0, help="For onthemap: the chance that the loss exceeds epsilon."
)
@click.option("--cap", type=int, help="The most trips of one person.  [default: 8 for people, 1 for counts]")
@click.option("--person", metavar="COLUMN", help="The column that says who made a trip, if not 'person'.")
@click.option("--prior", type=_FILE, help="Public flows, such as last year's: origin,destination,count.")
@click.option("--intervals", is_flag=True, help="Add each flow's 95% interval, as low and high.")
@click.option("--draws", type=int, default=0, help="Also write this many replicates, and the intervals.")
@click.option("--bands", metavar="A,B", help="Also write flows for each of these values of the column band.")
@click.option("--expand-to", type=_FILE, help="Add flows scaled to public populations: id,population.")
def command(
    flows: Path, zones: Path, epsilon: float, out: Path, intervals: bool, bands: str | None, **options: Any
) -> None:
    """Make private origin-destination flows from a table of trips.

    FLOWS has the columns origin,destination,count, with one person a trip, or
    person,origin,destination. Every run spends epsilon again.
    """
    from waymask_files import refuse_overwrite, write_table
    from waymask_server.synthesis.synthesize import synthesize

    if intervals and options["model"] == "onthemap":
        raise InputError("onthemap gives no intervals: its draw is its noise. Use gravity")
    names = [name.strip() for name in bands.split(",")] if bands else []
    paths = {
        kind: _beside(out, kind) for kind, wanted in (("bands", names), ("draws", options["draws"])) if wanted
    }
    for path in (out, *paths.values()):
        refuse_overwrite(path, *filter(None, (flows, zones, options["prior"], options["expand_to"])))
    with progress_line("Synthesizing") as progress:
        made = synthesize(flows, zones, epsilon, bands=names, progress=progress, **options)
    hidden = [] if intervals or options["draws"] else ["low", "high"]
    write_table(made.flows.drop(hidden, strict=False), out)
    for kind, path in paths.items():
        write_table(getattr(made, kind).drop(hidden, strict=False), path)
    report = [f"Wrote {made.flows['count'].sum():,} trips in {len(made.flows):,} flows to {out}."]
    report += [f"Wrote the {kind} to {path}." for kind, path in paths.items()]
    report += _findings(made, epsilon, options)
    click.echo("\n".join(report), err=not out.is_file())


def _beside(out: Path, kind: str) -> Path:
    """flows.csv.gz gives flows-draws.csv.gz."""
    suffix = "".join(out.suffixes[-2:]) if out.suffix == ".gz" else out.suffix
    return out.with_name(f"{out.name.removesuffix(suffix)}-{kind}{suffix}")


def _findings(made: "Synthesis", epsilon: float, options: dict[str, Any]) -> list[str]:
    release, trips = made.release, f"{made.cap} trip{'s' * (made.cap > 1)}"
    cost = f"epsilon {epsilon:g}" + (f" and delta {release.delta:g}" if release.delta else "")
    unit = f"each capped at {trips}" if made.has_people else f"if nobody made more than {trips}"
    lines = [f"Spent {cost} for each person, {unit}. Every run spends it again."]
    if release.trip_weight < 1:
        lines.append(
            f"Many people pass the cap, so each trip was counted as {release.trip_weight:.2g} of one."
        )
    if options["delta"] and not release.delta:
        lines.append("The gravity model needs no delta, so none was spent.")
    if (error := release.synthetic.expected_error) is not None:
        lines.append(f"Expect about {error:.0%} of the trips to be in the wrong flow.")
    if (share := release.synthetic.prior_share) is not None:
        lines.append(f"About {share:.0%} of the origins were drawn from the prior, not from the data.")
    if release.mostly_noise:
        lines.append("Single flows are mostly noise. Add them up over larger areas, or collect more trips.")
    if options["expand_to"] and release.expanded is None:
        lines.append("There are too few people to tell how much they travel, so nothing was expanded.")
    return lines
