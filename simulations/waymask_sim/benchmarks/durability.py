"""What a crash under load loses. Scale 10 crashes each server 50 times."""

import time
from collections.abc import Iterator
from pathlib import Path

from waymask import WaymaskError
from waymask_sim.benchmarks import Figure
from waymask_sim.benchmarks._load import stores, survive_crashes, two_week_study
from waymask_sim.benchmarks._servers import Cluster


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    rounds = 5 * scale
    for name, new_database, cluster in stores():
        crashes: list[tuple[str, Cluster | None]] = [(f"kill -9 the collector, {name}", None)]
        crashes += [("crash PostgreSQL under two collectors", cluster)] if cluster else []
        for number, (work, crashing) in enumerate(crashes):
            started, study = time.perf_counter(), two_week_study(folder / f"{name}-{number}", new_database())
            audit = survive_crashes(study, rounds, crashing)
            if audit.lost or audit.twice or audit.miscounted:
                raise WaymaskError(f"{work}: {audit}")
            note = f"{audit.acknowledged:,} acknowledged, {audit.interrupted:,} not; none lost or doubled"
            yield Figure(work, "HTTP", f"{rounds} rounds", time.perf_counter() - started, note=note)
