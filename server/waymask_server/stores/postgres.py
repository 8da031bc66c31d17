"""PostgreSQL, for any number of collectors on one database.

Writers of events share one advisory lock, the gate, and each locks its own people in order. Whatever
must see every earlier write (sealing, the ledger, the feed's horizon) takes the gate alone.
"""

import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from waymask.errors import InputError
from waymask_server.stores.admission import Run
from waymask_server.stores.session import SHARED_TABLES, StoreError

_GATE, _PUBLISHER = "2002872685, 1", "2002872685, 2"
"""Two-part lock keys, which never meet the one-part keys of people."""

_CONNECTION_DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "application_name": "waymask"}
_SESSION_SETTINGS = """
SELECT set_config('lock_timeout', '10s', false),
    set_config('idle_in_transaction_session_timeout', '60s', false),
    set_config('default_transaction_isolation', 'read committed', false),
    set_config('synchronous_commit',
        replace(current_setting('synchronous_commit'), 'off', 'on'), false),
    set_config('jit', 'off', false),
    set_config('enable_seqscan', 'off', false)
"""
_PARTITION = "CREATE TABLE IF NOT EXISTS events_{epoch:d} PARTITION OF events FOR VALUES IN ({epoch:d})"
_LOOK_UP = """
SELECT asked.person, known.epoch, asked.day, run.first_slot, length(run.zones)
FROM unnest(%b::bigint[], %b::integer[]) AS asked (person, day)
CROSS JOIN LATERAL (SELECT epoch FROM events WHERE person = asked.person LIMIT 1) AS known
LEFT JOIN LATERAL (
    SELECT first_slot, zones FROM events
    WHERE person = asked.person AND epoch = known.epoch AND day = asked.day OFFSET 0
) AS run ON true
"""
_INSERT = """
INSERT INTO events (person, epoch, day, first_slot, zones)
SELECT * FROM unnest(%b::bigint[], %b::integer[], %b::integer[], %b::smallint[], %b::bytea[])
"""


class PostgresSession:
    migrations: Sequence[Sequence[str]] = (
        (
            *SHARED_TABLES,
            "CREATE TABLE events (seq bigserial, person bigint, epoch integer, day integer,"
            " first_slot smallint, zones bytea NOT NULL, PRIMARY KEY (person, epoch, day, first_slot))"
            " PARTITION BY LIST (epoch)",
            "CREATE INDEX events_by_seq ON events (seq)",
            "CREATE TABLE files (key text, name text, content bytea, PRIMARY KEY (key, name))",
            "CREATE TABLE erasures (seq bigserial PRIMARY KEY, id bigint UNIQUE, person bigint)",
        ),
    )

    def __init__(self, url: str) -> None:
        try:
            self._options: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:
            raise InputError("the database URL must look like postgresql://user@host/name") from None
        # An unescaped @ or / ends a password early, and messages would quote the rest as a host or a name.
        if any("@" in self._options.get(part, "") for part in ("host", "port", "dbname")):
            raise InputError("in the database URL's password, write @ as %40 and / as %2F")
        self.name = f"PostgreSQL database {self._options.get('dbname', '')}".strip()
        self.shard = secrets.randbelow(1024)
        self._connection: psycopg.Connection[Any] | None = None
        self._in_transaction = False
        self._partitions: set[int] = set()

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        reused = self._connection is not None and not self._in_transaction
        try:
            if self._connection is None:
                self._connection = psycopg.connect(**self._options, autocommit=True)
                self._connection.execute(_SESSION_SETTINGS)
            cursor = self._connection.execute(sql.replace("?", "%s"), parameters, binary=True)
            return cursor.fetchall() if cursor.description else []
        except psycopg.Error as error:
            lost = self._connection is not None and self._connection.broken
            self.close()
            if reused and lost:  # the server restarted since the last use; outside a transaction we only read
                return self.run(sql, parameters)
            raise StoreError(f"{self.name}: {str(error).splitlines()[0]}") from None

    def has_schema(self) -> bool:
        found = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'meta'"
        return bool(self.run(found))

    @contextmanager
    def transaction(self, people: Collection[int] | None = None) -> Iterator[None]:
        self.run("BEGIN")
        self._in_transaction = True
        try:
            if people is None:
                self.run(f"SELECT pg_advisory_xact_lock({_GATE})")
            else:
                self.run(f"SELECT pg_advisory_xact_lock_shared({_GATE})")
                locks = "SELECT count(pg_advisory_xact_lock(person)) FROM unnest(%b::bigint[]) AS person"
                self.run(locks, (sorted(people),))
            yield
            self.run("COMMIT")
        except BaseException:
            if self._connection is not None:
                with suppress(StoreError):
                    self.run("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    @contextmanager
    def publishing(self) -> Iterator[None]:
        while not self.run(f"SELECT pg_try_advisory_lock({_PUBLISHER})")[0][0]:
            time.sleep(0.1)
        try:
            yield
        finally:
            with suppress(StoreError):
                self.run(f"SELECT pg_advisory_unlock({_PUBLISHER})")

    def prepare(self, epochs: Collection[int]) -> None:
        for epoch in set(epochs) - self._partitions:
            with self.transaction():
                self.run(_PARTITION.format(epoch=epoch))
            self._partitions.add(epoch)

    def look_up(self, uploads: Sequence[Run]) -> list[Any]:
        asked = {(upload.person, upload.day) for upload in uploads}
        return self.run(_LOOK_UP, [list(column) for column in zip(*asked, strict=True)])

    def insert(self, runs: Sequence[Run]) -> None:
        if runs:
            self.run(_INSERT, [list(column) for column in zip(*runs, strict=True)])

    def remove_person(self, person: int) -> None:
        self.run("DELETE FROM events WHERE person = ?", (person,))

    def remove_epoch(self, epoch: int) -> None:
        with self.transaction():
            self.run(f"DROP TABLE IF EXISTS events_{epoch:d}")

    def scrub(self) -> None:
        """Dead rows and the write-ahead log are the database server's to recycle."""

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None
        self._partitions.clear()
