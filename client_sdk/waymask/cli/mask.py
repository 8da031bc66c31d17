"""`waymask mask`"""

import csv
import io
import re
from datetime import datetime
from pathlib import Path

import click

from waymask import InputError, Release, Study
from waymask.cli._device import (
    Clock,
    folder_option,
    joined_study,
    one_person_option,
    opened,
    play,
    read_history,
)
from waymask.delimited import FORMULA
from waymask.output import refuse_overwrite, replacing
from waymask.study import time_zone


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write here, not to the screen.")
@one_person_option
@folder_option
def command(files: tuple[Path, ...], out: Path | None, one_person: bool, folder: Path) -> None:
    """Mask the days in FILES that follow those you learned from, as CSV: time,released.

    A slot is decided once: masking a file again gives the same result. `released` is a label, a place's
    number or, in a study, its zone. It is empty in a gap.
    """
    if out:
        refuse_overwrite(out, *files, *folder.glob("*.sqlite"))
    clock = Clock()
    with opened(folder, clock) as guard:
        releases = play(guard, clock, read_history(files, guard.calendar, one_person))
        status, study, zone = guard.status(), joined_study(guard), time_zone(guard.calendar.tz)
    if not releases:
        raise InputError(
            "no slot here can be masked: days that were learned from are never released, and the newest "
            "wait for the delay. To split one file, start a new folder with `waymask learn --until DATE`"
        )
    text = io.StringIO()
    rows = ((datetime.fromtimestamp(slot.start, zone).isoformat(), _shown(slot, study)) for slot in releases)
    csv.writer(text, lineterminator="\n").writerows([("time", "released"), *rows])
    if out:
        with replacing(out, private=True) as file:
            file.write(text.getvalue().encode())
    else:
        click.echo(text.getvalue(), nl=False)
    shown = sum(slot.place is not None for slot in releases)
    summary = f"Released {shown:,} of {len(releases):,} slots ({shown / len(releases):.0%})."
    reason = status.reason or "Slots that were decided before your last change of a setting stay blank."
    click.echo(summary if shown else f"{summary} {reason}", err=True)


def _shown(slot: Release, study: Study | None) -> str:
    text = (
        study.zones[slot.zone].id if study and slot.zone is not None else slot.label or str(slot.place or "")
    )
    return f"'{text}" if re.search(FORMULA, text) else text
