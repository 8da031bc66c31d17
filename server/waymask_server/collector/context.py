"""What the collector's handlers share."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from aiohttp import web

from waymask import InputError
from waymask_server.folder import StudyFolder
from waymask_server.stores import Store
from waymask_server.tokens import Tokens

Clock = Callable[[], float]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Result = TypeVar("Result")
log = logging.getLogger("waymask.collector")


class StoreThread:
    """A store with a thread of its own, so that the event loop never waits on the database."""

    def __init__(self, store: Store) -> None:
        self._store, self._thread = store, ThreadPoolExecutor(1, "waymask-store")

    def call(self, work: Callable[[Store], Result]) -> Awaitable[Result]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work, self._store)

    def __enter__(self) -> "StoreThread":
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)


class LiveTokens:
    """Reads the token files again each second, so that a rotation needs no restart."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._tokens, self._read_at = folder, Tokens.read(folder), time.monotonic()

    def current(self) -> Tokens:
        if (now := time.monotonic()) > self._read_at + 1:
            self._read_at = now
            try:
                self._tokens = Tokens.read(self._folder)
            except (InputError, OSError) as error:
                log.error("The tokens in use stay, as new ones cannot be read: %s", error)
        return self._tokens


@dataclass
class Counters:
    """Since this process started."""

    replies: Counter[int] = field(default_factory=Counter)
    commits: int = 0
    commit_s: float = 0.0
    upkeep_failures: int = 0


def bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


FOLDER = web.AppKey("folder", StudyFolder)
CLOCK = web.AppKey[Clock]("clock")
TOKENS = web.AppKey("tokens", LiveTokens)
COUNTERS = web.AppKey("counters", Counters)
READER = web.AppKey("reader", StoreThread)
