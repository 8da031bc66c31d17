from pathlib import Path

import click

from waymask.commands import progress_line
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.option("--epoch", "epochs", type=int, multiple=True, help="Counted from 0.  [default: all]")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: DIR/export]")
@click.option("--format", "suffix", type=click.Choice(["csv", "parquet"]), default="csv")
def command(directory: Path, epochs: tuple[int, ...], out: Path | None, suffix: str) -> None:
    """Write exact tables of trips and persons, for waymask-sdc. They are not for publication."""
    from waymask_server.export import export_tables, write_export
    from waymask_server.feed import NOTICE
    from waymask_server.folder import StudyFolder

    with progress_line("Reading events") as progress:
        tables = export_tables(StudyFolder.open(directory), epochs, progress)
    for table, path in zip(tables, write_export(*tables, out or directory / "export", suffix), strict=True):
        click.echo(f"{path}: {len(table):,} rows")
    click.echo(NOTICE)
