from pathlib import Path

import click

from waymask_sdc.cli._records import FILE, names_option


@click.command()
@click.argument("table", type=FILE)
@click.option("--matrix", type=FILE, required=True, help="The file that pram wrote for --matrix-out.")
@names_option("--by", "Estimate within each combination of these columns.")
def command(table: Path, matrix: Path, by: list[str]) -> None:
    """Estimate the true counts behind a TABLE that pram has changed, and print them as CSV."""
    from waymask_files import read_table, table_bytes
    from waymask_sdc.protection.pram_design import PramDesign, estimate_distribution

    estimates = estimate_distribution(read_table(table, text=True), PramDesign.load(matrix), by)
    click.echo(table_bytes(estimates.with_columns(estimates["estimated"].round(1))), nl=False)
