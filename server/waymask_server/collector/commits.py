"""Group commit: whatever arrives during one transaction goes into the next, and is answered after it."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any

from aiohttp import web

from waymask_server.collector.context import Counters, StoreThread, log
from waymask_server.stores import Refusal, Run, Store, StoreError

MAX_WAITING = 2048
MAX_GROUP = 256
MAX_ERASURES_OF_UNKNOWN_KEYS = 1_000_000

Outcome = int | Refusal
Waiting = tuple[Run | int, asyncio.Future[Outcome]]


class Committer:
    def __init__(self, writer: StoreThread, journal: Store, max_keys: int, counters: Counters) -> None:
        self._writer, self._journal, self._max_keys, self._counters = writer, journal, max_keys, counters
        self.waiting: list[Waiting] = []
        self.failed_at: float | None = None
        self._task: asyncio.Task[None] | None = None

    def submit(self, work: Run | int) -> asyncio.Future[Outcome]:
        """Store an upload, or erase a pseudonym. The outcome is set once that is durable, or has failed."""
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        if len(self.waiting) >= MAX_WAITING:
            future.set_result(Refusal.UNAVAILABLE)
            return future
        self.waiting.append((work, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._commit_all())
        return future

    async def drain(self) -> None:
        if self._task:
            await self._task

    async def _commit_all(self) -> None:
        while self.waiting:
            group, self.waiting = self.waiting[:MAX_GROUP], self.waiting[MAX_GROUP:]
            # Erasures go last, so that none is undone by an upload which came before it.
            await self._commit([item for item in group if isinstance(item[0], Run)], self._add)
            await self._commit([item for item in group if isinstance(item[0], int)], self._erase)

    async def _commit(self, group: list[Waiting], write: Callable[[Store, Any], Sequence[Outcome]]) -> None:
        if not group:
            return
        started, works = time.monotonic(), [work for work, _ in group]
        try:
            outcomes = await self._writer.call(lambda store: write(store, works))
            self.failed_at = None
        except Exception as error:
            if self.failed_at is None:
                log.error("Writes are refused for now: %s", error, exc_info=not isinstance(error, StoreError))
            self.failed_at, outcomes = time.monotonic(), [Refusal.UNAVAILABLE] * len(group)
        self._counters.commits += 1
        self._counters.commit_s += time.monotonic() - started
        for (_, future), outcome in zip(group, outcomes, strict=True):
            if not future.done():
                future.set_result(outcome)

    def _add(self, store: Store, uploads: list[Run]) -> Sequence[Outcome]:
        return store.add(uploads, self._max_keys)

    def _erase(self, store: Store, people: list[int]) -> Sequence[Outcome]:
        erasures = {secrets.randbits(63): person for person in set(people)}
        self._journal.erase(store.erase(erasures, MAX_ERASURES_OF_UNKNOWN_KEYS))
        store.session.scrub()
        return [0] * len(people)


COMMITTER = web.AppKey("committer", Committer)
