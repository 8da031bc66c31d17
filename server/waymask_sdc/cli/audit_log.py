from pathlib import Path

import click

from waymask_sdc.cli._records import FILE

_MOST_SHOWN = 10


@click.command()
@click.argument("table", type=FILE)
@click.argument("log", type=FILE)
@click.option(
    "--bounds", type=float, nargs=2, metavar="LOW HIGH", help="Known to analysts.  [default: 0 inf]"
)
@click.option("--out", type=FILE, help="Write the rows of TABLE whose values are fixed.")
def command(table: Path, log: Path, bounds: tuple[float, float] | None, out: Path | None) -> None:
    """Find whose values a LOG of answered queries has fixed.

    LOG has one query a line, or is a .csv file with a column 'query'. TABLE has one row a person. The exit
    status is 3 if a value is fixed, or if a column has both sums and maxima.
    """
    from waymask_files import read_table, refuse_overwrite, row_of, write_table
    from waymask_sdc.queries import audit_log
    from waymask_sdc.tables.layout import named

    if out:
        refuse_overwrite(out, table, log)
    rows = read_table(table)
    audit = audit_log(rows, log, bounds, table)
    if out:
        write_table(named(rows[audit.fixed["row"]], audit.fixed.select(disclosed="column")), out)
    lines = [f"Queries: {audit.queries:,}. People whose values they fix: {audit.fixed['row'].n_unique():,}."]
    for row, column, value in audit.fixed.head(_MOST_SHOWN).rows():
        lines.append(f"  row {row_of(table, row)}: {column} is {value:.15g}")
    if audit.fixed.height > _MOST_SHOWN:
        lines.append(f"  and {audit.fixed.height - _MOST_SHOWN:,} more; --out lists them all")
    for name in audit.mixed:
        lines.append(f"{name} has both sums and maxima, which together may fix more than this audit finds.")
    click.echo("\n".join(lines), err=bool(out and not out.is_file()))
    if audit.fixed.height or audit.mixed:
        raise SystemExit(3)
