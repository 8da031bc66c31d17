from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import RELEASE, amounts_option, k_option, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@k_option(help="The fewest people in a group.")
@amounts_option
@click.option(
    "--method",
    type=click.Choice(["refined", "mdav"]),
    default="refined",
    help="MDAV followed by local search, or MDAV alone.",
)
def command(job: "Job", columns: list[str], **options: Any) -> None:
    """Replace the numbers of TABLE by the means of groups of at least k similar people."""
    from waymask_sdc.protection.microaggregation import microaggregate

    table = job.read_amounts(columns)
    job.release(microaggregate(table, columns=columns or None, **options, progress=job.progress, **job.roles))
