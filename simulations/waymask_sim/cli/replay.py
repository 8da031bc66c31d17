from pathlib import Path

import click

from waymask import Calendar, Settings
from waymask.checks import CHECKS
from waymask.commands import progress_line
from waymask_sim.cli import _running
from waymask_sim.cli._running import PUBLICATION, REPORT, STUDY


@click.command()
@_running.trace_options
@click.option("--check", type=click.Choice(CHECKS), default=Settings().check, help="How phones decide.")
@click.option("--learn-days", type=click.IntRange(14, 90), default=14, help="Each person's first days.")
@_running.run_options("out/replay")
def command(
    traces: Path,
    tz: str,
    hide: str,
    zones_file: Path | None,
    one_person: bool,
    delta: float,
    slot_minutes: int,
    check: str,
    learn_days: int,
    out: Path,
    epsilon: float,
    seed: int,
    jobs: int | None,
    dask: str | None,
) -> None:
    """Run a study on recorded traces, and report on it.

    TRACES is one person's file, or a folder with a file or a folder for each person.
    """
    from waymask_server.zoning import read_zones
    from waymask_sim.output import staged
    from waymask_sim.people import Wishes
    from waymask_sim.replay import run_study
    from waymask_sim.reports.replay import summary_lines, write_replay_report

    calendar, wishes = Calendar(tz, slot_minutes), Wishes.parse(hide, Settings(delta, check))
    zones = read_zones(zones_file) if zones_file else None
    _running.check_apart(traces, out)
    with staged(out, [REPORT, STUDY, PUBLICATION]) as draft:
        with _running.workers(jobs, dask) as executor:
            cohort = _running.read_people(
                traces, calendar, wishes, learning_days=learn_days, one_person=one_person, executor=executor
            )
            with progress_line("Masking and uploading") as progress:
                study = cohort.study(epsilon, zones)
                outcome = run_study(cohort.people, study, draft / STUDY, seed, executor, progress)
        _running.write_publication(draft, outcome.files)
        write_replay_report(draft / REPORT, outcome, cohort, zones_given=bool(zones))
    _running.show(summary_lines(outcome), out, private=True)
