"""From a table of trips to tables of private flows."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_server.models.release import Recipe, Release, grain_of, release
from waymask_server.publication.settings import MAX_BANDS, PublicationSettings, check_budget
from waymask_server.synthesis.frames import flow_frame, stacked
from waymask_server.synthesis.private import read_trips
from waymask_server.synthesis.public import read_public, read_zone_table


@dataclass(frozen=True)
class Synthesis:
    """All of it is private."""

    flows: pl.DataFrame  # origin, destination, count; low and high from gravity; expanded if asked for
    bands: pl.DataFrame | None
    draws: pl.DataFrame | None
    release: Release
    cap: int
    has_people: bool


def synthesize(
    flows: str | PathLike[str],
    zones: str | PathLike[str],
    epsilon: float,
    *,
    delta: float = 0.0,
    model: str = "gravity",
    cap: int | None = None,
    person: str | None = None,
    bands: Sequence[str] = (),
    draws: int = 0,
    prior: Path | None = None,
    expand_to: Path | None = None,
    progress: Progress = silent,
) -> Synthesis:
    """Spend `epsilon` on the people in `flows`. Every other argument must be public.

    If the table names people, each keeps at most `cap` trips, 8 by default. If it holds only
    counts, the caller vouches that nobody made more than `cap` of them, 1 by default.
    """
    check_budget(epsilon, delta)
    usual = PublicationSettings.cap
    settings = PublicationSettings(
        model, usual if cap is None else cap, draws=draws, prior=prior, expand_to=expand_to
    )
    if bands and not 2 <= len(set(bands) - {""}) == len(bands) <= MAX_BANDS:
        raise InputError(f"bands must be 2 to {MAX_BANDS} different names")
    if prior and Path(prior).exists() and Path(flows).exists() and Path(prior).samefile(flows):
        raise InputError(
            "the prior is used without noise, so it must be public, not the table to protect", prior
        )
    ids, geography = read_zone_table(Path(zones))
    public, population = read_public(settings, ids)
    table = read_trips(Path(flows), ids, bands, person)
    has_people = table.person is not None
    cap = cap or (usual if has_people else 1)

    recipe = Recipe(model, epsilon, delta, max(len(bands), 1), draws, public, population)
    people = None if population is None else table.people(cap)
    made = release(table.tally(cap, grain_of(model)), people, geography, recipe, progress)

    names, synthetic = pl.Series(ids), made.synthetic
    frame = flow_frame(synthetic.flows, names)
    if made.expanded is not None:
        frame = frame.with_columns(expanded=pl.Series(made.expanded).round(2))
    by_band = stacked(synthetic.periods, [{"band": band} for band in bands], names) if bands else None
    drawn = stacked(synthetic.draws, [{"draw": n + 1} for n in range(draws)], names) if draws else None
    return Synthesis(frame, by_band, drawn, made, cap, has_people)
