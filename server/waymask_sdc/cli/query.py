from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("queries", nargs=-1)
@click.option("--history", is_flag=True, help="Print what has been answered, as CSV.")
def command(folder: Path, queries: tuple[str, ...], history: bool) -> None:
    """Answer QUERIES on a frozen table exactly, or refuse.

    A query reads like "mean(salary) where age >= 50 and sex = F". The exit status is 3 if one is refused.
    """
    from waymask_files import table_bytes
    from waymask_sdc.queries import FrozenTable

    if not queries and not history:
        raise click.UsageError('give a query, such as "count where age >= 50", or --history')
    refused = False
    with FrozenTable(folder) as table:
        for reply in map(table.ask, queries):
            click.echo(f"refused: {reply.refusal}" if reply.refusal else f"{reply.answer:f}")
            refused |= bool(reply.refusal)
        if history:
            click.echo(table_bytes(table.history()), nl=False)
    if refused:
        raise SystemExit(3)
