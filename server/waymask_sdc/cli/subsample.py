from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import RELEASE, keys_option, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@keys_option
@click.option("--rate", type=float, help="The sampling rate of the result.  [default: the table's lowest]")
@click.option("--rates", metavar="COLUMN", help="The rate at which each person was sampled.")
@click.option("--weights", metavar="COLUMN", help="Or their sampling weight: 1 / rate.")
def command(job: "Job", **options: Any) -> None:
    """Keep a random part of the people in TABLE, so that all are sampled at one rate."""
    from waymask_sdc.protection.subsampling import subsample

    job.release(subsample(job.read([options["rates"], options["weights"]]), **options, **job.roles))
