"""The options that the commands share."""

import csv
import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from waymask.commands import progress_line
from waymask.errors import InputError

FILE = click.Path(dir_okay=False, path_type=Path)


def names_option(flag: str, help: str, required: bool = False, name: str = "") -> Callable:
    """Column names, separated by commas; the option may be repeated."""

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
        rows = csv.reader(" ".join(text.splitlines()) for text in given)
        return [cell.strip() for row in rows for cell in row if cell.strip()]

    flags = [flag, name] if name else [flag]
    return click.option(*flags, multiple=True, required=required, callback=split, metavar="A,B", help=help)


def k_option(
    default: int | None = None, help: str = "The fewest people who may share their keys."
) -> Callable:
    given: dict[str, Any] = {"default": default} if default else {"required": True}
    return click.option("--k", type=click.IntRange(2), help=help, **given)


keys_option = names_option("--keys", "The columns that an intruder could know.", required=True)
amounts_option = names_option("--columns", "The columns to change.  [default: all numeric ones, but for ids]")
sensitive_option = click.option(
    "--sensitive", metavar="COLUMN", help="The column that an intruder wants to learn."
)
out_option = click.option("--out", type=FILE, required=True, help="The .csv or .parquet file to write.")
zeros_option = click.option(
    "--zeros", type=FILE, help="A table of impossible combinations of the keys; a blank is any value."
)


def infer_zeros_option(default: bool = True) -> Callable:
    help = "Take pairs of values that never occur together as impossible."
    return click.option("--infer-zeros/--no-infer-zeros", default=default, help=help)


PEOPLE = [
    click.option("--person", metavar="COLUMN", help="Whose row it is; k counts these.  [default: detected]"),
    click.option("--one-row-each", is_flag=True, help="Count every row as a person, whatever the ids say."),
    names_option("--categorical", "Columns whose numbers are only codes."),
]
RELEASE = [
    out_option,
    *PEOPLE,
    names_option("--drop", "Columns to leave out."),
    names_option("--keep", "Columns to release although they look like identifiers."),
    click.option("--shuffle", is_flag=True, help="Write the rows in random order."),
]
_ALWAYS = [
    click.option("--report", type=FILE, help="Also write an HTML report, for yourself."),
    click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON."),
]


def record_command(shared: list[Callable]) -> Callable[[Callable], click.Command]:
    """A command on TABLE. Its function gets a `Job` in place of the table and the shared options."""

    def decorate(function: Callable) -> click.Command:
        @functools.wraps(function)
        def run(table: Path, **options: Any) -> None:
            from waymask_sdc.cli._job import Job
            from waymask_sdc.microdata.records import DisclosureWarning

            with warnings.catch_warnings(), progress_line(table.name) as progress:
                warnings.simplefilter("ignore", DisclosureWarning)  # the job prints them
                job = Job(table, options, progress)
                try:
                    function(job, **job.own_options)
                except InputError as error:
                    raise error if error.file else InputError(error.cause, table) from None
            job.show()

        command = click.command()(click.argument("table", type=FILE)(run))
        for option in [*shared, *_ALWAYS]:
            option(command)
        return command

    return decorate
