from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import RELEASE, k_option, keys_option, record_command, sensitive_option

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(RELEASE)
@keys_option
@k_option()
@sensitive_option
@click.option("--l", "l_diversity", type=click.IntRange(2), help="The least diversity of each class.")
@click.option(
    "--diversity",
    type=click.Choice(["distinct", "entropy", "recursive"]),
    default="distinct",
    help="How l is measured.",
)
@click.option("--c", type=float, default=3.0, help="The c of recursive (c, l)-diversity.")
@click.option(
    "--t", "t_closeness", type=float, help="The most that a class may differ from the table, 0 to 1."
)
def command(job: "Job", **options: Any) -> None:
    """Make TABLE k-anonymous by generalising its keys into ranges and sets (Mondrian).

    Rows keep their order. With --sensitive, classes can be made l-diverse or t-close too.
    """
    from waymask_sdc.protection.mondrian import anonymize

    table = job.read([*options["keys"], options["sensitive"]])
    job.release(anonymize(table, **options, progress=job.progress, **job.roles))
