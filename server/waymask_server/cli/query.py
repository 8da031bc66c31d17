import json
import time
from pathlib import Path
from typing import Any

import click

from waymask.commands import progress_line
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.argument("query")
@click.option("--epsilon", type=float, required=True, help="What to spend, out of the study's query_epsilon.")
@click.option("--epoch", type=int, help="Counted from 0; needed if the study has several.")
@click.option("--clamp-km", type=float, nargs=2, metavar="LOW HIGH", help="Public bounds on a trip's length.")
@click.option("--cap", type=int, help="The most trips of one key to count.  [default: the study's]")
@click.option("--json", "as_json", is_flag=True, help="Print the reply as JSON.")
def command(directory: Path, query: str, epsilon: float, as_json: bool, **options: Any) -> None:
    """Answer a QUERY on a closed epoch with noise, and charge it to the ledger.

    A query is count(trips), count(people), mean(trips), sum(km) or mean(km), perhaps with a condition, as in
    "count(trips) where origin = Z1 and hour between 7 and 9". Asking again is free, and gives the same reply.
    """
    from waymask_server.folder import StudyFolder
    from waymask_server.noisy.answers import ask

    with progress_line("Reading events") as progress:
        reply = ask(StudyFolder.open(directory), query, epsilon, time.time(), progress=progress, **options)
    if as_json:
        click.echo(json.dumps(reply))
        return
    click.echo(f"{reply['answer']}  (95% interval for the noise: {reply['low']} to {reply['high']})")
    click.echo(f"At epsilon {epsilon:g}, counting at most {reply['cap']} of each key's trips.")
