import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import (
    PEOPLE,
    infer_zeros_option,
    k_option,
    keys_option,
    out_option,
    record_command,
    zeros_option,
)

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command([out_option, *PEOPLE])
@keys_option
@k_option(2, "A set of keys is unsafe if fewer people share the values.")
@click.option("--population", type=click.IntRange(1), help="The number of people that TABLE was drawn from.")
@click.option(
    "--model",
    type=click.Choice(["log-linear", "lancaster"]),
    default="log-linear",
    help="The model of how likely each combination is.",
)
@zeros_option
@infer_zeros_option(False)
def command(
    job: "Job", keys: list[str], k: int, population: int | None, zeros: Path | None, **options: Any
) -> None:
    """Score each row of TABLE by the sets of keys that single it out.

    Writes a row for each row: class size, risk, SUDA score, minimal unsafe and maximal safe sets. With
    --population, also the chance that the row is unique there.
    """
    import polars as pl

    from waymask_sdc.cli._job import aligned
    from waymask_sdc.reports import figures
    from waymask_sdc.risk.per_record import suda, uniqueness

    table = job.read()
    with warnings.catch_warnings(record=True, action="always") as raised:
        scores = suda(table, keys, k, progress=job.progress, **job.roles)
        if population:
            scores = scores.hstack(
                uniqueness(table, keys, population, zeros=job.read_other(zeros), **options, **job.roles)
            )
    job.write(
        scores.with_columns(pl.col("minimal_unsafe", "maximal_safe").cast(pl.List(pl.String)).list.join("; "))
    )
    data = {"rows": scores.height, "unsafe_rows": (scores["suda"] > 0).sum()}
    notes = list(dict.fromkeys(str(warning.message) for warning in raised or ()))
    job.finish(scores, aligned(figures.record_figures(scores).items()), data, notes)
