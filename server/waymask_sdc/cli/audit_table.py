from pathlib import Path
from typing import Any

import click

from waymask.commands import progress_line
from waymask_sdc.cli._records import FILE

_MOST_SHOWN = 10


@click.command()
@click.argument("tables", type=FILE, nargs=-1, required=True)
@click.option("--value", metavar="COLUMN", help="The column of figures.  [default: the last of numbers]")
@click.option("--matrix", is_flag=True, help="The first column labels the rows, and the header the columns.")
@click.option("--total", metavar="LABEL", default="Total", help="The label of a margin.")
@click.option(
    "--mark", "marks", multiple=True, help="A mark for suppressed cells, besides x, *, c and the like."
)
@click.option("--min-people", default=5, help="A count that can be proved smaller is exposed.")
@click.option("--sums", is_flag=True, help="The figures are sums, not counts of people.")
@click.option("--known-zeros", is_flag=True, help="The reader knows that no suppressed count is 0.")
@click.option("--rounding", default=0.0, help="The figures were rounded to multiples of this.")
@click.option(
    "--integer", is_flag=True, help="Search whole numbers only: slow, and narrower in 3 dimensions."
)
@click.option("--out", type=FILE, help="Write every suppressed cell's interval.")
@click.option("--report", type=FILE, help="Write an HTML report.")
def command(tables: tuple[Path, ...], out: Path | None, report: Path | None, **options: Any) -> None:
    """Find what a published table proves about its suppressed cells.

    Give several TABLES if they were published from the same data. The exit status is 3 if a cell is exposed.
    """
    from waymask.delimited import name_key
    from waymask_files import read_table, refuse_overwrite, write_table
    from waymask_sdc.tables import audit_table, listing_of

    for path in filter(None, (out, report)):
        refuse_overwrite(path, *tables)
    shape = {name: options.pop(name) for name in ("value", "matrix", "total", "marks")}
    spellings: dict[str, str] = {}
    listings = []
    for path in tables:
        table = read_table(path, text=True, keep_totals=True)
        if not shape["matrix"]:
            table = table.rename({name: spellings.setdefault(name_key(name), name) for name in table.columns})
        listings.append(listing_of(table, source=path, **shape))
    with progress_line("Auditing") as progress:
        audit = audit_table(*listings, progress=progress, **options)
    if out:
        write_table(audit.frame(), out)
    if report:
        from waymask_files.report import write_report
        from waymask_sdc.tables.reports import audit_report

        write_report(report, "Audit of " + ", ".join(path.name for path in tables), audit_report(audit))
    lines = [f"{audit.suppressed:,} cells are suppressed. {audit.verdict()}"]
    exposed = audit.frame().drop_nulls("finding")
    for *names, low, high, finding in exposed.head(_MOST_SHOWN).rows():
        interval = f"{low:.15g}" if low == high else f"{low:.15g} to {high:.15g}"
        lines.append(f"  {', '.join(names)}: {interval} ({finding})")
    if exposed.height > _MOST_SHOWN:
        lines.append(f"  and {exposed.height - _MOST_SHOWN:,} more; --out lists them all")
    if audit.unlisted:
        lines.append(f"{audit.unlisted:,} cells are not listed, and were taken to be 0.")
    click.echo("\n".join(lines), err=bool(out and not out.is_file()))
    if audit.exposed:
        raise SystemExit(3)
