import io
import sys
from pathlib import Path

import click

from waymask.commands import progress_line
from waymask.progress import silent


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--tz", metavar="ZONE", help="The zone of times that carry none, such as Europe/Paris.")
def command(file: Path, tz: str | None) -> None:
    """Print a trace as CSV: time,lat,lon,accuracy.

    FILE is GPX, KML, KMZ, GeoJSON, CSV, Geolife PLT, an OwnTracks, Overland or Google Timeline
    export, or a folder or zip of them. Times come out in UTC, sorted. What was skipped is counted on
    standard error.
    """
    from waymask.traces import read_trace
    from waymask.traces.export import write_csv

    with progress_line("Reading") as progress:
        trace = read_trace(file, tz, progress)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with progress_line("Writing") as progress:
        write_csv(trace, sys.stdout, silent if sys.stdout.isatty() else progress)
    sys.stdout.flush()
    for note in trace.notes():
        click.echo(note, err=True)
