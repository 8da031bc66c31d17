from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import (
    RELEASE,
    infer_zeros_option,
    k_option,
    keys_option,
    names_option,
    record_command,
    zeros_option,
)

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@keys_option
@names_option("--columns", "The keys to exchange, together.", required=True)
@k_option(2, "A row is at risk if fewer people share its keys.")
@click.option("--share", type=float, default=0.0, help="The share of the other rows to swap too.")
@zeros_option
@infer_zeros_option()
def command(job: "Job", zeros: Path | None, **options: Any) -> None:
    """Exchange some columns between the rows of TABLE that are at risk and similar rows."""
    from waymask_sdc.protection.swapping import swap

    job.release(swap(job.read(), zeros=job.read_other(zeros), **options, progress=job.progress, **job.roles))
