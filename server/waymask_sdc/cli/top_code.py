from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import RELEASE, amounts_option, k_option, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@amounts_option
@k_option(10, "The fewest people at the cap.")
@click.option(
    "--top", type=float, help="Cap here, or lower.  [default: the highest value that k people reach]"
)
@click.option("--bottom", type=float, help="Also raise values to this, or higher.")
def command(job: "Job", columns: list[str], **options: Any) -> None:
    """Cap the numbers of TABLE, so that nobody stands out at the top."""
    from waymask_sdc.protection.numeric import top_code

    job.release(top_code(job.read_amounts(columns), columns or None, **options, **job.roles))
