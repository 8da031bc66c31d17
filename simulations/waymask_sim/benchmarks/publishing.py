"""Synthesizing, publishing and forecasting, with PipelineDP beside them if it is installed."""

import functools
import importlib.util
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from waymask.study import Calendar, Study, Zone
from waymask_server.forecast import Town
from waymask_server.models.flows import Flows
from waymask_server.publication import PublicationSettings, draw_publication
from waymask_server.trips import GAP, EventBlock
from waymask_sim.benchmarks import Figure, time_call, time_command

ZONES = 100

_PIPELINE_DP = """
import csv, sys
import pipeline_dp as dp
source, out, zones = sys.argv[1], sys.argv[2], [str(zone) for zone in range(int(sys.argv[3]))]
with open(source, newline="") as file:
    rows = list(csv.reader(file))[1:]
budget = dp.NaiveBudgetAccountant(total_epsilon=1, total_delta=0)
counts = dp.DPEngine(budget, dp.LocalBackend()).aggregate(
    rows,
    dp.AggregateParams(
        metrics=[dp.Metrics.COUNT], max_partitions_contributed=8, max_contributions_per_partition=1
    ),
    dp.DataExtractors(lambda row: row[0], lambda row: (row[1], row[2]), lambda row: 0),
    public_partitions=[(origin, destination) for origin in zones for destination in zones],
)
budget.compute_budgets()
with open(out, "w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["origin", "destination", "count"])
    table.writerows((*pair, max(round(figures.count), 0)) for pair, figures in counts)
"""


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    rng = np.random.default_rng(scale)
    town = Town.generated(ZONES, rng)
    yield from _people(town, 100_000 * scale, folder, rng)
    yield _many_zones(2500 * scale, 40_000 * scale, folder, rng)
    yield from _epoch(town, 10_000 * scale, rng)
    people = 2000 * scale
    yield time_command(
        "forecast", f"{people:,} people", "waymask-server", "forecast", "--participants", people
    )


def _people(town: Town, rows: int, folder: Path, rng: np.random.Generator) -> Iterator[Figure]:
    *columns, trips = town.trips(rows // 10, 7, rng)
    person, origin, destination = (column.repeat(trips) for column in columns)
    kept = rng.permutation(len(person))[:rows]
    table = pl.DataFrame({"person": person[kept], "origin": origin[kept], "destination": destination[kept]})
    table.write_csv(source := folder / "people.csv")
    truth = Flows(origin[kept], destination[kept], np.ones(len(kept))).matrix(ZONES)
    size, out = f"{len(kept):,} rows, {ZONES} zones", folder / "out.csv"
    synthesize = _synthesize(source, town.geography.centres, out)

    def with_error(figure: Figure) -> Figure:
        made = Flows(*pl.read_csv(out).to_numpy().T).matrix(ZONES)
        error = np.abs(made / made.sum() - truth / truth.sum()).sum() / 2
        return Figure(**{**vars(figure), "note": f"cell error {error:.3f}"})

    yield with_error(time_command("synthesize", size, *synthesize))
    yield with_error(time_command("synthesize, onthemap", size, *synthesize, "--model", "onthemap"))
    if importlib.util.find_spec("pipeline_dp"):
        peer = "python", "-c", _PIPELINE_DP, source, out, ZONES
        yield with_error(time_command("synthesize", size, *peer, interface="PipelineDP"))


def _many_zones(zones: int, trips: int, folder: Path, rng: np.random.Generator) -> Figure:
    centres = rng.uniform([41, -72], [42, -71], (zones, 2))
    pull = rng.lognormal(0, 1.5, zones)
    ends = {
        "origin": rng.integers(zones, size=trips),
        "destination": rng.choice(zones, trips, p=pull / pull.sum()),
    }
    pl.DataFrame(ends).with_columns(count=1).write_csv(source := folder / "counts.csv")
    command = _synthesize(source, centres, folder / "out.csv")
    return time_command("synthesize", f"{trips:,} trips, {zones:,} zones", *command)


def _synthesize(source: Path, centres: np.ndarray | None, out: Path) -> tuple[str, ...]:
    zones = source.with_name("zones.csv")
    pl.DataFrame(centres, schema=["lat", "lon"], orient="row").with_row_index("id").write_csv(zones)
    return (
        "waymask-server",
        "synthesize",
        str(source),
        "--zones",
        str(zones),
        "--epsilon",
        "1",
        "--out",
        str(out),
    )


def _epoch(town: Town, devices: int, rng: np.random.Generator) -> Iterator[Figure]:
    centres = np.asarray(town.geography.centres).tolist()
    zones = tuple(Zone(f"Z{number}", lat, lon) for number, (lat, lon) in enumerate(centres))
    study = Study("Benchmark", Calendar(), date(2027, 1, 4), 7, 7, 1.0, zones)
    blocks = []
    for people in np.array_split(np.arange(devices), devices // 5000):
        home, work = rng.integers(ZONES, size=(2, len(people), 1)).repeat(7, axis=1)
        slots = np.where(
            (np.arange(24) >= 4) & (np.arange(24) < 13), work.reshape(-1, 1), home.reshape(-1, 1)
        )
        slots[rng.random(slots.shape) < 0.25] = GAP
        days = np.tile(study.start.toordinal() + np.arange(7), len(people))
        blocks.append(EventBlock(people.repeat(7), days, slots.astype(np.uint32)))
    by_time = PublicationSettings(bands=("07:00", "10:00", "16:00", "19:00"), weekends=True)
    for work_name, settings in (("publish", PublicationSettings()), ("publish, 8 periods", by_time)):
        draw = functools.partial(draw_publication, blocks, study, 0, 1.0, 0.0, settings)
        yield time_call(work_name, f"{devices:,} devices, a week, {ZONES} zones", draw)
