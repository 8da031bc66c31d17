"""A Guard's one SQLite file. All SQL is here, and all of it runs inside `transaction`."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from waymask.errors import InputError, WaymaskError
from waymask.places import NOWHERE, Place, Setting, Window
from waymask.places.readings import READING, Readings
from waymask.study import Calendar

FILE_NAME = "guard.sqlite"
VERSION = 1
_APPLICATION_ID = 0x574D4744
_WAIT_S = 120  # the other process may be planning

# A `day` is a date's ordinal.
_SCHEMA = (
    "CREATE TABLE records (name TEXT PRIMARY KEY, value BLOB NOT NULL)",
    "CREATE TABLE places (id INTEGER PRIMARY KEY, value BLOB NOT NULL)",
    "CREATE TABLE readings (day INTEGER PRIMARY KEY, counts INTEGER NOT NULL, value BLOB NOT NULL)",
    "CREATE TABLE outputs (day INTEGER PRIMARY KEY, value BLOB NOT NULL)",
    "CREATE TABLE uploads (day INTEGER PRIMARY KEY, zones BLOB)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Store:
    def __init__(self, folder: Path | None, calendar: Calendar | None, durable: bool) -> None:
        self._path = _private_file(folder) if folder else ":memory:"
        self._lock = threading.Lock()
        self._db = sqlite3.connect(self._path, timeout=_WAIT_S, isolation_level=None, check_same_thread=False)
        try:
            with self._readable_errors():
                # EXTRA also syncs the journal's removal, so a power cut cannot undo a toss that was seen.
                self._db.execute(f"PRAGMA synchronous = {'EXTRA' if durable else 'OFF'}")
                self._db.execute("PRAGMA fullfsync = ON")
                self._db.execute("PRAGMA secure_delete = ON")
            with self.transaction():
                self.calendar = self._open(calendar)
        except WaymaskError:
            self._db.close()
            raise

    def _open(self, wanted: Calendar | None) -> Calendar:
        if not self._one("SELECT count(*) FROM sqlite_master"):
            for statement in _SCHEMA:
                self._db.execute(statement)
            self.put("calendar", asdict(wanted or Calendar()))
        if self._one("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError("this is not a Waymask device's file", self._path)
        if self._one("PRAGMA user_version") > VERSION:
            raise InputError("a newer Waymask wrote this; update Waymask", self._path)
        calendar = Calendar(**self.get("calendar"))
        if wanted not in (None, calendar):
            raise InputError(
                f"it keeps {calendar.slot_minutes}-minute slots in {calendar.tz}, which cannot change",
                self._path,
            )
        return calendar

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator["Store"]:
        """One thread of one process at a time; all or nothing."""
        with self._lock, self._readable_errors():
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield self

    @contextmanager
    def _readable_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise WaymaskError(f"{self._path}: {error}") from None

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def get(self, name: str) -> Any:
        value = self._one("SELECT value FROM records WHERE name = ?", name)
        return value and msgpack.unpackb(value)

    def put(self, name: str, value: Any) -> None:
        self._db.execute("REPLACE INTO records VALUES (?, ?)", (name, msgpack.packb(value)))

    def drop(self, *names: str) -> None:
        self._db.executemany("DELETE FROM records WHERE name = ?", zip(names))

    def places(self) -> list[Place]:
        """In the order of their ids."""
        rows = self._db.execute("SELECT value FROM places ORDER BY id")
        return [place_from_map(msgpack.unpackb(value)) for (value,) in rows]

    def put_places(self, places: Iterable[Place]) -> None:
        rows = ((place.id, msgpack.packb(place, default=vars)) for place in places)
        self._db.executemany("REPLACE INTO places VALUES (?, ?)", rows)

    def drop_places(self, ids: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM places WHERE id = ?", zip(ids))

    def new_place_id(self) -> int:
        """Never one that was used before."""
        id = (self.get("last place") or NOWHERE) + 1
        self.put("last place", id)
        return id

    def readings(self, first_day: int = 0, last_day: int = 10**7) -> Readings:
        query = "SELECT value FROM readings WHERE day BETWEEN ? AND ? ORDER BY day"
        return np.frombuffer(
            b"".join(row[0] for row in self._db.execute(query, (first_day, last_day))), READING
        )

    def put_readings(self, day: int, readings: Readings, counts: bool) -> None:
        """`counts`: whether the day is whole enough to learn from."""
        self._db.execute("REPLACE INTO readings VALUES (?, ?, ?)", (day, counts, readings.tobytes()))

    def days(self, counting_only: bool = False) -> list[int]:
        """The days that have readings, oldest first."""
        rows = self._db.execute("SELECT day FROM readings WHERE counts >= ? ORDER BY day", (counting_only,))
        return [day for (day,) in rows]

    def drop_readings(self, before_day: int) -> None:
        self._db.execute("DELETE FROM readings WHERE day < ?", (before_day,))

    def outputs(self, first: int, end: int) -> NDArray[np.int64]:
        """The place released in each of the slots numbered `first` to `end` - 1, or NOWHERE."""
        slots = self.calendar.slots
        first_day, end_day = first // slots, -(-max(end, first) // slots)
        days = np.full((end_day - first_day, slots), NOWHERE, np.int64)
        query = "SELECT day, value FROM outputs WHERE day >= ? AND day < ?"
        for day, value in self._db.execute(query, (first_day, end_day)):
            days[day - first_day] = np.frombuffer(value, "<i4")
        return days.ravel()[first % slots :][: max(end - first, 0)]

    def put_outputs(self, first: int, places: NDArray[np.int64]) -> None:
        """Store the slots from `first` on. Whatever was stored after them is dropped."""
        slots = self.calendar.slots
        first_day = first // slots
        whole = np.concatenate([self.outputs(first_day * slots, first), places])
        days = np.append(whole, [NOWHERE] * (-len(whole) % slots)).astype("<i4").reshape(-1, slots)
        self._db.execute("DELETE FROM outputs WHERE day >= ?", (first_day,))
        rows = ((day, values.tobytes()) for day, values in enumerate(days, first_day))
        self._db.executemany("INSERT INTO outputs VALUES (?, ?)", rows)

    def drop_outputs(self, before_day: int) -> None:
        self._db.execute("DELETE FROM outputs WHERE day < ?", (before_day,))

    def uploads(self) -> dict[int, bytes | None]:
        """The study's days that are done with: the zones that were sent, or None if they were refused."""
        return dict(self._db.execute("SELECT day, zones FROM uploads ORDER BY day"))

    def put_upload(self, day: int, zones: bytes | None) -> None:
        self._db.execute("INSERT OR IGNORE INTO uploads VALUES (?, ?)", (day, zones))

    def drop_uploads(self) -> None:
        self._db.execute("DELETE FROM uploads")

    def drop_personal_data(self) -> None:
        for table in ("places", "readings", "outputs"):
            self._db.execute(f"DELETE FROM {table}")


def place_from_map(fields: Mapping[str, Any]) -> Place:
    window = fields["window"] and Window(**fields["window"])
    return Place(**{**fields, "setting": Setting(fields["setting"]), "window": window})


def _private_file(folder: Path) -> Path:
    """SQLite gives its journal the mode of the file."""
    path = folder / FILE_NAME
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        # Closing a descriptor would drop the locks that this process holds on the file, so never reopen it.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        path.chmod(0o600)
    except OSError as error:
        cause = "this is a file, not a folder" if folder.is_file() else error.strerror or str(error)
        raise InputError(cause, folder) from None
    return path
