"""What the demo, the replay and the comparison share: options, workers and their last lines."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask import Calendar, InputError
from waymask.commands import progress_line

if TYPE_CHECKING:
    from waymask_sim.cohort import Cohort
    from waymask_sim.people import Wishes

REPORT, STUDY, PUBLICATION = "report.html", "study", "publication"
_MOST_NOTES = 6
_Decorator = Callable[[Any], Any]


def _positive(context: click.Context, option: click.Parameter, value: float) -> float:
    if not 1e-6 <= value <= 1e6:
        raise click.BadParameter(f"it must be from 0.000001 to 1,000,000, not {value:g}")
    return value


def _all_of(*decorators: _Decorator) -> _Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def run_options(out: str) -> _Decorator:
    return _all_of(
        click.option(
            "--out", type=click.Path(path_type=Path), default=out, metavar="DIR", help="For the results."
        ),
        click.option(
            "--epsilon", default=1.0, callback=_positive, help="What a person pays for the publication."
        ),
        click.option("--seed", type=click.IntRange(0), default=0, help="Fixes the masking, never the noise."),
        click.option("--jobs", type=click.IntRange(1, 512), help="Worker processes.  [default: one a core]"),
        click.option("--dask", metavar="ADDRESS", help="Or the workers of this Dask scheduler."),
    )


trace_options = _all_of(
    click.argument("traces", type=click.Path(path_type=Path)),
    click.option("--tz", metavar="ZONE", required=True, help="The people's clock, such as America/New_York."),
    click.option("--hide", default="random:1", metavar="home|random:N|none", help="What each person hides."),
    click.option(
        "--zones",
        "zones_file",
        type=click.Path(path_type=Path),
        help="GeoJSON polygons.  [default: hexagons]",
    ),
    click.option("--one-person", is_flag=True, help="All files in the folder are one person's."),
    click.option(
        "--delta", default=0.1, help="The most that an output may add to the chance of a hidden visit."
    ),
    click.option("--slot-minutes", default=60, help="A phone sends at most one zone a slot."),
)


def workers(jobs: int | None, dask: str | None) -> AbstractContextManager[Executor]:
    from waymask_sim.workers import all_cores, dask_cluster

    if jobs and dask:
        raise click.UsageError("give --jobs or --dask, not both")
    return dask_cluster(dask) if dask else all_cores(jobs)


def check_apart(traces: Path, out: Path) -> None:
    if not traces.exists():
        raise InputError("No such file or directory", traces)
    if out.resolve().is_relative_to(traces.resolve()):
        raise InputError("the results would be read as traces next time; choose an --out elsewhere", out)


def read_people(traces: Path, calendar: Calendar, wishes: "Wishes", **options: Any) -> "Cohort":
    """`read_cohort`, showing its progress and then its notes."""
    from waymask_sim.cohort import read_cohort

    with progress_line("Reading") as progress:
        cohort = read_cohort(traces, calendar, wishes, progress=progress, **options)
    _show_notes(cohort.notes())
    return cohort


def write_publication(folder: Path, files: dict[str, bytes]) -> None:
    (folder / PUBLICATION).mkdir()
    for name, content in files.items():
        (folder / PUBLICATION / name).write_bytes(content)


def _show_notes(notes: Sequence[str]) -> None:
    for note in notes[:_MOST_NOTES]:
        click.echo(note, err=True)
    if len(notes) > _MOST_NOTES:
        click.echo(f"The report lists {len(notes) - _MOST_NOTES:,} more.", err=True)


def show(lines: Iterable[str], out: Path, private: bool) -> None:
    for line in lines:
        click.echo(line if line.startswith((" ", "|")) else textwrap.fill(line, 100))
    click.echo(f"\nReport: {out / REPORT}" + private * " (made from true traces: not for publication)")
