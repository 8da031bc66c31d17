"""A study's database. Each method that writes is one transaction, durable when it returns."""

import functools
import hmac
import math
import secrets
import tempfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from waymask import InputError, Study
from waymask_server.stores.admission import Known, Refusal, Run, Tally, admit
from waymask_server.stores.blocks import read_blocks
from waymask_server.stores.records import Entry, Records
from waymask_server.stores.session import Session
from waymask_server.stores.sqlite import SqliteSession, copy_store
from waymask_server.trips import EventBlock

_READ_PERSON = "SELECT person, epoch, day, first_slot, zones FROM events WHERE person = ?"
_COUNTS = tuple(vars(Tally()))
_READ_TALLIES = f"SELECT epoch, {', '.join(f'sum({name})' for name in _COUNTS)} FROM tallies"
_ADD_TO_TALLY = (
    f"INSERT INTO tallies (epoch, shard, {', '.join(_COUNTS)}) VALUES (?, ?{', ?' * len(_COUNTS)})"
    " ON CONFLICT (epoch, shard) DO UPDATE SET "
    + ", ".join(f"{name} = tallies.{name} + excluded.{name}" for name in _COUNTS)
)


def open_sqlite(path: Path, study: Study, one_file: bool = False) -> "Store":
    return Store(SqliteSession(path, one_file), study)


@contextmanager
def open_copy(path: Path, study: Study, scratch: Path) -> Iterator["Store"]:
    """A backup or a journal. Opening may migrate it, so it is first copied into the folder `scratch`."""
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".restoring.") as folder:
        copy_store(path, Path(folder, "copy"))
        session = SqliteSession(Path(folder, "copy"), one_file=True)
        session.name = str(path)
        with Store(session, study) as store:
            yield store


def open_postgres(url: str, study: Study) -> "Store":
    from waymask_server.stores.postgres import PostgresSession

    return Store(PostgresSession(url), study)


