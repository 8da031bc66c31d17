"""Pseudonymizing a table of purchases, attacking it, and the sweeps."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from waymask import Calendar, Study, Zone
from waymask_sdc.pseudonyms import Blur, measure_linkage, pseudonymize
from waymask_server.trips import GAP, EventBlock
from waymask_sim.benchmarks import Figure, time_call, time_command
from waymask_sim.flows import block_of
from waymask_sim.pseudonyms import sweep_streams

_ITEMS, _ZONES, _DAYS = 3000, 12, 56
_START = date(2026, 1, 5)


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    table, size = _purchases(500 * scale), f"{50_000 * scale:,} rows, {500 * scale:,} people"
    source, released, mapping = (folder / f"{name}.csv" for name in ("source", "released", "map"))
    table.write_csv(source)
    roles = (source, "--person", "customer", "--time", "date")
    blur = ("--shift-days", 7, "--amounts", "price", "--item", "item", "--k", 5)
    yield time_call("Pseudonymize", size, partial(pseudonymize, table, "customer", "date"))
    yield time_command("Pseudonymize", size, "waymask-sdc", "pseudonymize", *roles, "--out", released)
    work, outputs = "Pseudonymize, blur, measure utility", ("--out", released, "--map-out", mapping)
    changes = Blur(7, ["price"], k=5)
    yield time_call(work, size, partial(pseudonymize, table, "customer", "date", blur=changes, item="item"))
    yield time_command(work, size, "waymask-sdc", "pseudonymize", *roles, *blur, *outputs)
    yield time_call("Linkage, 48 attacks", size, partial(measure_linkage, table, "customer", "date"))
    yield time_command("Linkage, 48 attacks", size, "waymask-sdc", "linkage", *roles)
    release = ("--released", released, "--map", mapping)
    yield time_command("Linkage of a blurred release", size, "waymask-sdc", "linkage", *roles, *release)
    sweep = ("pseudonyms", "table", *roles, "--rotations", "month", *blur, "--out", folder / "out")
    yield time_command("Sweep 1 rotation, plain and blurred", size, "waymask-sim", *sweep)
    size = f"{24 * scale} people, {_DAYS} days"
    yield time_call("Sweep 6 rotations of streams", size, partial(sweep_streams, *_streams(24 * scale)))


def _purchases(people: int) -> pl.DataFrame:
    """Five baskets a person, of twenty items each."""
    rng = np.random.default_rng(0)
    baskets = rng.integers(5 * people, size=100 * people)
    items = (_ITEMS * rng.random(len(baskets)) ** 2).astype(int)
    return pl.DataFrame(
        {
            "customer": baskets // 5,
            "date": np.datetime64(_START) + rng.integers(365, size=5 * people)[baskets],
            "item": items,
            "price": (rng.lognormal(1, 1, _ITEMS).round(1) + 0.05).round(2)[items],
            "quantity": rng.geometric(0.2, len(baskets)),
        }
    )


def _streams(people: int) -> tuple[Study, EventBlock, EventBlock]:
    """Commuters who go somewhere else in a tenth of their slots, and suppress a third."""
    rng = np.random.default_rng(0)
    home, work = rng.integers(_ZONES, size=(2, people, 1, 1))
    true = np.where(np.arange(24) // 8 == 1, work, home).repeat(_DAYS, axis=1)
    true = np.where(rng.random(true.shape) < 0.1, rng.integers(_ZONES, size=true.shape), true)
    sent = np.where(rng.random(true.shape) < 1 / 3, GAP, true)
    zones = tuple(Zone(f"zone {number}") for number in range(_ZONES))
    blocks = [block_of([_START] * people, list(days.astype(np.uint32))) for days in (true, sent)]
    return Study("Commuters", Calendar("UTC"), _START, _DAYS, _DAYS, 1.0, zones), blocks[0], blocks[1]
