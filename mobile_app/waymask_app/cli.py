"""The `waymask-app` command: the app on a computer, where it imports histories but records nothing."""

from pathlib import Path

import click

from waymask.commands import readable_errors


@click.command(context_settings={"show_default": True})
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: click.get_app_dir("waymask-app"),
    show_default="your settings folder",
    help="Where your history, places and settings are kept.",
)
@click.option(
    "--tz", show_default="this computer's", help="Your time zone, such as Europe/Berlin. First run only."
)
@click.option("--link", default="", help="A study's join link, to have it filled in.")
@click.version_option(package_name="waymask")
def main(folder: Path, tz: str | None, link: str) -> None:
    """Open the participant's app."""
    with readable_errors("app"):
        from waymask import Guard
        from waymask_app.devices import Device, local_time_zone
        from waymask_app.launch import create_app

        device = Device(folder, tz or ("UTC" if Guard.exists(folder) else local_time_zone()), link=link)
        create_app(device).run()
