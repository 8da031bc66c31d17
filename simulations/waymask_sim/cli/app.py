import tempfile
from pathlib import Path

import click


@click.command()
@click.option(
    "--hour", "hour_s", type=click.FloatRange(0.1, 3600), default=2.0, help="Seconds that an hour takes."
)
@click.option(
    "--picture",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the main screens to this PNG file, and end.",
)
def command(hour_s: float, picture: Path | None) -> None:
    """Open the app, and play a generated person against a local collector. Nothing is kept."""
    from waymask_app.launch import create_app
    from waymask_sim.phone.picture import write_picture
    from waymask_sim.phone.played import HISTORY_FILE, played_phone

    with (
        tempfile.TemporaryDirectory() as folder,
        played_phone(Path(folder), 0 if picture else hour_s) as phone,
    ):
        if picture:
            write_picture(phone, picture)
            click.echo(f"Wrote {picture}")
            return
        app, clinic = create_app(phone), phone.person.sensitive
        click.echo(f"Import “{HISTORY_FILE}”. The join link is filled in. Time starts after the first run.")
        click.echo(f"This person visits a clinic at {clinic.lat:.5f}, {clinic.lon:.5f}. Try hiding it.")
        app.run()
