from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli import _pseudonyms
from waymask_sdc.cli._records import FILE, record_command

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command([])
@_pseudonyms.person_option
@_pseudonyms.time_option
@_pseudonyms.rotate_option
@_pseudonyms.start_option
@_pseudonyms.known_option
@click.option("--released", type=FILE, help="The release to attack.  [default: TABLE, pseudonymized]")
@click.option("--map", "mapping", type=FILE, help="Its map, with the columns person and pseudonym.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Fixes which rows the attacker holds.")
def command(
    job: "Job",
    rotate: str,
    start: date | None,
    released: Path | None,
    mapping: Path | None,
    **options: Any,
) -> None:
    """Measure how often an attacker with part of the original TABLE links pseudonyms to people."""
    from waymask_files import read_table
    from waymask_sdc.cli._job import aligned
    from waymask_sdc.pseudonyms import Rotation, measure_linkage, wording

    person = job.options["person"]
    linkage = measure_linkage(
        read_table(job.guard(job.path), text=[person]),
        person,
        rotate=Rotation.parse(rotate, start),
        released=read_table(job.guard(released), text=[person]) if released else None,
        mapping=read_table(job.guard(mapping), ["person", "pseudonym"], text=True) if mapping else None,
        progress=job.progress,
        path=job.path,
        released_path=released,
        **options,
    )
    lines = [
        wording.setting(linkage),
        *aligned(wording.attack_rows(linkage)),
        *aligned(wording.linkage_figures(linkage).items()),
        f"\n{wording.ONLY_A_FLOOR}",
    ]
    _pseudonyms.finish(job, linkage, lines, wording.linkage_data(linkage), ())
