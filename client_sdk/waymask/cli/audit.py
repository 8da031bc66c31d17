"""`waymask audit`"""

from pathlib import Path

import click
import numpy as np

from waymask import Calendar, InputError, Model, WaymaskError
from waymask.checks.auditing import audit
from waymask.cli._device import folder_option, opened
from waymask.commands import progress_line
from waymask.output import replacing

_PICTURES = (".png", ".svg", ".pdf")


@click.command()
@click.option("--weeks", type=click.IntRange(1, 500), default=8, help="How many weeks to simulate.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw one day's prior, posterior and bound to this PNG, SVG or PDF file.",
)
@folder_option
def command(weeks: int, plot: Path | None, folder: Path) -> None:
    """Show what your settings give away, and what they cost. Nothing is released."""
    if plot and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"name the plot with one of {', '.join(_PICTURES)}", plot)
    with opened(folder) as guard:
        model, calendar = guard.model(), guard.calendar
        if model is None:
            raise WaymaskError(f"there is no model to audit yet. {guard.status().reason}")
        homes = [place for place in guard.places() if place.is_home and place.id in model.hidden]
        recent = guard.preview()
    names = list(model.hidden_names.values())
    if plot:
        _draw(model, calendar, plot)
    with progress_line("Simulating") as progress:
        found = audit(model.policy, np.random.default_rng(), weeks, progress)

    if names:
        width = max(map(len, [*names, "Hidden place"]))
        delta = model.policy.secrets.delta
        click.echo(f"The most that an observer gained in {found.days} simulated days (δ = {delta:g}):\n")
        click.echo(f"  {'Hidden place':{width}}  in one slot  in a whole day")
        for name, in_slot, in_day in zip(names, found.slot_gains, found.day_gains, strict=True):
            click.echo(f"  {name:{width}}  {in_slot:11.3f}  {in_day:14.3f}")
        click.echo()
    else:
        click.echo("No place is hidden. Hide one with: waymask hide PLACE")
    click.echo(f"Expect {found.share:.0%} of slots to be released; no policy could pass {found.ceiling:.0%}.")
    if recent:
        click.echo(
            f"Your last {recent.days} days would keep {recent.share:.0%} of slots "
            f"and {recent.trips_kept:.0%} of trips."
        )
    for home in homes:
        click.echo(
            f"\nHiding your visits to {home.name} costs nearly everything. To keep where you live to "
            f"yourself instead:\n  waymask hide {home.id} --area"
        )
    if names and not homes and found.share < 0.25:
        click.echo(
            "\nThese settings cost most of your data. Hide fewer places, or raise δ with: waymask settings"
        )
    if names:
        click.echo(
            "\nThis holds for an observer who knows your habits as the model does. It does not cover that\n"
            "you ever go to a place, the days that the model was learned from, or a visit with no fix."
        )


def _draw(model: Model, calendar: Calendar, path: Path) -> None:
    """The latest day with a hidden visit, or else the latest."""
    from waymask.checks.day_plot import plot_day

    if not model.hidden:
        raise InputError("there is nothing to plot until a place is hidden")
    day = max(np.nonzero(model.policy.secrets.visits[model.days])[0], default=-1)
    figure = plot_day(
        model.policy, model.days[day].tolist(), model.dates[day], list(model.hidden_names.values()), calendar
    )
    with replacing(path, private=True) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)
    click.echo(f"Wrote {path}. It shows your true visits, so keep it to yourself.\n")
