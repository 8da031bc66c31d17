import json
import time
from pathlib import Path
from typing import Any

import click

from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.option("--json", "as_json", is_flag=True, help="Print every figure, as JSON.")
def command(directory: Path, as_json: bool) -> None:
    """Show what is stored, published and spent. The counts are exact: do not publish them."""
    from waymask_server.folder import StudyFolder
    from waymask_server.status import study_status

    status = study_status(StudyFolder.open(directory), time.time())
    if as_json:
        click.echo(json.dumps(status, indent=2))
        return
    spent, limit = status["spent"], status["limit"]
    click.echo(f"{status['name']}: {status['zones']:,} zones, in {status['store']}")
    click.echo(
        f"Spent on a device that stayed throughout: ε = {spent['epsilon']:g} of {limit['epsilon']:g}"
        + (f", δ = {spent['delta']:g} of {limit['delta']:g}" if limit["delta"] else "")
    )
    if limit["query_epsilon"]:
        held = "; they wait for `waymask-server confirm`" if status["queries_held"] else ""
        click.echo(f"Of that, on queries: ε = {spent['query_epsilon']:g} of {limit['query_epsilon']:g}{held}")
    click.echo(f"\nEpoch  {'Days':<24} {'Keys':>10} {'Events':>13} {'Dropped':>9}  State")
    entries = {entry["epoch"]: entry for entry in status["ledger"]}
    for row in status["epochs"]:
        click.echo(
            f"{row['epoch']:>5}  {row['first_day']} to {row['last_day']} {row['keys']:>10,} "
            f"{row['events']:>13,} {row['dropped']:>9,}  {_state(row, entries.get(row['epoch']))}"
        )
    if handed_out := status["outside_guarantee"]:
        click.echo(f"\nExact data handed out, outside the guarantee ({len(handed_out):,} in all):")
        for entry in handed_out[-5:]:
            click.echo(f"  {entry['key']}")
    click.echo("\nThese counts are exact, and outside the privacy guarantee: do not publish them.")


def _state(row: dict[str, Any], entry: dict[str, Any] | None) -> str:
    if entry:
        deleted = "; events deleted" if row["events_deleted"] else ""
        return "published {time:.10}: ε = {epsilon:g}, {model}, cap {cap}".format_map(entry) + deleted
    return {
        "future": "not begun",
        "open": f"open until {row['closes']}",
        "closed": f"closed; `serve` publishes it from {row['due']}",
        "held": "waits for `waymask-server confirm`",
        "full": "reached max_keys; waits for `waymask-server publish`",
    }[row["state"]]
