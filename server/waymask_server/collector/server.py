"""Listening, and draining on the way out."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from aiohttp import web

from waymask.wire import join_link
from waymask_server.collector.app import collector_app
from waymask_server.collector.connections import HEADERS_TIMEOUT_S, Connection
from waymask_server.collector.context import Clock
from waymask_server.folder import StudyFolder

DRAIN_S = 20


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
    async with collector_app(folder, clock, upkeep) as app:
        runner = web.AppRunner(app, shutdown_timeout=DRAIN_S)
        await runner.setup()
        server, connections = runner.server, set[Connection]()
        assert server is not None
        try:
            listener = await asyncio.get_running_loop().create_server(
                lambda: Connection(server, connections),
                host,
                port,
                backlog=1024,
                ssl=tls,
                ssl_handshake_timeout=HEADERS_TIMEOUT_S if tls else None,
            )
            name = f"[{host}]" if ":" in host else host
            url = f"{'https' if tls else 'http'}://{name}:{listener.sockets[0].getsockname()[1]}"
            try:
                yield Collector(url, join_link(url, folder.join_token))
            finally:
                listener.close()
        finally:
            await runner.cleanup()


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
