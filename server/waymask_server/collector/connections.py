"""Listening, with bounds on what connections may hold, and a log that never names or quotes a peer."""

import asyncio
import ssl
import time
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from waymask_server.collector.context import log

MAX_CONNECTIONS = 4096
MAX_UNSENT_BYTES = 512 * 2**20
HEADERS_TIMEOUT_S = 5
IDLE_TIMEOUT_S = 75
STALLED_READER_S = 60
DRAIN_S = 20
LINGER_S = 2
_PEERS_FAULTS = HttpProcessingError, web.RequestPayloadError, ConnectionError


def _last_words(status: str, cause: str, headers: str = "") -> bytes:
    head = f"HTTP/1.1 {status}\r\n{headers}Connection: close\r\nContent-Type: text/plain\r\n"
    return f"{head}Content-Length: {len(cause)}\r\n\r\n{cause}".encode()


_TOO_SLOW = _last_words("408 Request Timeout", "the headers took too long to arrive")
_TOO_MANY = _last_words("503 Service Unavailable", "too many connections", "Retry-After: 5\r\n")


class Connection(web.RequestHandler):
    def __init__(self, server: web.Server, connections: set["Connection"]) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            keepalive_timeout=IDLE_TIMEOUT_S,
            lingering_time=LINGER_S,
            max_headers=64,
            read_bufsize=2**14,
        )
        self._connections, self._answering = connections, False
        self._headers_since: float | None = time.monotonic()
        self.unsent_bytes, self._read_at = 0, time.monotonic()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.link = transport  # aiohttp forgets it on closing, though it may still hold a reply
        self._connections.add(self)
        if len(self._connections) > MAX_CONNECTIONS:
            self._close_with(_TOO_MANY)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._connections.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._headers_since is None and data and not self._answering:
            self._headers_since = time.monotonic()
        super().data_received(data)

    def headers_received(self) -> None:
        self._headers_since, self._answering = None, True

    def log_access(self, *_: Any, **__: Any) -> None:
        """Called after each reply."""
        self._answering = False

    def close_if_slow(self, now: float) -> None:
        unsent_before, self.unsent_bytes = self.unsent_bytes, self.link.get_write_buffer_size()
        if not self.unsent_bytes or self.unsent_bytes != unsent_before:
            self._read_at = now
        if now > self._read_at + STALLED_READER_S:
            self.link.abort()
        elif self._headers_since is not None and now > self._headers_since + HEADERS_TIMEOUT_S:
            self._close_with(_TOO_SLOW)

    def _close_with(self, reply: bytes) -> None:
        if not self.link.is_closing():
            self.link.write(reply)
        self.force_close()

    def log_exception(self, *_: Any, exc_info: BaseException | None = None, **__: Any) -> None:
        if exc_info and not isinstance(exc_info, _PEERS_FAULTS):
            frames = "".join(traceback.format_tb(exc_info.__traceback__))
            log.error("A request failed with %s at\n%s", type(exc_info).__name__, frames)

    def log_debug(self, *_: Any, **__: Any) -> None:
        """aiohttp's debug lines quote requests."""


async def _close_slow_ones_forever(connections: set[Connection]) -> None:
    while True:
        await asyncio.sleep(0.25)
        now, unsent_bytes = time.monotonic(), 0
        await asyncio.sleep(0)  # read what came while this process was held up, before blaming its senders
        for connection in sorted(connections, key=lambda each: each.unsent_bytes):
            connection.close_if_slow(now)
            unsent_bytes += connection.unsent_bytes
            if unsent_bytes > MAX_UNSENT_BYTES and unsent_bytes > connection.unsent_bytes > 0:
                connection.link.abort()


@asynccontextmanager
async def listening(
    app: web.Application, host: str, port: int, tls: ssl.SSLContext | None
) -> AsyncIterator[str]:
    """Gives the URL. On leaving, takes no more requests, and answers those under way."""
    runner = web.AppRunner(app, shutdown_timeout=DRAIN_S)
    await runner.setup()
    server, connections = runner.server, set[Connection]()
    assert server is not None
    make_request = server.request_factory

    def note_and_make_request(message: Any, payload: Any, connection: Any, *rest: Any) -> web.BaseRequest:
        connection.headers_received()
        return make_request(message, payload, connection, *rest)

    server.request_factory = note_and_make_request
    sweeper = asyncio.create_task(_close_slow_ones_forever(connections))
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
        try:
            yield f"{'https' if tls else 'http'}://{name}:{listener.sockets[0].getsockname()[1]}"
        finally:
            listener.close()
    finally:
        sweeper.cancel()
        await runner.cleanup()
