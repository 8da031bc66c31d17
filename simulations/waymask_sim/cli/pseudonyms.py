import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask.commands import progress_line
from waymask.errors import InputError
from waymask_sdc.cli import _pseudonyms
from waymask_sdc.cli._records import FILE, names_option
from waymask_sim.cli import _running
from waymask_sim.cli._running import REPORT, STUDY

if TYPE_CHECKING:
    from waymask_sim.pseudonyms import Sweep

_OUT = "out/pseudonyms"


@click.group()
def command() -> None:
    """Sweep the life of a pseudonym against linkage and utility."""


@command.command("table")
@click.argument("table", type=FILE)
@_pseudonyms.person_option
@_pseudonyms.time_option
@_pseudonyms.known_option
@names_option("--rotations", "The periods to try.  [default: never,quarter,month,week,day]")
@_pseudonyms.item_option
@click.option("--shift-days", default=7, help="In the blurred sweep, the most that a day moves.")
@_pseudonyms.amounts_option
@_pseudonyms.noise_option
@click.option(
    "--k", type=click.IntRange(2), help="In the blurred sweep, delete items that fewer people have."
)
@click.option("--out", type=click.Path(path_type=Path), default=_OUT, metavar="DIR", help="For the report.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="Fixes the blurring and what the attacker holds."
)
def on_table(
    table: Path,
    person: str,
    time: str,
    columns: list[str],
    rotations: list[str],
    item: str | None,
    out: Path,
    seed: int,
    **blur: Any,
) -> None:
    """On any TABLE with a row for each event: with rotation alone, and with blurred values too."""
    from waymask_files import read_table
    from waymask_sdc.pseudonyms import Blur
    from waymask_sim.output import staged
    from waymask_sim.pseudonyms.sweeps import ROTATIONS, sweep_table

    rows = read_table(table, text=[person])
    with staged(out, [REPORT]) as draft:
        with progress_line("Linking") as progress:
            try:
                sweep = sweep_table(
                    rows,
                    person,
                    time,
                    rotations or ROTATIONS,
                    columns=columns,
                    item=item,
                    blur=Blur(**blur),
                    seed=seed,
                    progress=progress,
                    path=table,
                )
            except InputError as error:
                raise error if error.file else InputError(error.cause, table) from None
        _write(draft / REPORT, sweep, table)
    _show(sweep, out)


@command.command("traces")
@_running.trace_options
@_running.run_options(_OUT)
def on_traces(
    traces: Path,
    tz: str,
    hide: str,
    zones_file: Path | None,
    one_person: bool,
    delta: float,
    slot_minutes: int,
    out: Path,
    epsilon: float,
    seed: int,
    jobs: int | None,
    dask: str | None,
) -> None:
    """On the streams that a collector holds after a replay of TRACES, a folder with a file a person."""
    from waymask import Calendar, Settings
    from waymask_server.zoning import read_zones
    from waymask_sim.output import staged
    from waymask_sim.people import Wishes
    from waymask_sim.pseudonyms import sweep_streams
    from waymask_sim.replay import run_study

    calendar, wishes = Calendar(tz, slot_minutes), Wishes.parse(hide, Settings(delta))
    zones = read_zones(zones_file) if zones_file else None
    _running.check_apart(traces, out)
    with staged(out, [REPORT]) as draft:
        with _running.workers(jobs, dask) as executor, tempfile.TemporaryDirectory(dir=draft) as scratch:
            cohort = _running.read_people(traces, calendar, wishes, one_person=one_person, executor=executor)
            if len(cohort.people) < 2:
                raise InputError("linking pseudonyms to people needs the traces of at least two", traces)
            with progress_line("Masking and uploading") as progress:
                study = cohort.study(epsilon, zones)
                outcome = run_study(cohort.people, study, Path(scratch) / STUDY, seed, executor, progress)
        with progress_line("Linking") as progress:
            sweep = sweep_streams(study, outcome.true, outcome.sent, seed, progress)
        _write(draft / REPORT, sweep, traces, cohort.notes())
    _show(sweep, out)


def _write(path: Path, sweep: "Sweep", source: Path, notes: Sequence[str] = ()) -> None:
    from waymask_files.report import Paragraph, Section, write_report
    from waymask_sim.pseudonyms import sections_of

    about = ["This report is made from the original data, without noise. It is not for publication.", *notes]
    sections = [*sections_of(sweep), Section("Notes", list(map(Paragraph, about)))]
    write_report(path, "Rotating pseudonyms", sections, source.resolve().name)


def _show(sweep: "Sweep", out: Path) -> None:
    from waymask_sdc.cli._job import aligned
    from waymask_sdc.pseudonyms import SHARES, wording
    from waymask_sim.pseudonyms.sections import summary_rows

    lines = [
        textwrap.fill(f"{sweep.subject} Below, the attacker holds {SHARES[0]:.0%}.", 100),
        *aligned(summary_rows(sweep.trials)),
    ]
    if sweep.blurred_trials:
        lines += [f"\nWith {sweep.blur}:", *aligned(summary_rows(sweep.blurred_trials))]
    click.echo(
        "\n".join([*lines, f"\n{wording.NOT_ANONYMOUS}", f"Report: {out / REPORT} (not for publication)"])
    )
