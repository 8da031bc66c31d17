from pathlib import Path

import click

from waymask.commands import progress_line
from waymask_sim.cli._running import PUBLICATION, REPORT, STUDY, run_options, show, workers, write_publication

PICTURE = "demo.png"


@click.command()
@click.option("--people", type=click.IntRange(1, 100_000), default=1000, help="The town's residents.")
@click.option("--days", type=click.IntRange(1, 28), default=7, help="The study's length.")
@run_options("out/demo")
def command(
    people: int, days: int, out: Path, epsilon: float, seed: int, jobs: int | None, dask: str | None
) -> None:
    """Run a study in a generated town, and report on it."""
    from waymask_sim.output import staged
    from waymask_sim.replay import replay_town
    from waymask_sim.reports.replay import summary_lines, write_demo_report, write_picture

    with staged(out, [REPORT, PICTURE, STUDY, PUBLICATION]) as draft:
        with workers(jobs, dask) as executor, progress_line("Masking and uploading") as progress:
            outcome = replay_town(draft / STUDY, people, days, epsilon, seed, executor, progress)
        write_publication(draft, outcome.files)
        write_demo_report(draft / REPORT, outcome)
        write_picture(draft / PICTURE, outcome)
    show(summary_lines(outcome), out, private=False)
