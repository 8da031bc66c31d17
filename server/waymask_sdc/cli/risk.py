from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from waymask_sdc.cli._records import PEOPLE, keys_option, record_command, sensitive_option

if TYPE_CHECKING:
    from waymask_sdc.cli._job import Job


@record_command(PEOPLE)
@keys_option
@sensitive_option
@click.option("--l", "recursive_l", type=click.IntRange(2), default=2, help="The l of recursive diversity.")
@click.option("--population", type=click.IntRange(1), help="The number of people that TABLE was drawn from.")
@click.option(
    "--model",
    type=click.Choice(["pitman", "ewens", "multinomial-dirichlet", "log-series", "poisson-gamma"]),
    help="Use this model.  [default: the one of least AIC]",
)
@click.option(
    "--cells", type=click.IntRange(1), help="Possible combinations.  [default: all those of the values]"
)
def command(job: "Job", **options: Any) -> None:
    """Measure how easily the people in TABLE could be re-identified.

    With --population, TABLE is taken as a simple random sample, and the population's uniques are estimated.
    """
    from waymask_sdc.cli._job import aligned
    from waymask_sdc.reports import figures
    from waymask_sdc.risk.summary import measure_risk

    risk = measure_risk(job.read([options["sensitive"]]), **options, **job.roles)
    lines, data = (
        aligned(figures.class_figures(risk.sample).items()),
        {"keys": risk.keys, "person": risk.person, **asdict(risk.sample)},
    )
    if risk.population:
        lines += aligned(figures.population_figures(risk.population).items())
        data |= asdict(risk.population)
    job.finish(risk, [*lines, "", figures.counting(risk.person)], data, risk.warnings)
