from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import FILE, k_option, names_option, out_option, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command([out_option])
@click.option("--person", required=True, metavar="COLUMN", help="Whose visit it is.")
@click.option("--place", required=True, metavar="COLUMN", help="What was visited.")
@k_option(help="The fewest people in a segment.")
@click.option("--segments", type=click.IntRange(1), help="How many.  [default: as many as k allows]")
@click.option(
    "--visitors", type=click.IntRange(2), help="The fewest members behind a row.  [default: 3, or k if less]"
)
@click.option("--count", metavar="COLUMN", help="The number of visits that a row stands for.")
@names_option("--attributes", "Compare with segments made by generalising these columns.")
@click.option("--people", type=FILE, help="The table that has the attributes.  [default: TABLE]")
@click.option("--members-out", type=FILE, help="Write each person's segment. Not for release.")
def command(job: "Job", people: Path | None, members_out: Path | None, **options: Any) -> None:
    """Group the people in TABLE by the places that they visit, and write each group's totals.

    TABLE has a row for each visit. The groups come from pLSA, and have at least k people each.
    """
    from waymask_files import write_table
    from waymask_sdc.cli._job import aligned
    from waymask_sdc.protection.segments import segment
    from waymask_sdc.reports import figures

    visits, person = job.read([options["count"]]), job.options["person"]
    result = segment(visits, person, people=job.read_other(people), **options, progress=job.progress)
    if members_out:
        write_table(result.membership, members_out)
    job.write(result.table)
    header, rows = figures.worded(result.comparison)
    lines = [
        f"Checked: {result.guarantee}",
        *aligned([header, *rows]),
        f"\n{result.unnamed_share:.0%} of the visits are to places that too few members share to be named. "
        "Larger segments name more.",
        figures.NOT_PRIVATE,
    ]
    names = ("guarantee", "risk", "entropy_bits", "loss_bits", "unnamed_share")
    data = {name: getattr(result, name) for name in names}
    data |= {"comparison": result.comparison.to_dicts(), "differentially_private": False}
    job.finish(result, lines, data, result.warnings)
