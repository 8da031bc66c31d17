from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import RELEASE, amounts_option, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@amounts_option
@click.option("--share", type=float, default=0.25, help="The noise, in standard deviations of each column.")
@click.option(
    "--correlated/--independent", default=True, help="Whether the noise is correlated like the data."
)
def command(job: "Job", columns: list[str], **options: Any) -> None:
    """Add normal noise to the numbers of TABLE."""
    from waymask_sdc.protection.numeric import add_noise

    job.release(add_noise(job.read_amounts(columns), columns or None, **options, **job.roles))
