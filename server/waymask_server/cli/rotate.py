import time
from pathlib import Path

import click

from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.argument("which", type=click.Choice(["join", "operator"]))
@click.option(
    "--grace-days", type=click.IntRange(0, 3660), default=0, help="Old join links upload this long."
)
def command(directory: Path, which: str, grace_days: int) -> None:
    """Replace a token. A running collector follows within a second."""
    from waymask_server import tokens
    from waymask_server.folder import StudyFolder

    StudyFolder.open(directory)
    if which == "operator":
        if grace_days:
            raise click.UsageError("--grace-days is for the join token")
        tokens.new_token(directory / tokens.OPERATOR_FILE)
        click.echo(f"The new token is in {directory / tokens.OPERATOR_FILE}.")
        return
    tokens.rotate_join_token(directory, time.time() + grace_days * 86400)
    uploads = f"upload for {grace_days} more days at most" if grace_days else "no longer upload"
    click.echo(f"Old links {uploads}; they can always erase. `waymask-server link` prints the new one.")
