from pathlib import Path
from typing import Any

import click

from waymask.commands import progress_line
from waymask.errors import InputError
from waymask_sdc.cli._records import FILE


def _dominance(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, float] | None:
    if text is None:
        return None
    people, _comma, percent = text.partition(",")
    try:
        return int(people), float(percent.strip().removesuffix("%"))
    except ValueError:
        raise click.BadParameter("give people and a percentage, such as 2,85") from None


@click.command()
@click.argument("table", type=FILE)
@click.option(
    "--by", metavar="A,B", multiple=True, required=True, help="1 to 3 columns. Repeat to link tables."
)
@click.option("--out", type=FILE, required=True, help="The table to publish, with x for a suppressed cell.")
@click.option("--value", metavar="COLUMN", help="Sum this column, rather than count rows.")
@click.option("--person", metavar="COLUMN", help="Whose row it is.  [default: detected]")
@click.option("--count", metavar="COLUMN", help="How many a row stands for.  [default: 'count', if any]")
@click.option("--min-people", default=5, help="A cell with fewer people, but some, is primary.")
@click.option("--p-percent", default=10.0, help="For sums: the p% rule; 0 turns it off.")
@click.option("--dominance", metavar="N,K", callback=_dominance, help="For sums: N people make up over K%.")
@click.option("--range-percent", default=30.0, help="For sums over too few people: the doubt to keep.")
@click.option("--known-zeros", is_flag=True, help="Also withstand a reader who knows which cells are empty.")
@click.option(
    "--loss", type=click.Choice(["cells", "value"]), default="cells", help="What to suppress least of."
)
@click.option("--matrix", is_flag=True, help="Write a table of two dimensions as a grid.")
@click.option("--details", type=FILE, help="Also write each cell's value and status. Not for publishing.")
@click.option("--report", type=FILE, help="Also write an HTML report. Not for publishing.")
def command(
    table: Path,
    by: tuple[str, ...],
    out: Path,
    matrix: bool,
    details: Path | None,
    report: Path | None,
    **options: Any,
) -> None:
    """Make tables with margins, and suppress cells until they are safe.

    Tables that will be published from the same rows must be made in one run, with one --by each.
    """
    from waymask.delimited import name_key
    from waymask_files import column_names, read_table, refuse_overwrite, write_table
    from waymask_sdc.microdata.identifiers import telling_who
    from waymask_sdc.tables import Rules, tabulate

    outputs = [path for path in (out, details, report) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--out, --details and --report need a file each")
    for path in outputs:
        refuse_overwrite(path, table)
    rules = Rules(*(options.pop(name) for name in ("min_people", "p_percent", "dominance", "range_percent")))
    tables = [[name.strip() for name in names.split(",")] for names in by]
    columns = [name for names in tables for name in names]
    columns += filter(None, (options["value"], options["person"], options["count"]))
    named = set(map(name_key, columns))
    spare = [name for name in column_names(table) if name_key(name) not in named]
    if options["count"] is None and "count" in map(name_key, spare):
        options["count"] = "count"
        columns.append("count")
        click.echo("Taking the column 'count' as --count. To ignore it, pass --count ''.", err=True)
    with progress_line("Suppressing") as progress:
        rows = read_table(table, columns + telling_who(spare), text=True)
        result = tabulate(rows, *tables, rules=rules, source=table, progress=progress, **options)
    write_table(result.matrix() if matrix else result.marked(), out)
    if details:
        write_table(result.explained(), details)
    if report:
        from waymask_files.report import write_report
        from waymask_sdc.tables.reports import tabulation_report

        subtitle = "; ".join(" by ".join(names) for names in result.layout.tables)
        write_report(report, f"Cell suppression of {table.name}", tabulation_report(result), subtitle)
    lines = [
        f"Wrote {result.details.height:,} cells to {out}. "
        f"Suppressed {result.primary:,} primary and {result.secondary:,} secondary.",
        result.guarantee(),
        result.caution(),
    ]
    if not result.person:
        lines.append("Nobody was taken to be counted twice. If people have several rows, give --person.")
    elif not options["person"]:
        lines.append(f"People are counted by {result.person!r}. To ignore it, pass --person ''.")
    click.echo("\n".join(lines), err=not out.is_file())
