import importlib
import pkgutil
import tempfile
from pathlib import Path

import click

from waymask_sim import benchmarks

AREAS = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name[0] != "_"]


@click.command()
@click.argument("areas", nargs=-1, type=click.Choice(AREAS))
@click.option(
    "--scale", "scales", type=click.IntRange(1), multiple=True, default=(1, 10), help="Times usual size."
)
def command(areas: tuple[str, ...], scales: tuple[int, ...]) -> None:
    """Time each feature on generated data, as Markdown tables."""
    for area in areas or AREAS:
        measure = importlib.import_module(f"{benchmarks.__name__}.{area}").measure
        click.echo(f"\n### {area}\n\n| Work | Through | Size | Time | Peak memory | Note |\n{'|---' * 6}|")
        for scale in scales:
            with tempfile.TemporaryDirectory() as folder:
                for row in measure(scale, Path(folder)):
                    time = f"{row.seconds:.2f} s" if row.seconds >= 1 else f"{row.seconds * 1000:.3g} ms"
                    memory = f"{row.peak_mb:.0f} MB" if row.peak_mb else ""
                    click.echo(
                        f"| {row.work} | {row.interface} | {row.size} | {time} | {memory} | {row.note} |"
                    )
