from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import RELEASE, k_option, keys_option, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@keys_option
@k_option()
@click.option("--wildcards", is_flag=True, help="Let a blank match any value, as sdcMicro does. Much weaker.")
def command(job: "Job", **options: Any) -> None:
    """Make the records of TABLE k-anonymous by blanking single cells."""
    from waymask_sdc.protection.suppression import suppress

    job.release(suppress(job.read(), **options, progress=job.progress, **job.roles))
