"""`waymask export`"""

from pathlib import Path

import click

from waymask import InputError
from waymask.cli._device import folder_option, opened
from waymask.output import replacing


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--model", is_flag=True, help="Write a model file for a phone, instead of a zip.")
@folder_option
def command(out: Path, model: bool, folder: Path) -> None:
    """Write all your data to the new file OUT, as a zip of CSV and JSON."""
    if out.exists():
        raise InputError("it exists already; name a new file", out)
    with opened(folder) as guard:
        if model:
            data = guard.save_model()
            with replacing(out, private=True) as file:
                file.write(data)
        else:
            guard.export(out)
    click.echo(
        f"Wrote {out}. It holds your whole history, hidden places included: keep it private.", err=True
    )
