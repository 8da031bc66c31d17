from importlib import import_module
from pathlib import Path

import click

from waymask import Calendar, InputError, Settings
from waymask.commands import progress_line
from waymask_sim.cli import _running
from waymask_sim.cli._running import REPORT

TABLE, PICTURE = "comparison.md", "comparison.png"


@click.command()
@_running.trace_options
@click.option("--rounds", type=click.IntRange(1, 20), default=3, help="Draws of the hidden places and coins.")
@click.option(
    "--sweeps/--no-sweeps", default=True, help="Vary δ, the slot, the number hidden and the history."
)
@_running.run_options("out/compare")
def command(
    traces: Path,
    tz: str,
    hide: str,
    zones_file: Path | None,
    one_person: bool,
    delta: float,
    slot_minutes: int,
    rounds: int,
    sweeps: bool,
    out: Path,
    epsilon: float,
    seed: int,
    jobs: int | None,
    dask: str | None,
) -> None:
    """Compare defences on recorded traces, and attack each.

    TRACES is one person's file, or a folder with a file or a folder for each person.
    """
    import_module("hmmlearn")  # only the workers use it, but its absence is best told now
    from waymask_server.zoning import read_zones
    from waymask_sim.compare import compare
    from waymask_sim.output import staged
    from waymask_sim.people import Wishes
    from waymask_sim.pseudonyms import stream_sections
    from waymask_sim.reports import comparison as report

    calendar, wishes = Calendar(tz, slot_minutes), Wishes.parse(hide, Settings(delta))
    if not wishes.home and not wishes.count:
        raise InputError("with nothing hidden there is nothing to attack; hide home or random:N")
    zones = read_zones(zones_file) if zones_file else None
    _running.check_apart(traces, out)
    with staged(out, [REPORT, TABLE, PICTURE]) as draft:
        with _running.workers(jobs, dask) as executor:
            cohort = _running.read_people(traces, calendar, wishes, one_person=one_person, executor=executor)
            with progress_line("Masking and attacking") as progress:
                result = compare(cohort, epsilon, zones, seed, rounds, sweeps, executor, progress)
        linking = stream_sections(result.study, result.true, result.sent, seed)
        headline = report.headline(result)
        lines = [report.setting(result) + ".", "", *report.markdown(headline), "", headline.caption]
        (draft / TABLE).write_text("\n".join(lines) + "\n", "utf-8")
        report.write_picture(draft / PICTURE, result)
        report.write_comparison_report(draft / REPORT, result, linking)
    _running.show([*lines, *(notice.text for notice in report.cautions(result))], out, private=True)
