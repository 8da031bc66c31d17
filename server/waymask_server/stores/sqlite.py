"""SQLite, the embedded default.

Events are appended and never moved. Deleting a row rebalances its neighbours, which leaves copies of
them that `secure_delete` does not clear; so a removed row is blanked where it lies.

Each step of a statement gives up the GIL, which a busy event loop is slow to hand back; so a group
of uploads is looked up in one row, and inserted in one statement.
"""

import itertools
import json
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from waymask.errors import InputError
from waymask_server.stores.admission import Run
from waymask_server.stores.session import SHARED_TABLES, StoreError

BUSY_S = 10
_ROWS_A_STATEMENT = 256
_ROWS_A_SWEEP = 5000
"""More blank rows than fit in the three pages that one rebalancing touches."""

_PRAGMAS = (
    "fullfsync = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",
    "cache_size = -65536",
    "wal_autocheckpoint = 16000",
)
_BLANK = "UPDATE events SET person = NULL, epoch = NULL, day = NULL, first_slot = NULL, zones = NULL"
_LOOK_UP = """
SELECT json_group_array(json_array(asked.person, asked.epoch, asked.day, first_slot, length(zones)))
FROM (
    SELECT column1 AS person, column2 AS day,
        (SELECT epoch FROM events WHERE person = column1 LIMIT 1) AS epoch
    FROM (VALUES {}) LIMIT -1
) AS asked
LEFT JOIN events ON events.person = asked.person AND events.epoch = asked.epoch AND events.day = asked.day
WHERE asked.epoch IS NOT NULL
"""


def copy_store(source: Path, target: Path) -> None:
    """Only reads `source`."""
    uri = f"{source.resolve(strict=True).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as original, closing(sqlite3.connect(target)) as copy:
            original.execute("SELECT value FROM meta WHERE name = 'study'")
            original.backup(copy)
    except sqlite3.Error as error:
        raise InputError(f"cannot be read as a Waymask backup or journal: {error}", source) from None


class SqliteSession:
    shard = 0
    migrations: Sequence[Sequence[str]] = (
        (
            *SHARED_TABLES,
            "CREATE TABLE events (seq integer PRIMARY KEY, person integer, epoch integer, day integer,"
            " first_slot integer, zones blob)",
            "CREATE UNIQUE INDEX events_by_person ON events (person, epoch, day, first_slot)"
            " WHERE person IS NOT NULL",
            "CREATE TABLE files (key text, name text, content blob, PRIMARY KEY (key, name))",
            "CREATE TABLE erasures (seq integer PRIMARY KEY, id integer UNIQUE, person integer)",
        ),
    )

    def __init__(self, path: Path, one_file: bool = False) -> None:
        """With `one_file`, commits are slower, and the file is whole without a log beside it."""
        self.name, self._path = str(path), path
        if not path.exists():
            path.touch(0o600)
        try:
            self._connection = sqlite3.connect(
                path, timeout=0, isolation_level=None, check_same_thread=False, cached_statements=1024
            )
        except sqlite3.Error as error:
            raise StoreError(f"{path}: {error}") from None
        mode, durability = ("DELETE", "EXTRA") if one_file else ("WAL", "FULL")
        for pragma in (f"journal_mode = {mode}", f"synchronous = {durability}", *_PRAGMAS):
            self.run(f"PRAGMA {pragma}")

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """SQLite's own waiting backs off to ten tries a second, which a busy collector would starve."""
        deadline = time.monotonic() + BUSY_S
        while True:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise StoreError(f"{self.name}: {error}") from None
            time.sleep(0.0005)

    def has_schema(self) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_master WHERE name = 'meta'"))

    @contextmanager
    def transaction(self, people: Collection[int] | None = None) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")

    @contextmanager
    def publishing(self) -> Iterator[None]:
        with closing(sqlite3.connect(self._path.with_suffix(".lock"), timeout=86400)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                raise StoreError(f"{self.name}: {error}") from None
            yield

    def prepare(self, epochs: Collection[int]) -> None:
        """One table holds every epoch."""

    def look_up(self, uploads: Sequence[Run]) -> list[Any]:
        asked = list({(upload.person, upload.day) for upload in uploads})
        return [row for found in self._run_on_rows(_LOOK_UP, asked) for row in json.loads(found[0])]

    def insert(self, runs: Sequence[Run]) -> None:
        self._run_on_rows("INSERT INTO events (person, epoch, day, first_slot, zones) VALUES {}", runs)

    def _run_on_rows(self, sql: str, rows: Sequence[tuple[Any, ...]]) -> list[Any]:
        results = []
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            results += self.run(sql.format(marks), list(itertools.chain.from_iterable(some)))
        return results

    def remove_person(self, person: int) -> None:
        self.run(f"{_BLANK} WHERE person = ?", (person,))

    def remove_epoch(self, epoch: int) -> None:
        self._sweep(f"{_BLANK} WHERE seq >= ? AND seq < ? AND epoch = {int(epoch)}", self._last_seq() + 1)
        live = self.run("SELECT seq FROM events WHERE zones IS NOT NULL ORDER BY seq LIMIT 1")
        oldest_live = live[0][0] if live else self._last_seq()
        self._sweep(
            "DELETE FROM events WHERE seq >= ? AND seq < ? AND zones IS NULL", oldest_live - _ROWS_A_SWEEP
        )

    def _last_seq(self) -> int:
        return self.run("SELECT coalesce(max(seq), 0) FROM events")[0][0]

    def _sweep(self, sql: str, end: int) -> None:
        """In short transactions, with pauses that let uploads in."""
        for start in range(self.run("SELECT coalesce(min(seq), 0) FROM events")[0][0], end, _ROWS_A_SWEEP):
            with self.transaction():
                self.run(sql, (start, min(start + _ROWS_A_SWEEP, end)))
            time.sleep(0.002)

    def scrub(self) -> None:
        deadline = time.monotonic() + BUSY_S
        while self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise StoreError(f"{self.name}: another program is reading it, so its log cannot be cleared")
            time.sleep(0.002)

    def close(self) -> None:
        self._connection.close()
