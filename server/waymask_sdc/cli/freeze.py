import re
from pathlib import Path

import click

from waymask.errors import InputError
from waymask_sdc.cli._records import FILE, names_option


def _shares(text: str) -> tuple[str, dict[int, float]]:
    name, _, prior = text.rpartition("=")
    if name and (ends := re.fullmatch(r"(-?\d{1,9})\.\.(-?\d{1,9})", prior.strip())):
        values = range(int(ends[1]), int(ends[2]) + 1)[:1000]
        return name.strip(), {value: 1 / len(values) for value in values}
    try:
        pairs = [pair.split(":") for pair in prior.split(",")]
        return name.strip(), {int(value): float(share) for value, share in pairs}
    except ValueError:
        raise InputError(
            f"--bounded takes score=1..5, or shares as in ill=0:0.9,1:0.1, not {text!r}"
        ) from None


@click.command()
@click.argument("table", type=FILE)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@names_option("--public", "Columns that analysts may know.", required=True)
@names_option("--sum", "Secret columns to give sums and means of.", name="sums")
@names_option("--max", "Secret columns to give maxima of.", name="maxima")
@click.option(
    "--bounded", metavar="A=PRIOR", multiple=True, help="Small whole numbers: a=1..5 or a=0:0.9,1:0.1."
)
@click.option(
    "--change", default=0.5, help="For --bounded: a belief may shrink by this share, or grow inversely."
)
@click.option(
    "--risk", default=0.05, help="For --bounded: the chance, over all queries, that one changes more."
)
@click.option("--person", metavar="COLUMN", help="Check that nobody has two rows.  [default: detected]")
@click.option("--unbounded", is_flag=True, help="Analysts know of no bound, other than 0, that values reach.")
def command(
    table: Path,
    folder: Path,
    public: list[str],
    sums: list[str],
    maxima: list[str],
    bounded: tuple[str, ...],
    change: float,
    risk: float,
    person: str | None,
    unbounded: bool,
) -> None:
    """Freeze a table of people in FOLDER, for audited queries.

    Freeze a table once: a second copy would not know what the first has answered.
    """
    from waymask.delimited import name_key
    from waymask_files import column_names, read_table
    from waymask_sdc.microdata.identifiers import telling_who
    from waymask_sdc.queries import Prior, freeze

    priors = {name: Prior(shares, change, risk) for name, shares in map(_shares, bounded)}
    columns = [*public, *sums, *maxima, *priors, *filter(None, [person])]
    spare = [
        name for name in telling_who(column_names(table)) if name_key(name) not in map(name_key, columns)
    ]
    rows = read_table(table, columns + spare)
    freeze(
        rows,
        folder,
        public,
        sums=sums,
        maxima=maxima,
        bounded=priors,
        person=person,
        unbounded=unbounded,
        source=table,
    )
    click.echo(f"Froze {rows.height:,} people in {folder}. It holds their secrets and the history: keep it.")
