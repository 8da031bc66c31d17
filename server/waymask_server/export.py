"""Tables of trips and of persons. They are exact and uncapped, so they are for the operator alone."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import polars as pl

from waymask import Study
from waymask.progress import Progress, silent
from waymask.wire import SUPPRESSED
from waymask_files import write_table
from waymask_server.epochs import blocks_with_progress, check_epoch
from waymask_server.feed import NOTICE, person_name
from waymask_server.folder import StudyFolder
from waymask_server.ledger import note_exact
from waymask_server.recovery import open_reconciled
from waymask_server.trips import EventBlock, Trips, starts_of, trips_of

NIGHT_HOURS, DAY_HOURS = (22, 6), (9, 17)
NOTICE_FILE = "NOT-FOR-PUBLICATION.txt"
_ADVICE = "Erasure and retention do not reach these files: delete them when the work is done."
_UNIX_DAY = date(1970, 1, 1).toordinal()


def export_tables(
    folder: StudyFolder, epochs: Sequence[int] | None = None, progress: Progress = silent
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row a trip, and one row a key with a released slot; of every epoch unless some are named.

    Trips come in random order. Anonymising keeps the rows' order, and one trip's origin would give away the
    destination of the row above.
    """
    study = folder.study
    bridge_slots = folder.settings.publication.bridge_slots(study.calendar)
    zone_ids = pl.Series([zone.id for zone in study.zones])
    trip_parts, person_parts = [], []
    for epoch, block in _blocks(folder, epochs, progress):
        first = starts_of(block.person)
        names = pl.Series([person_name(person) for person in block.person[first].tolist()], dtype=pl.String)
        numbers = np.repeat(np.arange(len(first)), np.diff(first, append=len(block.person)))
        block = EventBlock(numbers, block.day, block.zones)
        trips = trips_of(block, bridge_slots)
        trip_parts.append(_trip_rows(study, epoch, trips, names, zone_ids))
        person_parts.append(_person_rows(study, epoch, block, trips, names, zone_ids))
    return pl.concat(trip_parts).sample(fraction=1, shuffle=True), pl.concat(person_parts)


def write_export(trips: pl.DataFrame, persons: pl.DataFrame, out: Path, suffix: str) -> list[Path]:
    out.mkdir(0o700, parents=True, exist_ok=True)
    (out / NOTICE_FILE).write_text(f"{NOTICE}\n{_ADVICE}\n")
    paths = [out / f"trips.{suffix}", out / f"persons.{suffix}"]
    for frame, path in zip((trips, persons), paths, strict=True):
        write_table(frame, path, private=True)
    return paths


def _blocks(
    folder: StudyFolder, epochs: Sequence[int] | None, progress: Progress
) -> Iterator[tuple[int, EventBlock]]:
    """Starts with an empty block, so that a study with no events has its columns too."""
    nobody = np.zeros(0, np.int64)
    yield 0, EventBlock(nobody, nobody, np.zeros((0, folder.study.calendar.slots), np.uint32))
    with open_reconciled(folder) as (store, _):
        epochs, now = sorted(set(epochs or store.tallies())), datetime.now(UTC)
        for epoch in epochs:
            check_epoch(folder, epoch)
        if epochs:
            which = (
                f"epoch {epochs[0]}"
                if len(epochs) == 1
                else f"{len(epochs)} epochs, {epochs[0]} to {epochs[-1]}"
            )
            note_exact(store, f"export at {now:%Y-%m-%d %H:%M:%S} UTC of {which}", now.timestamp())
        for epoch in epochs:
            for block in blocks_with_progress(store, epoch, progress):
                yield epoch, block


def _trip_rows(study: Study, epoch: int, trips: Trips, names: pl.Series, zone_ids: pl.Series) -> pl.DataFrame:
    clocks = pl.Series([study.calendar.clock_of(slot) for slot in range(study.calendar.slots)])
    return pl.DataFrame(
        {
            "person": names.gather(trips.person),
            "epoch": np.full(len(trips), epoch),
            "day": pl.Series(trips.day - _UNIX_DAY).cast(pl.Date),
            "slot": trips.slot,
            "arrival": clocks.gather(trips.slot),
            "origin": zone_ids.gather(trips.origin),
            "destination": zone_ids.gather(trips.destination),
        }
    )


def _person_rows(
    study: Study, epoch: int, block: EventBlock, trips: Trips, names: pl.Series, zone_ids: pl.Series
) -> pl.DataFrame:
    """People are numbered from 0, in the order of `names`."""
    people = len(names)
    observed = block.person[(block.zones != SUPPRESSED).any(1)]
    frame = pl.DataFrame(
        {
            "person": names,
            "epoch": np.full(people, epoch),
            "night_zone": zone_ids.gather(_usual_zone(study, block, people, NIGHT_HOURS)),
            "day_zone": zone_ids.gather(_usual_zone(study, block, people, DAY_HOURS)),
            "days": np.bincount(observed, minlength=people),
            "trips": np.bincount(trips.person, minlength=people),
        }
    )
    return frame.filter(pl.col("days") > 0)


def _usual_zone(study: Study, block: EventBlock, people: int, hours: tuple[int, int]) -> pl.Series:
    """Each person's commonest zone in slots whose middle is within `hours`; null if none was released."""
    calendar, n_zones, (start, end) = study.calendar, len(study.zones), hours
    middles = (
        np.array([calendar.minute_of(slot) for slot in range(calendar.slots)]) + calendar.slot_minutes / 2
    )
    zones = block.zones[:, (middles / 60 - start) % 24 < (end - start) % 24]  # (rows, slots within hours)
    pairs, counts = np.unique(
        (block.person[:, None] * n_zones + zones)[zones != SUPPRESSED], return_counts=True
    )
    person, zone = np.divmod(pairs, n_zones)
    order = np.lexsort((-counts, person))
    best = order[starts_of(person[order])]
    usual = np.full(people, -1)
    usual[person[best]] = zone[best]
    return pl.Series(usual).replace(-1, None)
