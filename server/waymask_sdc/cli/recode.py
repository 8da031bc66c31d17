from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import FILE, RELEASE, k_option, keys_option, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@keys_option
@k_option()
@click.option(
    "--hierarchy",
    "hierarchies",
    type=(str, FILE),
    multiple=True,
    metavar="KEY FILE",
    help="A table of KEY's values and ever coarser labels.  [default: made from the data]",
)
@click.option(
    "--max-removed", type=float, default=0.0, help="The share of rows that may be removed, such as 0.02."
)
def command(job: "Job", hierarchies: list[tuple[str, Path]], **options: Any) -> None:
    """Make TABLE k-anonymous by coarsening each key in the same way for all rows."""
    from waymask_sdc.protection.recoding import recode

    given = {key: table for key, path in hierarchies if (table := job.read_other(path)) is not None}
    job.release(
        recode(job.read(options["keys"]), hierarchies=given, **options, progress=job.progress, **job.roles)
    )
