"""What the commands on a study's folder share."""

from pathlib import Path

import click

folder_argument = click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
