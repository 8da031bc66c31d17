"""Uploads to a server on loopback, light enough that the server is what gets measured."""

import asyncio
import hashlib
import itertools
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from waymask import Calendar, Study, WaymaskError, wire
from waymask_server.folder import DATABASE_VARIABLE, StudyFolder, create_study
from waymask_server.settings import Settings
from waymask_server.stores import Run, pseudonym_of
from waymask_server.zoning import hexagons
from waymask_sim.benchmarks._servers import (
    Cluster,
    Server,
    collector_process,
    postgres_cluster,
    postgres_programs,
)


def stores() -> Iterator[tuple[str, Callable[[], str | None], Cluster | None]]:
    """Each store that is installed: its name, a maker of `database` settings, and its cluster."""
    if os.environ.get(DATABASE_VARIABLE):
        raise WaymaskError(f"unset {DATABASE_VARIABLE}: made-up events would go into that database")
    yield "SQLite", lambda: None, None
    if (programs := postgres_programs()) and find_spec("psycopg"):
        with postgres_cluster(programs) as cluster:
            yield "PostgreSQL", cluster.new_database, cluster


def two_week_study(path: Path, database: str | None) -> StudyFolder:
    """Its first week has closed, and its second ended yesterday."""
    today, zones = Calendar().day_at(time.time()), hexagons((10.5, 59.8, 11.0, 60.05), 100)
    study = Study("Load", Calendar(), today - timedelta(14), 14, 7, 2.0, zones)
    return create_study(path, study, Settings(database=database), today)


class Devices:
    """Upload n is a whole day, all released, from device n // `days`: the same each time it is asked for."""

    def __init__(self, study: Study, days: int = 7, epoch: int = 0) -> None:
        self.study, self.days, self.epoch = study, days, epoch
        stays = np.random.default_rng(0).integers(len(study.zones), size=(4099, 4))
        self._zones = [wire.pack_zones(row.repeat(study.calendar.slots // 4).tolist()) for row in stays]
        self._days = [study.days_of(epoch)[0] + timedelta(day) for day in range(days)]

    def batch(self, number: int) -> wire.Batch:
        device, day = divmod(number, self.days)
        key = hashlib.sha256(b"%d %d" % (self.epoch, device)).digest()
        return wire.Batch(self.study.id, key, self._days[day], 0, self._zones[number % len(self._zones)])

    def run(self, number: int) -> Run:
        batch = self.batch(number)
        return Run(pseudonym_of(batch.study, batch.key), self.epoch, batch.day.toordinal(), 0, batch.zones)

    def requests(self, numbers: Iterable[int], token: str) -> Iterator[tuple[int, bytes]]:
        size = len(wire.encode_batch(self.batch(0)))
        head = (
            f"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: {wire.CONTENT_TYPE}\r\nContent-Length: {size}\r\n\r\n"
        ).encode()
        return ((number, head + wire.encode_batch(self.batch(number))) for number in numbers)


@dataclass
class Load:
    acknowledged: list[int] = field(default_factory=list)
    unacknowledged: set[int] = field(default_factory=set)
    statuses: Counter[int] = field(default_factory=Counter)
    latencies_s: list[float] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def rate(self) -> float:
        return len(self.acknowledged) / self.seconds

    @property
    def p99_ms(self) -> float:
        return float(np.percentile(self.latencies_s, 99) * 1000)


class _Sender(asyncio.Protocol):
    """One request at a time, until they run out or the connection ends."""

    def __init__(self, requests: Iterator[tuple[int, bytes]], load: Load) -> None:
        self._requests, self._load, self._reply = requests, load, b""
        self.closed = asyncio.Event()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        self._send()

    def _send(self) -> None:
        self._number, request = next(self._requests, (-1, None))
        if request is None:
            self._transport.close()
            return
        self._load.unacknowledged.add(self._number)
        self._sent_at = time.perf_counter()
        self._transport.write(request)

    def data_received(self, data: bytes) -> None:
        self._reply += data
        head, ended, body = self._reply.partition(b"\r\n\r\n")
        if ended and len(body) == int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0]):
            self._load.latencies_s.append(time.perf_counter() - self._sent_at)
            self._load.statuses[status := int(head[9:12])] += 1
            if status == 200:
                self._load.unacknowledged.remove(self._number)
                self._load.acknowledged.append(self._number)
            self._reply = b""
            self._send()

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()


def send(
    servers: Sequence[Server],
    requests: Iterable[tuple[int, bytes]],
    during: Callable[[Load], object] | None = None,
    connections: int = 64,
    load: Load | None = None,
) -> Load:
    """Keep `connections` busy until the requests run out, or `during` returns. Adds to `load`, if given."""

    async def run(load: Load) -> Load:
        loop, started = asyncio.get_running_loop(), time.perf_counter()
        running, senders = True, []
        source = itertools.takewhile(lambda _: running, requests)
        for server in itertools.islice(itertools.cycle(servers), connections):
            _, sender = await loop.create_connection(lambda: _Sender(source, load), "127.0.0.1", server.port)
            senders.append(sender)
        if during:
            await asyncio.to_thread(during, load)
            running = False
        for sender in senders:
            await sender.closed.wait()
        load.seconds += time.perf_counter() - started
        return load

    return asyncio.run(run(load or Load()))


def wait_for(load: Load, more: int) -> None:
    """Until `more` further uploads are acknowledged."""
    goal, deadline = len(load.acknowledged) + more, time.monotonic() + 60
    while len(load.acknowledged) < goal:
        if time.monotonic() > deadline:
            raise TimeoutError(f"the server stopped acknowledging: {load.statuses}")
        time.sleep(0.002)


@dataclass(frozen=True)
class Audit:
    """Counted in uploads. `miscounted` is how far the tally of events is from the rows."""

    acknowledged: int
    interrupted: int
    lost: int
    twice: int
    miscounted: int


def survive_crashes(folder: StudyFolder, rounds: int, cluster: Cluster | None = None) -> Audit:
    """Under load, kill -9 the collector; or, given a `cluster`, crash that under two collectors.

    Each round begins by sending again what the last one left unacknowledged, as devices would.
    """
    devices, chance = Devices(folder.study), random.Random(0)
    fresh, retries, acknowledged, interrupted = iter(range(10_000_000)), set[int](), list[int](), 0

    def crash(load: Load) -> None:
        wait_for(load, chance.randrange(100, 1000))
        if cluster:
            cluster.crash()
            cluster.start()
            wait_for(load, 200)
        else:
            servers[0].process.kill()

    with ExitStack() as lasting:
        servers = [lasting.enter_context(collector_process(folder.path)) for _ in range(2 if cluster else 0)]
        for _ in range(rounds):
            with ExitStack() as stack:
                if not cluster:
                    servers = [stack.enter_context(collector_process(folder.path))]
                again = iter(list(retries))
                load = send(
                    servers, devices.requests(itertools.chain(again, fresh), folder.join_token), crash
                )
            acknowledged += load.acknowledged
            retries = (retries | load.unacknowledged) - set(load.acknowledged)
            interrupted += len(load.unacknowledged)
    with folder.open_store() as store:
        stored = Counter(store.runs_between(0, store.horizon(), 10_000_000)[0])
        miscounted = store.tallies()[0].events - sum(run.released for run in stored.elements())
    lost = sum(devices.run(number) not in stored for number in acknowledged)
    twice = stored.total() - len({(run.person, run.day) for run in stored})
    return Audit(len(acknowledged), interrupted, lost, twice, miscounted)
