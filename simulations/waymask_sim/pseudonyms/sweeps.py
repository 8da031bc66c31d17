"""The same rows under each period of rotation: attacked, and measured for what they are still good for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask import InputError, Study
from waymask.progress import Progress, silent
from waymask_files import find_column
from waymask_sdc.microdata.columns import class_ids, renumber
from waymask_sdc.microdata.records import resolve
from waymask_sdc.pseudonyms import Blur, Linkage, Rotation, wording
from waymask_sdc.pseudonyms.blurring import blurred
from waymask_sdc.pseudonyms.evidence import Evidence
from waymask_sdc.pseudonyms.histories import MOST_ROWS, Histories
from waymask_sdc.pseudonyms.linkage import attack
from waymask_sdc.pseudonyms.periods import UNIX_ORDINAL, FilePath, as_dates
from waymask_sdc.pseudonyms.utility import measure_utility
from waymask_server.publication import PublicationSettings
from waymask_server.trips import GAP, EventBlock, trips_of
from waymask_sim.flows import total_variation
from waymask_sim.reports.words import people

ROTATIONS = ("never", "quarter", "month", "week", "day")
EPOCH_DAYS = (28, 14, 7, 3, 1)


@dataclass(frozen=True)
class Trial:
    linkage: Linkage
    kept: dict[str, float]  # shares of utility, for the plot
    costs: dict[str, str]  # every measure of utility, worded


@dataclass(frozen=True)
class Sweep:
    subject: str  # a paragraph on what is released, and what the attacker holds
    trials: list[Trial]  # from the longest period to the shortest
    blur: str = ""
    blurred_trials: Sequence[Trial] = ()


def sweep_table(
    table: pl.DataFrame,
    person: str,
    time: str,
    rotations: Sequence[str] = ROTATIONS,
    *,
    columns: Sequence[str] = (),
    item: str | None = None,
    blur: Blur | None = None,
    seed: int = 0,
    progress: Progress = silent,
    path: FilePath | None = None,
) -> Sweep:
    """Each rotation alone, and again with `blur`."""
    original = Histories.of(table, person, time, path)
    item = item and find_column(original.others, item, path)
    blurs = [Blur(), blur] if blur else [Blur()]
    used = [*blurs[-1].amounts, *([item] if item else [])]
    withheld = [] if columns else list(original.identifying(resolve(table, used)))
    periods = sorted(set(map(Rotation.parse, rotations)), key=lambda rotation: -rotation.rough_days)
    trials: list[Trial] = []
    for change, rotation in ((change, rotation) for change in blurs for rotation in periods):
        progress(len(trials), len(blurs) * len(periods))
        changed, rows = blurred(original, rotation, change, item, np.random.default_rng(seed), path)
        linkage = attack(Evidence.of(original, changed.without(withheld), columns), rotation, seed)
        utility = measure_utility(original, changed, rows, rotation, item, change.amounts, path)
        trials.append(Trial(linkage, wording.items_kept(utility), wording.utility_figures(utility)))
    left_out = f", without {', '.join(withheld)}" if withheld else ""
    subject = (
        f"{table.height:,} rows of {people(trials[0].linkage.crowd)} are released under "
        f"pseudonyms{left_out}. The attacker holds some of the original rows, with the person "
        f"and {', '.join(trials[0].linkage.columns)}."
    )
    return Sweep(subject, trials[: len(periods)], str(blurs[-1]), trials[len(periods) :])


def sweep_streams(
    study: Study,
    true: EventBlock,
    sent: EventBlock,
    seed: int = 0,
    progress: Progress = silent,
    most_slots: int = MOST_ROWS,
) -> Sweep:
    """A phone masks alike whatever the length of an epoch, so one replay serves for every length."""
    everyone = np.unique(true.person)
    chosen = np.random.default_rng(seed).permutation(everyone)[
        : max(len(everyone) * most_slots // max(true.zones.size, 1), 2)
    ]
    true, sent = (_of_people(block, chosen) for block in (true, sent))
    if len(np.unique(sent.person[(sent.zones != GAP).any(axis=1)])) < 2:
        raise InputError("linking pseudonyms to people needs at least two people who release something")
    evidence = Evidence.of(_histories(true), _histories(sent))
    rotations = [
        Rotation(),
        *(Rotation(days, "day", study.start) for days in EPOCH_DAYS if days < study.days),
    ]
    trials: list[Trial] = []
    for rotation in rotations:
        progress(len(trials), len(rotations))
        trials.append(_stream_trial(study, sent, attack(evidence, rotation, seed)))
    sampled = f" They are a sample of the {len(everyone):,}, and a smaller crowd is easier to link."
    subject = (
        f"The collector holds the masked streams of {people(trials[0].linkage.crowd)}, "
        f"under a pseudonym for each epoch.{sampled * (len(chosen) < len(everyone))} A row is a date, a slot "
        "and a zone. The attacker has those streams, and some of each person's true rows. This is about the "
        "collector and whoever it leaks to: publications hold no pseudonym."
    )
    return Sweep(subject, trials)


def _of_people(block: EventBlock, chosen: np.ndarray) -> EventBlock:
    rows = np.isin(block.person, chosen)
    return EventBlock(block.person[rows], block.day[rows], block.zones[rows])


def _histories(block: EventBlock) -> Histories:
    row, slot = np.nonzero(block.zones != GAP)
    dates = as_dates(block.day[row].astype(np.int64) - UNIX_ORDINAL)
    table = pl.DataFrame(
        {"person": block.person[row], "date": dates, "slot": slot, "zone": block.zones[row, slot]}
    )
    return Histories.of(table, "person", "date")


def _stream_trial(study: Study, sent: EventBlock, linkage: Linkage) -> Trial:
    """A trip is lost where the pseudonym changes on the way, and each epoch gets its share of ε."""
    epoch_days, bridge_slots = (
        linkage.rotation.count or study.days,
        PublicationSettings().bridge_slots(study.calendar),
    )
    epochs = (sent.day.astype(np.int64) - study.start.toordinal()) // epoch_days
    rotated = EventBlock(class_ids([sent.person.astype(np.int64), epochs], len(epochs)), sent.day, sent.zones)
    whole, cut = (trips_of(block, bridge_slots) for block in (sent, rotated))
    zones = int(sent.zones[sent.zones != GAP].max()) + 1
    flows = renumber(np.concatenate([trips.origin * zones + trips.destination for trips in (whole, cut)]))
    before, after = (np.bincount(part, minlength=len(flows)) for part in np.split(flows, [len(whole)]))
    trips_kept, share = len(cut) / len(whole) if len(whole) else 1.0, 1 / -(-study.days // epoch_days)
    costs = {
        "Trips kept": wording.rate(trips_kept),
        "Flows moved": wording.rate(total_variation(before, after) if len(whole) else 0),
        "ε for each publication": f"{study.epsilon * share:.3g}",
    }
    return Trial(linkage, {"Trips kept": trips_kept, "ε for each publication": share}, costs)
