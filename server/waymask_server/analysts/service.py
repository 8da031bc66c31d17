"""Two routes behind analysts' tokens. Decisions are made one at a time, off the event loop."""

import asyncio
import functools
import ssl
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from waymask import InputError
from waymask_sdc.queries import FrozenTable, HistoryError
from waymask_server.analysts.bodies import MAX_BODY_BYTES, query_request
from waymask_server.analysts.tokens import analyst_with
from waymask_server.collector.connections import listening
from waymask_server.collector.context import bearer_token, log

MAX_WAITING = 16
"""Requests of one analyst."""

_Handler = Callable[[web.Request, str], Awaitable[web.Response]]


@asynccontextmanager
async def serving_analysts(
    folder: Path, host: str = "127.0.0.1", port: int = 0, tls: ssl.SSLContext | None = None
) -> AsyncIterator[str]:
    """Serve the frozen table in `folder`, and yield the URL."""
    with FrozenTable(folder) as table, ThreadPoolExecutor(1, "waymask-auditor") as thread:
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.add_routes(_Service(folder, table, thread).routes())
        async with listening(app, host, port, tls) as url:
            yield url


class _Service:
    def __init__(self, folder: Path, table: FrozenTable, thread: ThreadPoolExecutor) -> None:
        self._folder, self._table, self._thread = folder, table, thread
        self._waiting = Counter[str]()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/table", functools.partial(self._guarded, self._get_table)),
            web.post("/v1/query", functools.partial(self._guarded, self._post_query)),
        ]

    async def _guarded(self, handler: _Handler, request: web.Request) -> web.Response:
        if not (analyst := analyst_with(self._folder, bearer_token(request))):
            return _error(401, "this needs an analyst's token", {"WWW-Authenticate": "Bearer"})
        if self._waiting[analyst] >= MAX_WAITING:
            return _error(429, f"an analyst may have {MAX_WAITING} requests under way", {"Retry-After": "1"})
        self._waiting[analyst] += 1
        try:
            response = await handler(request, analyst)
        except InputError as error:
            response = _error(400, error.cause)
        except HistoryError as error:
            log.error("%s", error)
            response = _error(
                503, "the history cannot be written, so nothing was answered", {"Retry-After": "5"}
            )
        finally:
            self._waiting[analyst] -= 1
        response.headers["Cache-Control"] = "no-store"
        return response

    async def _get_table(self, request: web.Request, analyst: str) -> web.Response:
        table = self._table
        public = {
            name: "number" if values is None else sorted(values) for name, values in table.fields.items()
        }
        secret = {name: secret.statistics for name, secret in table.secrets.items()}
        return web.json_response({"people": table.people, "public": public, "secret": secret})

    async def _post_query(self, request: web.Request, analyst: str) -> web.Response:
        text = (await query_request(request))["query"]
        reply = await asyncio.wrap_future(self._thread.submit(self._table.ask, text, analyst))
        if reply.refusal:
            return web.json_response({"people": reply.people, "refusal": reply.refusal}, status=403)
        return web.json_response(text=f'{{"people": {reply.people}, "answer": {reply.answer:f}}}')


def _error(status: int, cause: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": cause}, status=status, headers=headers)
