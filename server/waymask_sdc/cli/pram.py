from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import (
    FILE,
    RELEASE,
    infer_zeros_option,
    names_option,
    record_command,
    zeros_option,
)

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@click.option("--column", required=True, metavar="COLUMN", help="The column to randomise.")
@names_option("--keys", "The other keys; no change makes a structural zero with them.")
@click.option("--change", type=float, default=0.2, help="The chance that a value changes.")
@click.option(
    "--matrix", type=FILE, help="Or a table: the true values, and a column of chances for each value."
)
@click.option("--invariant", is_flag=True, help="Keep the distribution. The matrix must then stay secret.")
@click.option(
    "--matrix-out", type=FILE, help="Write the matrix and zeros for analysts, as JSON; see pram-estimate."
)
@zeros_option
@infer_zeros_option()
def command(
    job: "Job", matrix: Path | None, matrix_out: Path | None, zeros: Path | None, **options: Any
) -> None:
    """Change the values of one column of TABLE at random, by a known matrix."""
    from waymask_sdc.protection.pram import pram

    release, design = pram(
        job.read(), matrix=job.read_other(matrix), zeros=job.read_other(zeros), **options, **job.roles
    )
    if matrix_out:
        design.save(matrix_out)
    job.release(release)
