"""Cell suppression, the interval audit, and audited and noisy queries."""

import asyncio
import statistics
import time
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import polars as pl
from scipy.optimize import linprog

from waymask import Calendar, Study, Zone
from waymask_sdc.queries import FrozenTable, MaxAuditor, Prior, SumAuditor, freeze
from waymask_sdc.queries.auditor import Auditor
from waymask_sdc.tables import Tabulation, audit_table, tabulate
from waymask_server.analysts.service import serving_analysts
from waymask_server.analysts.tokens import issue_token
from waymask_server.folder import create_study
from waymask_server.noisy.answers import ask
from waymask_server.settings import Settings
from waymask_server.stores import Run
from waymask_sim.benchmarks import Figure, time_call, time_command

ANSWERED = 500
TIMED = 20


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    yield from _tables(scale, folder)
    yield from _auditors(2000 * scale)
    yield from _frozen(2000 * scale, folder)
    yield _noisy(10_000 * scale, folder)


def _rows(count: int, **sizes: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    columns = {name: rng.choice(size, count, p=rng.dirichlet([1.5] * size)) for name, size in sizes.items()}
    return pl.DataFrame(
        {**columns, "who": rng.integers(count // 5, size=count), "km": rng.lognormal(1, 1, count).round(1)}
    )


def _tables(scale: int, folder: Path) -> Iterator[Figure]:
    zones = round(60 * scale**0.5)
    rows = _rows(40_000 * scale, origin=zones, destination=zones, band=6, mode=8)
    flows = ["origin", "destination"]
    cases: list[tuple[str, list[list[str]], dict[str, Any]]] = [
        ("Suppress flows", [flows], {}),
        ("Suppress sums of km by person", [flows], {"value": "km", "person": "who"}),
        ("Suppress linked tables", [flows, ["origin", "band"]], {}),
        ("Suppress three dimensions", [["origin", "mode", "band"]], {}),
    ]
    for work, tables, options in cases:
        started = time.perf_counter()
        result = tabulate(rows, *tables, **options)
        size, seconds = f"{result.details.height:,} cells", time.perf_counter() - started
        yield Figure(
            work, "Python", size, seconds, note=f"{result.primary:,} primary, {result.secondary:,} secondary"
        )
        if not options and len(tables) == 1 and (len(tables[0]) == 2 or scale == 1):
            size = f"{result.primary + result.secondary:,} suppressed"
            yield time_call("Audit it", size, partial(audit_table, result.published))
            yield _audit_by_linprog(result, size)
    rows.write_csv(source := folder / "rows.csv")
    size, out = f"{rows.height:,} rows", folder / "table.csv"
    yield time_command(
        "Suppress flows", size, "waymask-sdc", "tabulate", source, "--by", ",".join(flows), "--out", out
    )
    yield time_command("Audit it", size, "waymask-sdc", "audit-table", out)


def _audit_by_linprog(result: Tabulation, size: str) -> Figure:
    figures = np.zeros(result.layout.size)
    figures[result.layout.reading_order()] = result.published[:, -1].to_numpy()
    hidden, equations = np.isnan(figures), result.layout.equations
    known, cells = -equations @ np.nan_to_num(figures), int(hidden.sum())
    started = time.perf_counter()
    for cell in range(TIMED):
        linprog(
            (-1) ** cell * (np.arange(cells) == cell * cells // TIMED), A_eq=equations[:, hidden], b_eq=known
        )
    seconds = (time.perf_counter() - started) / TIMED * 2 * cells
    return Figure("Audit it", "scipy linprog", size, seconds, note=f"scaled up from {TIMED} bounds")


def _typical(work: str, interface: str, size: str, seconds: list[float]) -> Figure:
    return Figure(
        work,
        interface,
        size,
        statistics.median(seconds),
        note=f"median; at most {max(seconds) * 1000:.0f} ms",
    )


def _auditors(people: int) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    sets, values = rng.random((ANSWERED + TIMED, people)) < 0.5, rng.integers(100, size=people)
    answers = [values[members].max() for members in sets]
    auditors: dict[str, Auditor] = {"sum": SumAuditor(people), "maximum": MaxAuditor(people)}
    for name, auditor in auditors.items():
        auditor.record(sets[:ANSWERED], answers[:ANSWERED])
        seconds = [
            time_call("", "", partial(auditor.refusal, members)).seconds for members in sets[ANSWERED:]
        ]
        yield _typical(f"Decide on a {name}", "Python", f"{people:,} people, {ANSWERED} answered", seconds)


def _frozen(people: int, folder: Path) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    public = {f"c{number}": rng.integers(100, size=people) for number in range(ANSWERED // 50 + 1)}
    rows = pl.DataFrame({**public, "pay": rng.normal(50, 9, people), "ill": rng.binomial(1, 0.3, people)})
    freeze(
        rows,
        frozen := folder / "frozen",
        list(public),
        sums=["pay"],
        bounded={"ill": Prior({0: 0.7, 1: 0.3})},
    )
    queries = [f"sum(pay) where {name} < {limit}" for name in public for limit in range(25, 75)]
    with FrozenTable(frozen) as table:
        answered = sum(table.ask(text).refusal is None for text in queries[:ANSWERED])
        table.ask("sum(ill) where c0 < 20")
        yield time_call(
            "Decide on a bounded sum",
            f"{people:,} people, 1 overlap",
            lambda: table.ask("sum(ill) where c1 < 10"),
        )
    size = f"{people:,} people, {answered} answered"
    yield _typical(
        "Answer a sum", "HTTP", size, asyncio.run(_over_http(frozen, queries[ANSWERED:][: TIMED + 1]))
    )
    yield time_command("Answer a sum", size, "waymask-sdc", "query", frozen, queries[-1])


async def _over_http(frozen: Path, queries: list[str]) -> list[float]:
    """The first query, which loads the history, is left out."""
    headers, seconds = {"Authorization": f"Bearer {issue_token(frozen, 'benchmark')}"}, []
    async with serving_analysts(frozen) as url, aiohttp.ClientSession(url, headers=headers) as session:
        for text in queries:
            started = time.perf_counter()
            async with session.post("/v1/query", json={"query": text}, raise_for_status=True) as reply:
                await reply.read()
            seconds.append(time.perf_counter() - started)
    return seconds[1:]


def _noisy(devices: int, folder: Path) -> Figure:
    zones = tuple(Zone(f"Z{number}", 41 + number / 100, -71) for number in range(50))
    study = Study("Benchmark", Calendar(), date(2026, 3, 2), 7, 7, 1.0, zones)
    studied = create_study(folder / "study", study, Settings(query_epsilon=0.5))
    days = np.random.default_rng(0).integers(len(zones), size=(devices, 7, 4), dtype="<u4").repeat(6, axis=2)
    with studied.open_store() as store:
        for first in range(0, devices, 1000):
            people = range(first, min(first + 1000, devices))
            store.add(
                [
                    Run(p, 0, study.start.toordinal() + d, 0, days[p, d].tobytes())
                    for p in people
                    for d in range(7)
                ]
            )
    size = f"{devices:,} devices, 7 days"
    return time_call(
        "Noisy mean",
        size,
        lambda: ask(studied, "mean(km) where hour < 12", 0.1, time.time(), clamp_km=(0, 30)),
    )
