"""What anyone may read: the stored publications, the budget spent, and whether the collector is well."""

import functools
import time
from collections.abc import Callable, Sequence

from aiohttp import web

from waymask_server.collector.commits import COMMITTER
from waymask_server.collector.context import READER, Result, StoreThread
from waymask_server.ledger import spent_on
from waymask_server.stores import Store, StoreError

UNWELL_AFTER_FAILURE_S = 10


class StoredPublications:
    """The portal's source. Published bytes never change, so readers share one copy of them."""

    def __init__(self, reader: StoreThread) -> None:
        self._reader = reader
        self._file = functools.lru_cache(32)(_published_file)

    async def epochs(self) -> Sequence[int]:
        return await _read(self._reader, lambda store: store.records.published_epochs())

    async def file(self, epoch: int, name: str) -> bytes | None:
        try:
            return await _read(self._reader, lambda store: self._file(store, epoch, name))
        except LookupError:
            return None

    async def spent(self) -> tuple[float, float]:
        spent = await _read(self._reader, lambda store: spent_on(store.records.entries()))
        return spent.epsilon, spent.delta


def _published_file(store: Store, epoch: int, name: str) -> bytes:
    """Raises if there is none, so that its absence is not cached."""
    possible = 0 <= epoch < store.study.epochs and name.isprintable()
    content = store.records.published_file(epoch, name) if possible else None
    if content is None:
        raise LookupError
    return content


async def _read(reader: StoreThread, work: Callable[[Store], Result]) -> Result:
    try:
        return await reader.call(work)
    except StoreError:
        raise _unavailable() from None


def _unavailable() -> web.HTTPException:
    return web.HTTPServiceUnavailable(text="the database is unavailable\n", headers={"Retry-After": "5"})


async def get_health(request: web.Request) -> web.Response:
    failed_at = request.app[COMMITTER].failed_at
    if failed_at is not None and time.monotonic() < failed_at + UNWELL_AFTER_FAILURE_S:
        raise _unavailable()
    await _read(request.app[READER], lambda store: store.meta("version"))
    return web.Response(text="ok\n")
