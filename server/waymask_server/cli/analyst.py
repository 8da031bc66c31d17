from pathlib import Path

import click

from waymask import InputError
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.argument("name", required=False)
@click.option("--revoke", is_flag=True, help="Take the analyst's token away.")
def command(directory: Path, name: str | None, revoke: bool) -> None:
    """Print a new token for the analyst NAME of a frozen table, or list the analysts.

    The token is shown once, and replaces any earlier one.
    """
    from waymask_sdc.queries import FrozenTable
    from waymask_server.analysts.tokens import analysts_of, issue_token, revoke_token

    with FrozenTable(directory):
        if revoke:
            if not name or not revoke_token(directory, name):
                raise InputError(f"name one of the analysts: {', '.join(analysts_of(directory)) or 'none'}")
            click.echo(f"Revoked the token of {name}.")
        elif name:
            click.echo(issue_token(directory, name))
        else:
            click.echo("\n".join(analysts_of(directory)) or "There are no analysts yet.")
