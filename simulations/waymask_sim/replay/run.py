"""Everyone's lives, the collector that hears them, and what it publishes."""

import http.client
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from waymask import Calendar, Offer, Study, WaymaskError, fetch_offer, wire
from waymask.progress import Progress, silent
from waymask_server.publication import read_flows, read_summary
from waymask_server.trips import GAP, EventBlock
from waymask_sim.cohort import read_cohort
from waymask_sim.flows import Stages, block_of, total_variation
from waymask_sim.people import Generated, Person, Wishes
from waymask_sim.replay.life import Life, live
from waymask_sim.town import Town
from waymask_sim.workers import environment, is_local, run_each

TOWN_START = date(2026, 5, 18)
TOWN_HISTORY_DAYS = 21
_LEAST_SIGNAL = 100  # travellers times ε
_MOST_NOISE = 0.35


@dataclass(frozen=True)
class Outcome:
    """`files` is the publication. `sent` is what the collector holds, by person in place of pseudonym."""

    study: Study
    lives: tuple[Life, ...]
    files: dict[str, bytes]

    @cached_property
    def true(self) -> EventBlock:
        return block_of([life.first_day for life in self.lives], [life.true for life in self.lives])

    @cached_property
    def sent(self) -> EventBlock:
        return block_of([life.first_day for life in self.lives], [life.sent for life in self.lives])

    @cached_property
    def stages(self) -> Stages:
        return Stages.of(self.study, self.true, self.sent, self.summary["trip_weight"])

    @cached_property
    def published(self) -> np.ndarray:
        return read_flows(self.files, self.study).matrix(len(self.study.zones))

    @cached_property
    def summary(self) -> dict[str, Any]:
        return read_summary(self.files)

    @property
    def error(self) -> float:
        """The total variation between the true and the published flows."""
        return total_variation(self.stages.true, self.published)

    @property
    def noise_error(self) -> float:
        return total_variation(self.stages.capped, self.published)

    @property
    def too_few(self) -> bool:
        """Whether the publication is mostly noise, by its own account or as the truth shows."""
        faint = self.stages.travellers * self.study.epsilon < _LEAST_SIGNAL
        return faint or self.summary["mostly_noise"] or self.noise_error > _MOST_NOISE


def replay_town(
    folder: Path,
    people: int = 1000,
    days: int = 7,
    epsilon: float = 1.0,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Outcome:
    town, last_day = Town(seed), TOWN_START + timedelta(days - 1)
    history_start = TOWN_START - timedelta(TOWN_HISTORY_DAYS)
    residents = [Generated(town, number, history_start, TOWN_START, last_day) for number in range(people)]
    study = town.study(TOWN_START, days, epsilon)
    return run_study(residents, study, folder, seed, executor, progress, step_days=days + 1)


def replay_traces(
    traces: Path,
    calendar: Calendar,
    folder: Path,
    hide: str = "random:1",
    epsilon: float = 1.0,
    seed: int = 0,
    executor: Executor | None = None,
) -> Outcome:
    cohort = read_cohort(Path(traces), calendar, Wishes.parse(hide), executor=executor)
    return run_study(cohort.people, cohort.study(epsilon), folder, seed, executor)


def run_study(
    people: Sequence[Person],
    study: Study,
    folder: Path,
    seed: int = 0,
    executor: Executor | None = None,
    progress: Progress = silent,
    step_days: int = 1,
) -> Outcome:
    """Make the study in the new `folder`, run it and publish it. `seed` fixes the masking, never the noise.

    Phones upload every `step_days`. Longer steps are quicker, and suit a study too short for relearning.
    """
    from waymask_server.collector import running_collector
    from waymask_server.epochs import publish_epoch
    from waymask_server.folder import DATABASE_VARIABLE, create_study

    with environment(**{DATABASE_VARIABLE: None}):  # an operator's real database must not be touched
        made = create_study(folder, study)
        closed = made.closes_at(0)
        with running_collector(made, clock=lambda: closed - 1) as collector:
            offer, direct = fetch_offer(collector.link), is_local(executor)
            work = partial(live, study=study, offer=offer if direct else None, seed=seed, step_days=step_days)
            lives = run_each(work, people, executor, progress)
            if not direct:
                _relay(lives, offer)
        with made.open_store() as store:
            stored = sum(tally.events for tally in store.tallies().values())
        if stored != (released := sum(int((life.sent != GAP).sum()) for life in lives)):
            raise WaymaskError(f"the phones released {released:,} slots but the collector holds {stored:,}")
        return Outcome(study, tuple(lives), publish_epoch(made, 0, closed).files)


def _relay(lives: Sequence[Life], offer: Offer) -> None:
    """Upload for workers on other machines, which cannot reach this one's loopback."""
    headers = {"Authorization": f"Bearer {offer.token}", "Content-Type": wire.CONTENT_TYPE}
    with closing(http.client.HTTPConnection(urlsplit(offer.url).netloc, timeout=60)) as connection:
        for life in lives:
            key = os.urandom(wire.KEY_BYTES)
            for offset, zones in enumerate(life.sent.astype("<u4")):
                batch = wire.Batch(
                    offer.study.id, key, life.first_day + timedelta(offset), 0, zones.tobytes()
                )
                connection.request("POST", "/v1/events", wire.encode_batch(batch), headers)
                connection.getresponse().read()