class Store:
    """Blocking, and for one thread at a time. Opening it brings its schema up to date."""

    def __init__(self, session: Session, study: Study) -> None:
        self.session, self.study, self.records = session, study, Records(session)
        self.key_limit = functools.cache(self._key_limit)
        try:
            self._migrate()
            self._check_study()
        except BaseException:
            session.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.close()

    def _migrate(self) -> None:
        migrations = self.session.migrations
        if self._version() == len(migrations):
            return
        with self.exclusive():
            version = self._version()
            if version > len(migrations):
                raise InputError("it was written by a newer Waymask; update this one", self.session.name)
            if not version:
                self.session.run("CREATE TABLE meta (name text PRIMARY KEY, value text)")
                self.set_meta("secret", secrets.token_hex(16))
                self.set_meta("identity", secrets.token_hex(8))
                self.renew_generation()
            for statements in migrations[version:]:
                for statement in statements:
                    self.session.run(statement)
            self.set_meta("version", str(len(migrations)))

    def _version(self) -> int:
        return int(self.meta("version") or 0) if self.session.has_schema() else 0

    def _check_study(self) -> None:
        if self.meta("study") not in (None, self.study.id):
            raise InputError(
                "it belongs to a study with other terms. If it is this study's, undo the change to [study] "
                "or zones.json, which are fixed once it has been served, or make a new study",
                self.session.name,
            )

    def bind(self) -> None:
        """Tie this database to the study's terms, for good."""
        if self.meta("study") is None:
            with self.exclusive():
                self._check_study()
                self.set_meta("study", self.study.id)

    def meta(self, name: str) -> str | None:
        rows = self.session.run("SELECT value FROM meta WHERE name = ?", (name,))
        return rows[0][0] if rows else None

    def set_meta(self, name: str, value: str) -> None:
        upsert = "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        self.session.run(upsert, (name, value))

    def renew_generation(self) -> None:
        """End the feed's cursors: they count along a history that this database no longer shares."""
        self.set_meta("generation", secrets.token_hex(4))

    def exclusive(self) -> AbstractContextManager[None]:
        """A transaction that sees every earlier write, and keeps all other writers out."""
        return self.session.transaction()

    def add(self, uploads: Sequence[Run], max_keys: int | None = None) -> list[int | Refusal]:
        """For each upload, the released slots newly stored, or why it was refused."""
        epochs = {upload.epoch for upload in uploads}
        self.session.prepare(epochs)
        with self.session.transaction({upload.person for upload in uploads}):
            return self._admit(uploads, self.tallies(min(epochs), max(epochs)), max_keys)

    def add_restored(self, runs: Sequence[Run], erased: Callable[[], Container[int]]) -> int:
        """Bring back events, into sealed epochs too. Returns the released slots stored.

        `erased` names the people to leave out; it is asked while no erasure can be under way.
        """
        self.session.prepare({run.epoch for run in runs})
        with self.exclusive():
            gone, tallies = erased(), self.tallies()
            runs = [run for run in runs if run.person not in gone and not tallies[run.epoch].expired]
            outcomes = self._admit(runs, defaultdict(Tally), None) if runs else []
        return sum(outcome for outcome in outcomes if isinstance(outcome, int))

    def _admit(
        self, uploads: Sequence[Run], tallies: Mapping[int, Tally], max_keys: int | None
    ) -> list[int | Refusal]:
        admitted = admit(
            uploads, self._known(uploads), tallies, lambda epoch: self.key_limit(epoch, max_keys)
        )
        self.session.insert(admitted.runs)
        self._count(admitted.changes)
        return admitted.outcomes

    def _known(self, uploads: Sequence[Run]) -> Known:
        known = Known()
        for person, epoch, day, first_slot, size in self.session.look_up(uploads):
            known.epoch[person] = epoch
            if size:
                known.spans.setdefault((person, day), []).append((first_slot, first_slot + size // 4))
        return known

    def _key_limit(self, epoch: int, max_keys: int | None) -> float:
        """A secret number from `max_keys` up to twice that.

        Were it known, filling the epoch with made-up keys would count the real ones exactly.
        """
        if max_keys is None:
            return math.inf
        digest = hmac.digest(str(self.meta("secret")).encode(), f"{epoch} {max_keys}".encode(), "sha256")
        return max_keys + int.from_bytes(digest) % max_keys

    def tallies(self, first: int = 0, last: int = 2**31 - 1) -> dict[int, Tally]:
        """By epoch; one with nothing to count reads as zeros."""
        rows = self.session.run(f"{_READ_TALLIES} WHERE epoch BETWEEN ? AND ? GROUP BY epoch", (first, last))
        return defaultdict(Tally, {epoch: Tally(*map(int, counts)) for epoch, *counts in rows})

    def _count(self, changes: Mapping[int, Tally]) -> None:
        for epoch, change in sorted(changes.items()):
            if any(counts := vars(change).values()):
                self.session.run(_ADD_TO_TALLY, (epoch, self.session.shard, *counts))

    def erase(self, erasures: Mapping[int, int], max_unknown: float = math.inf) -> dict[int, int]:
        """Remove people's events, and return the erasures recorded. Both map a random id to a pseudonym.

        An id seen before is passed over. A key that is not known is recorded too, as a backup may
        hold it, until there are `max_unknown` records.
        """
        recorded = {}
        changes: dict[int, Tally] = defaultdict(Tally)
        with self.session.transaction(set(erasures.values())):
            has_room = self.session.run("SELECT coalesce(max(seq), 0) FROM erasures")[0][0] < max_unknown
            for id, person in erasures.items():
                runs = [Run(*row) for row in self.session.run(_READ_PERSON, (person,))]
                if (runs or has_room) and self._record_erasure(id, person):
                    recorded[id] = person
                if runs and id in recorded:
                    self.session.remove_person(person)
                    changes[runs[0].epoch].erased += 1
                    changes[runs[0].epoch].events -= sum(run.released for run in runs)
            self._count(changes)
        return recorded

    def _record_erasure(self, id: int, person: int) -> bool:
        insert = "INSERT INTO erasures (id, person) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id"
        return bool(self.session.run(insert, (id, person)))

    def erasures(self) -> dict[int, int]:
        return self.erasures_after(0)[1]

    def erasures_after(self, seq: int) -> tuple[int, dict[int, int]]:
        """The last erasure's sequence number, and the erasures after `seq`."""
        rows = self.session.run("SELECT seq, id, person FROM erasures WHERE seq > ? ORDER BY seq", (seq,))
        return rows[-1][0] if rows else seq, {id: person for _, id, person in rows}

    def charge(self, entry: Entry, files: Mapping[str, bytes]) -> None:
        """Called inside `exclusive()`."""
        self.records.add(entry, files)
        if entry.epoch is not None:
            self.seal(entry.epoch)

    def seal(self, epoch: int) -> None:
        """From now on the epoch's uploads are dropped. Called inside `exclusive()`."""
        if not self.tallies(epoch, epoch)[epoch].sealed:
            self._count({epoch: Tally(sealed=1)})

    def expire(self, epoch: int) -> None:
        """Delete a sealed epoch's events."""
        self.session.remove_epoch(epoch)
        self.session.scrub()
        with self.exclusive():
            tally = self.tallies(epoch, epoch)[epoch]
            self._count({epoch: Tally(events=-tally.events, expired=1 - tally.expired)})

    def blocks(self, epoch: int) -> Iterator[EventBlock]:
        return read_blocks(self.session, epoch, self.study.calendar.slots)

    def horizon(self) -> int:
        """A sequence number at or below which no run can still appear."""
        with self.exclusive():
            return self.session.run("SELECT coalesce(max(seq), 0) FROM events")[0][0]

    def runs_between(self, after: int, horizon: int, limit: int) -> tuple[list[Run], int]:
        """Runs in the order they were stored, and the last one's sequence number."""
        rows = self.session.run(
            "SELECT seq, person, epoch, day, first_slot, zones FROM events"
            " WHERE seq > ? AND seq <= ? AND zones IS NOT NULL ORDER BY seq LIMIT ?",
            (after, horizon, limit),
        )
        return [Run(*row[1:]) for row in rows], rows[-1][0] if rows else after
