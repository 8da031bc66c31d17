"""Drawing an epoch's publication. Every call spends the budget again: the ledger makes it happen once."""

from collections.abc import Iterable
from dataclasses import dataclass

from waymask.progress import Progress, silent
from waymask.study import Study
from waymask_server.publication.settings import PublicationSettings, check_budget
from waymask_server.trips import EventBlock

UNIT = "one key in one epoch"


@dataclass(frozen=True)
class Cost:
    epsilon: float
    delta: float
    unit: str
    cap: int
    model: str


@dataclass(frozen=True)
class Publication:
    cost: Cost
    files: dict[str, bytes]


def draw_publication(
    blocks: Iterable[EventBlock],
    study: Study,
    epoch: int,
    epsilon: float,
    delta: float,
    settings: PublicationSettings,
    progress: Progress = silent,
) -> Publication:
    """`epsilon` and `delta` are this epoch's. Days outside the epoch are ignored."""
    # These load OpenDP, scipy and polars, which a collector needs only now.
    from waymask_server.models.geography import Geography
    from waymask_server.models.release import Recipe, release
    from waymask_server.publication.counting import count_epoch
    from waymask_server.publication.files import files_of
    from waymask_server.synthesis.public import read_public

    check_budget(epsilon, delta)
    prior, population = read_public(settings, [zone.id for zone in study.zones])
    recipe = Recipe(settings.model, epsilon, delta, len(settings.periods), settings.draws, prior, population)
    tally, people = count_epoch(blocks, study, epoch, settings)
    made = release(tally, people, Geography.of(study.zones, loops=False), recipe, progress)
    cost = Cost(epsilon, made.delta, UNIT, settings.cap, settings.model)
    return Publication(cost, files_of(made, cost, study, epoch, settings))
