"""Disclosure control for records, on a generated census of 30,000 rows a unit of scale, beside anonypy."""

import importlib.util
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import waymask_sdc as sdc
from waymask_sdc.microdata.columns import encode_all
from waymask_sdc.protection.generalise import certainty_loss
from waymask_sdc.reports.figures import loss_figures
from waymask_sim.benchmarks import Figure, time_command

_ROWS = 30_000
_CATEGORIES = {"sector": 7, "family": 6, "job": 14, "origin": 30, "region": 5, "sex": 2}
_KEYS = ["age", "schooling", *_CATEGORIES]
_AMOUNTS = ["age", "pay", "savings", "rent"]


def census(rows: int) -> pl.DataFrame:
    """Skewed categories and amounts, all tied to one hidden trait."""
    rng = np.random.default_rng(0)
    trait = rng.normal(size=rows)
    columns: dict[str, Any] = {
        "age": np.clip(40 + 6 * trait + rng.normal(0, 12, rows), 17, 90).astype(int),
        "schooling": np.clip(10 + 1.5 * trait + rng.normal(0, 2, rows), 1, 16).astype(int),
    }
    for name, size in _CATEGORIES.items():
        shares = np.arange(1, size + 1) ** (-3.0 if name == "origin" else -1.5)
        codes = np.searchsorted(shares.cumsum() / shares.sum(), rng.random(rows) ** np.exp(-0.4 * trait))
        columns[name] = name + pl.Series(codes).cast(pl.String)
    columns |= {name: rng.lognormal(8 + 0.5 * trait, 0.6).astype(int) for name in _AMOUNTS[1:]}
    return pl.DataFrame(columns).with_columns(health=pl.Series(rng.choice(["good", "fair", "poor"], rows)))


def visits(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    person = rng.integers(0, rows // 50, rows)
    return pl.DataFrame({"person": person, "place": (person % 40 * 25 + rng.geometric(0.05, rows)) % 1000})


def _work(table: pl.DataFrame, trips: pl.DataFrame) -> dict[str, tuple[Callable[[], Any], str]]:
    """Each piece of work as a call, and as a command line."""
    keys, amounts, population = (
        f"--keys {','.join(_KEYS)}",
        f"--columns {','.join(_AMOUNTS)}",
        10 * table.height,
    )
    mondrian = partial(sdc.anonymize, table, _KEYS, 10)
    return {
        "Mondrian, k = 10": (mondrian, f"anonymize {keys} --k 10"),
        "Mondrian, t = 0.2": (
            partial(mondrian, sensitive="health", t_closeness=0.2),
            f"anonymize {keys} --k 10 --sensitive health --t 0.2",
        ),
        "global recoding": (partial(sdc.recode, table, _KEYS, 10), f"recode {keys} --k 10"),
        "local suppression": (partial(sdc.suppress, table, _KEYS, 3), f"suppress {keys} --k 3"),
        "local suppression, wildcards": (
            partial(sdc.suppress, table, _KEYS, 3, wildcards=True),
            f"suppress {keys} --k 3 --wildcards",
        ),
        "local recoding": (partial(sdc.recode_locally, table, _KEYS), f"recode-locally {keys}"),
        "swapping": (partial(sdc.swap, table, _KEYS, ["region"]), f"swap {keys} --columns region"),
        "microaggregation": (
            partial(sdc.microaggregate, table, 3, _AMOUNTS),
            f"microaggregate {amounts} --k 3",
        ),
        "top coding": (partial(sdc.top_code, table, _AMOUNTS), f"top-code {amounts}"),
        "noise": (partial(sdc.add_noise, table, _AMOUNTS), f"add-noise {amounts}"),
        "subsampling": (partial(sdc.subsample, table, _KEYS, 0.1), f"subsample {keys} --rate 0.1"),
        "PRAM": (partial(sdc.pram, table, "job", _KEYS), f"pram {keys} --column job"),
        "pLSA segments": (
            partial(sdc.segment, trips, "person", "place", 10),
            "segment --person person --place place --k 10",
        ),
        "SUDA": (partial(sdc.suda, table, _KEYS), f"suda {keys}"),
        "population uniques": (
            partial(sdc.measure_risk, table, _KEYS, population=population),
            f"risk {keys} --population {population}",
        ),
    }


def measure(scale: float, folder: Path) -> Iterator[Figure]:
    rows = int(_ROWS * scale)
    table, trips, size = census(rows), visits(rows), f"{rows:,} rows"
    table.write_csv(folder / "census.csv")
    trips.write_csv(folder / "visits.csv")
    for work, (call, line) in _work(table, trips).items():
        if scale <= 1:  # above that, the command's time is nearly all the function's
            yield _time_function(work, size, call)
        command, *options = line.split()
        source = folder / ("visits.csv" if command == "segment" else "census.csv")
        output = [] if command == "risk" else ["--out", folder / "out.csv"]
        yield time_command(work, size, "waymask-sdc", command, source, *options, *output)
    if scale <= 1 and importlib.util.find_spec("anonypy"):
        yield _anonypy(table, size)


def _time_function(work: str, size: str, call: Callable[[], Any]) -> Figure:
    with warnings.catch_warnings(action="ignore", category=sdc.DisclosureWarning):
        started, result = time.perf_counter(), call()
        seconds = time.perf_counter() - started
    losses = loss_figures(result).items() if isinstance(result, sdc.Release) else ()
    return Figure(work, "Python", size, seconds, note=" ".join(next(iter(losses), ())))


def _anonypy(table: pl.DataFrame, size: str) -> Figure:
    import anonypy
    import pandas as pd

    frame = pd.DataFrame(table.to_dict(as_series=False)).astype(
        dict.fromkeys([*_CATEGORIES, "health"], "category")
    )
    started = time.perf_counter()
    parts = anonypy.Preserver(frame, _KEYS, "health").modrian.partition(10)
    anonypy.anonypy.anonymize(frame, parts, _KEYS, "health")
    seconds, classes = time.perf_counter() - started, np.zeros(table.height, np.int64)
    for number, rows in enumerate(parts):
        classes[rows] = number
    loss, _ = certainty_loss(encode_all(table, _KEYS), classes)
    return Figure(
        "Mondrian, k = 10", "anonypy", size, seconds, note=f"Certainty penalty (NCP) {loss['ncp']:.2%}"
    )
