"""Group commit: whatever arrives during one transaction goes into the next, and is answered after it."""

import asyncio
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from aiohttp import web

from waymask_server.collector.context import Counters, log
from waymask_server.stores import Refusal, Run, Store, StoreError

MAX_WAITING = 2048
MAX_GROUP = 256
MAX_ERASURES_OF_UNKNOWN_KEYS = 1_000_000

Outcome = int | Refusal
Waiting = tuple[Run | int, asyncio.Future[Outcome]]


class Committer:
    """The one thread that writes. Leaving its block commits what still waits."""

    def __init__(self, store: Store, journal: Store, max_keys: int, counters: Counters) -> None:
        self._store, self._journal, self._max_keys, self._counters = store, journal, max_keys, counters
        self.waiting = deque[Waiting]()
        self.failed_at: float | None = None
        self._loop, self._has_work, self._stopping = asyncio.get_running_loop(), threading.Event(), False
        self._thread = threading.Thread(target=self._commit_until_stopped, name="waymask-writer")

    def __enter__(self) -> "Committer":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._has_work.set()
        self._thread.join()

    def submit(self, work: Run | int) -> asyncio.Future[Outcome]:
        """Store an upload, or erase a pseudonym. The outcome is set once that is durable, or has failed."""
        future: asyncio.Future[Outcome] = self._loop.create_future()
        if len(self.waiting) >= MAX_WAITING:
            future.set_result(Refusal.UNAVAILABLE)
            return future
        self.waiting.append((work, future))
        if not self._has_work.is_set():
            self._has_work.set()
        return future

    def _commit_until_stopped(self) -> None:
        while not self._stopping:
            self._has_work.wait()
            self._has_work.clear()
            while group := [self.waiting.popleft() for _ in range(min(len(self.waiting), MAX_GROUP))]:
                # Erasures go last, so that none is undone by an upload which came before it.
                self._commit([item for item in group if isinstance(item[0], Run)], self._add)
                self._commit([item for item in group if isinstance(item[0], int)], self._erase)

    def _commit(self, group: list[Waiting], write: Callable[[Any], Sequence[Outcome]]) -> None:
        if not group:
            return
        started = time.monotonic()
        try:
            outcomes = write([work for work, _ in group])
            self.failed_at = None
        except Exception as error:
            if self.failed_at is None:
                log.error("Writes are refused for now: %s", error, exc_info=not isinstance(error, StoreError))
            self.failed_at, outcomes = time.monotonic(), [Refusal.UNAVAILABLE] * len(group)
        self._counters.commits += 1
        self._counters.commit_s += time.monotonic() - started
        self._loop.call_soon_threadsafe(_answer, group, outcomes)

    def _add(self, uploads: list[Run]) -> Sequence[Outcome]:
        return self._store.add(uploads, self._max_keys)

    def _erase(self, people: list[int]) -> Sequence[Outcome]:
        erasures = {secrets.randbits(63): person for person in set(people)}
        self._journal.erase(self._store.erase(erasures, MAX_ERASURES_OF_UNKNOWN_KEYS))
        self._store.session.scrub()
        return [0] * len(people)


def _answer(group: list[Waiting], outcomes: Sequence[Outcome]) -> None:
    for (_, future), outcome in zip(group, outcomes, strict=True):
        if not future.done():
            future.set_result(outcome)


COMMITTER = web.AppKey("committer", Committer)
