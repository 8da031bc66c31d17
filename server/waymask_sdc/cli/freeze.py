import re
from pathlib import Path

import click

from waymask.errors import InputError


def _names(lists: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",")]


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
@click.argument("table", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--public", metavar="A,B", multiple=True, required=True, help="Columns that analysts may know.")
@click.option("--sum", "sums", metavar="A,B", multiple=True, help="Secret columns to give sums and means of.")
@click.option("--max", "maxima", metavar="A,B", multiple=True, help="Secret columns to give maxima of.")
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
    public: tuple[str, ...],
    sums: tuple[str, ...],
    maxima: tuple[str, ...],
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
    columns = [*_names(public), *_names(sums), *_names(maxima), *priors, *filter(None, [person])]
    spare = [
        name for name in telling_who(column_names(table)) if name_key(name) not in map(name_key, columns)
    ]
    rows = read_table(table, columns + spare)
    freeze(
        rows,
        folder,
        _names(public),
        sums=_names(sums),
        maxima=_names(maxima),
        bounded=priors,
        person=person,
        unbounded=unbounded,
        source=table,
    )
    click.echo(f"Froze {rows.height:,} people in {folder}. It holds their secrets and the history: keep it.")
