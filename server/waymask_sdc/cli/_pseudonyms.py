"""What the commands on pseudonyms share."""

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from waymask.commands import Day
from waymask_sdc.cli._records import names_option

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job

person_option = click.option("--person", metavar="COLUMN", required=True, help="Whose row it is.")
time_option = click.option(
    "--time", metavar="COLUMN", required=True, help="The row's date, or date and time."
)
rotate_option = click.option(
    "--rotate",
    default="month",
    metavar="PERIOD",
    help="The life of a pseudonym: day, week, month, quarter, year, 14d, 2m or never.",
)
start_option = click.option(
    "--start",
    type=Day(),
    help="A day on which a period starts.  [default: by the calendar]",
)
known_option = names_option(
    "--columns", "What an attacker knows of a row; item:2 is two characters of item.  [default: all]"
)
item_option = click.option(
    "--item", metavar="COLUMN", help="What was bought or visited; its utility is measured."
)
amounts_option = names_option("--amounts", "Numeric columns to move by up to --noise of each value.")
noise_option = click.option("--noise", default=0.2, help="The most that an amount moves, as a share.")


def finish(
    job: "Job", result: object, lines: list[str], data: Mapping[str, Any], warnings: Sequence[str]
) -> None:
    if job.options["report"]:
        importlib.import_module("waymask_sdc.pseudonyms.pages")  # only now: it loads matplotlib
    job.finish(result, lines, data, warnings)
