"""The demo, the replay and the comparison, on all cores. Peak memory is that of the largest process."""

from collections.abc import Iterator
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from waymask_sim.benchmarks import Figure, time_call, time_command
from waymask_sim.town import Town, resident

_START, _DAYS = date(2026, 3, 2), 28


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    town, out = Town(), ("--out", folder / "out")
    yield time_call(
        "Generate fixes",
        f"{100 * scale:,} people, {_DAYS} days",
        lambda: [resident(town, number).fixes(_START, _DAYS) for number in range(100 * scale)],
    )
    size = f"{100 * scale:,} people, 7 days"
    yield time_command("Demo", size, "waymask-sim", "demo", "--people", 100 * scale, *out)

    traces, size = folder / "traces", f"{2 * scale} people, {_DAYS} days"
    traces.mkdir()
    for number in range(2 * scale):
        fixes = resident(town, number).fixes(_START, _DAYS)
        columns = {
            "time": fixes.time.astype(int),
            "lat": fixes.lat,
            "lon": fixes.lon,
            "accuracy": fixes.accuracy_m,
        }
        pl.DataFrame(columns).write_csv(traces / f"{number}.csv")
    arguments = traces, "--tz", town.calendar.tz, *out
    yield time_command("Replay", size, "waymask-sim", "replay", *arguments)
    if find_spec("hmmlearn"):
        yield time_command(
            "Compare, without sweeps", size, "waymask-sim", "compare", *arguments, "--no-sweeps"
        )
