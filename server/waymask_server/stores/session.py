"""What a database must provide for a `Store`. Shared SQL marks its parameters with `?`."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from waymask.errors import WaymaskError
from waymask_server.stores.admission import Run

SHARED_TABLES = (
    "CREATE TABLE tallies (epoch integer, shard integer, keys bigint, erased bigint, events bigint,"
    " dropped bigint, sealed integer, expired integer, PRIMARY KEY (epoch, shard))",
    "CREATE TABLE ledger (key text PRIMARY KEY, epoch integer UNIQUE, epsilon double precision,"
    " delta double precision, unit text, cap bigint, model text, time_s double precision)",
    "CREATE TABLE holds (key text PRIMARY KEY)",
)


class StoreError(WaymaskError):
    """The database is full, busy, unreachable or damaged. Nothing of the failed work is half done."""


class Session(Protocol):
    """One connection, for one thread at a time. Each of its failures is a StoreError."""

    name: str
    """For messages: it holds no password."""
    migrations: Sequence[Sequence[str]]
    """The statements that lead from each schema version to the next, from 0."""
    shard: int
    """Which row of an epoch's tallies to add to, so that writers seldom wait for one another."""

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    def has_schema(self) -> bool: ...

    def transaction(self, people: Collection[int] | None = None) -> AbstractContextManager[None]:
        """Durable on exit. Excludes other writers of `people`; with None, every other writer."""

    def publishing(self) -> AbstractContextManager[None]:
        """Wait until no other process is inside, without stopping writers. A crash frees the lock."""

    def prepare(self, epochs: Collection[int]) -> None:
        """Make room for these epochs' events. Called outside any transaction."""

    def look_up(self, uploads: Sequence[Run]) -> list[Any]:
        """For uploads by known people: (person, their epoch, day, first_slot, bytes) of each run of
        that day, with None as the last two if there is none."""

    def insert(self, runs: Sequence[Run]) -> None: ...

    def remove_person(self, person: int) -> None: ...

    def remove_epoch(self, epoch: int) -> None:
        """Called outside any transaction; safe to repeat."""

    def scrub(self) -> None:
        """Clear what was removed out of the database's files, as far as the database allows."""

    def close(self) -> None: ...
