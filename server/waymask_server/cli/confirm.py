import time
from pathlib import Path

import click

from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.option("--unpublished", type=int, multiple=True, metavar="EPOCH", help="It was never published.")
@click.option("--published", type=int, multiple=True, metavar="EPOCH", help="It was: never draw it again.")
@click.option("--queries", type=float, metavar="EPSILON", help="What queries spent that the ledger lacks.")
def command(
    directory: Path, unpublished: tuple[int, ...], published: tuple[int, ...], queries: float | None
) -> None:
    """After a restore, say what happened since the backup, so that publishing can go on.

    An epoch that is drawn twice costs its participants twice. If in doubt, say --published.
    """
    from waymask_server.folder import StudyFolder
    from waymask_server.ledger import open_ledger

    if not (unpublished or published or queries is not None) or set(unpublished) & set(published):
        raise click.UsageError("give --unpublished or --published for an epoch, or --queries")
    with open_ledger(StudyFolder.open(directory)) as ledger:
        for epoch in sorted({*published, *unpublished}):
            ledger.confirm_epoch(epoch, epoch in published, time.time())
            click.echo(
                f"Epoch {epoch} {'is charged, for good' if epoch in published else 'may be published'}."
            )
        if queries is not None:
            ledger.confirm_queries(queries, time.time())
            click.echo("Queries may go on.")
