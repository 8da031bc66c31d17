"""Bounds on what one connection may hold, and a log that never names a peer or repeats its bytes."""

import asyncio
import traceback
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from waymask_server.collector.context import log

MAX_CONNECTIONS = 4096
HEADERS_TIMEOUT_S = 5


def _last_words(status: str, cause: str, headers: str = "") -> bytes:
    head = f"HTTP/1.1 {status}\r\n{headers}Connection: close\r\nContent-Type: text/plain\r\n"
    return f"{head}Content-Length: {len(cause)}\r\n\r\n{cause}".encode()


_TOO_SLOW = _last_words("408 Request Timeout", "the headers took too long to arrive")
_TOO_MANY = _last_words("503 Service Unavailable", "too many connections", "Retry-After: 5\r\n")


class Connection(web.RequestHandler):
    """aiohttp closes a connection that is idle, or still sending headers, at the keep-alive timeout."""

    def __init__(self, server: web.Server, others: set["Connection"]) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            auto_decompress=False,
            keepalive_timeout=HEADERS_TIMEOUT_S,
            lingering_time=2,
            max_headers=64,
            read_bufsize=2**14,
        )
        self._open, self._unanswered = others, False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._open.add(self)
        if len(self._open) > MAX_CONNECTIONS:
            self._say(_TOO_MANY)
            self.force_close()

    def connection_lost(self, exc: BaseException | None) -> None:
        self._open.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unanswered |= bool(data)
        super().data_received(data)

    def log_access(self, *_: Any, **__: Any) -> None:
        """Called after each reply."""
        self._unanswered = False

    def force_close(self) -> None:
        if self._unanswered:
            self._say(_TOO_SLOW)
        super().force_close()

    def _say(self, reply: bytes) -> None:
        if self.transport is not None and not self.transport.is_closing():
            self.transport.write(reply)

    def log_exception(self, *_: Any, exc_info: BaseException | None = None, **__: Any) -> None:
        if exc_info and not isinstance(
            exc_info, HttpProcessingError | web.RequestPayloadError | ConnectionError
        ):
            frames = "".join(traceback.format_tb(exc_info.__traceback__))
            log.error("A request failed with %s at\n%s", type(exc_info).__name__, frames)

    def log_debug(self, *_: Any, **__: Any) -> None:
        """aiohttp's debug lines quote requests."""
