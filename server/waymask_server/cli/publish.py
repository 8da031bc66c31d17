import time
from pathlib import Path

import click

from waymask.commands import progress_line
from waymask_server.cli._study import folder_argument


@click.command()
@folder_argument
@click.option(
    "--epoch", "epochs", type=int, multiple=True, help="Counted from 0.  [default: all that are closed]"
)
@click.option("--early", is_flag=True, help="Publish before the epoch closes. Its later uploads are dropped.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="[default: DIR/published]")
def command(directory: Path, epochs: tuple[int, ...], early: bool, out: Path | None) -> None:
    """Publish closed epochs, and write out their files. Asking again gives the same bytes."""
    from waymask_files import replacing
    from waymask_server.epochs import epochs_to_publish, publish_epoch
    from waymask_server.folder import StudyFolder
    from waymask_server.publication import read_summary
    from waymask_server.status import study_status

    folder, now_s = StudyFolder.open(directory), time.time()
    for epoch in epochs or epochs_to_publish(folder, now_s, early):
        with progress_line(f"Reading epoch {epoch}") as progress:
            receipt = publish_epoch(folder, epoch, now_s, early, progress)
        if not receipt.files:
            click.echo(f"Epoch {epoch} was published before a restore, and its files are not here.")
            continue
        target = (out or directory / "published") / f"epoch-{epoch}"
        target.mkdir(parents=True, exist_ok=True)
        for name, content in receipt.files.items():
            with replacing(target / name) as file:
                file.write(content)
        cost, verb = receipt.entry.cost, "is" if receipt.entry.time_s == now_s else "was already"
        click.echo(
            f"Epoch {epoch} {verb} published ({cost.model}, ε = {cost.epsilon:g}, cap {cost.cap}): {target}"
        )
        if read_summary(receipt.files)["mostly_noise"]:
            click.echo("  Too few people took part for this ε and these zones: the flows are mostly noise.")
    spent = study_status(folder, now_s)["spent"]["epsilon"]
    click.echo(f"Spent on a device that stayed throughout: ε = {spent:g} of {folder.study.epsilon:g}")
