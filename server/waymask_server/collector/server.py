"""Running a collector: in an event loop, or in the background."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from waymask.wire import join_link
from waymask_server.collector.app import collector_app
from waymask_server.collector.connections import listening
from waymask_server.collector.context import Clock
from waymask_server.folder import StudyFolder


@dataclass(frozen=True)
class Collector:
    url: str
    link: str = field(repr=False)


@asynccontextmanager
async def serving(
    folder: StudyFolder,
    host: str = "127.0.0.1",
    port: int = 0,
    tls: ssl.SSLContext | None = None,
    clock: Clock = time.time,
    upkeep: bool = True,
) -> AsyncIterator[Collector]:
    """On leaving, take no more requests, and answer those under way."""
    async with collector_app(folder, clock, upkeep) as app, listening(app, host, port, tls) as url:
        yield Collector(url, join_link(url, folder.join_token))


@contextmanager
def running_collector(
    folder: StudyFolder, clock: Clock = time.time, upkeep: bool = False
) -> Iterator[Collector]:
    """A collector on a free loopback port, in a thread. With `upkeep` it publishes epochs by itself."""
    started, stop = Future[Collector](), Future[None]()

    async def run() -> None:
        try:
            async with serving(folder, clock=clock, upkeep=upkeep) as collector:
                started.set_result(collector)
                await asyncio.wrap_future(stop)
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    with ThreadPoolExecutor(1, "waymask-collector") as thread:
        finished = thread.submit(asyncio.run, run())
        try:
            yield started.result()
        finally:
            stop.set_result(None)
            finished.result()
