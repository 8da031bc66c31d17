"""The collector under load on loopback: on SQLite and, where it is installed, on PostgreSQL.

Scale 10 stores and publishes a week of 100,000 devices, which is 16.8 million events.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from waymask_server.folder import StudyFolder
from waymask_sim.benchmarks import Figure, time_command
from waymask_sim.benchmarks._load import Devices, Load, send, stores, two_week_study
from waymask_sim.benchmarks._servers import bare_process, collector_process

ROUNDS, UPLOADS_A_ROUND = 8, 4000
MOST_UPLOADS = 900_000


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    devices = 10_000 * scale
    size = f"{devices:,} devices, {devices * 7 * 24:,} events"
    for name, new_database, _ in stores():
        empty, full = (
            two_week_study(folder / f"{name}-{kind}", new_database()) for kind in ("empty", "full")
        )
        _fill(full, devices)
        yield from _ingest(name, empty, full, size)
        yield time_command(f"export, {name}", size, "waymask-server", "export", full.path)
        if name == "SQLite":
            yield time_command("backup", size, "waymask-server", "backup", full.path, folder / "backup")
            restore = "restore", empty.path, folder / "backup", "--without-journal"
            yield time_command("restore", size, "waymask-server", *restore)
        yield _publish_under_load(name, full, size)


def _fill(folder: StudyFolder, devices: int) -> None:
    """The first week, day by day, as it would have come."""
    week = Devices(folder.study)
    with folder.open_store() as store:
        for day in range(7):
            for first in range(0, devices, 2000):
                store.add([week.run(device * 7 + day) for device in range(first, first + 2000)])


def _ingest(name: str, empty: StudyFolder, full: StudyFolder, size: str) -> Iterator[Figure]:
    """The servers take turns, so that all meet the same machine. Half of the uploads bring a new key."""
    week, loads = Devices(full.study, epoch=1), [Load(), Load(), Load()]
    with ExitStack() as stack:
        servers = [stack.enter_context(bare_process())]
        servers += [stack.enter_context(collector_process(folder.path)) for folder in (empty, full)]
        for turn in range(ROUNDS * 2):
            first = turn // 2 * UPLOADS_A_ROUND * 7 + turn % 2
            for server, folder, load in zip(servers, (empty, empty, full), loads, strict=True):
                numbers = range(first, first + UPLOADS_A_ROUND * 7, 7)
                send([server], list(week.requests(numbers, folder.join_token)), load=load)
    bare, fresh, stored = loads
    for work, interface, held, load, against in (
        ("unpack an upload", "bare aiohttp", "", bare, ""),
        (f"upload, {name}", "HTTP", "empty store", fresh, f", {fresh.rate / bare.rate:.0%} of bare"),
        (f"upload, {name}", "HTTP", size, stored, f", {stored.rate / fresh.rate:.0%} of empty"),
    ):
        yield Figure(work, interface, held, 1 / load.rate, note=_describe(load) + against)


def _publish_under_load(name: str, folder: StudyFolder, size: str) -> Figure:
    figures, first = [], ROUNDS * UPLOADS_A_ROUND * 7
    requests = Devices(folder.study, epoch=1).requests(range(first, first + MOST_UPLOADS), folder.join_token)

    def publish(_: Load) -> None:
        figures.append(time_command(f"publish, {name}", size, "waymask-server", "publish", folder.path))

    with collector_process(folder.path) as server:
        load = send([server], requests, publish)
    return replace(figures[0], note=f"meanwhile {_describe(load)}")


def _describe(load: Load) -> str:
    refused = f", {len(load.unacknowledged):,} REFUSED" if load.unacknowledged else ""
    return f"{load.rate:,.0f} uploads/s, p99 {load.p99_ms:.0f} ms{refused}"
