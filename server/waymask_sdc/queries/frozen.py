"""A table that never changes, with the one history of what it has answered.

Each decision is one SQLite write transaction: catch up with the history, decide, and record. An answer is
returned only after the commit, so analysts, threads and processes all act as one, across restarts too.
A refusal writes nothing. The file holds the secret values, and is readable by its owner alone.
"""

import io
import json
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from decimal import Context, Decimal
from pathlib import Path

import numpy as np
import polars as pl

from waymask.errors import InputError, WaymaskError
from waymask_files import find_column, row_of
from waymask_sdc.microdata import identifiers
from waymask_sdc.microdata.columns import Mask
from waymask_sdc.queries.auditor import Auditor
from waymask_sdc.queries.bounded import Prior
from waymask_sdc.queries.columns import (
    Secret,
    exact_answer,
    fields_of,
    members_of,
    public_columns,
    secret_values,
)
from waymask_sdc.queries.language import parse
from waymask_sdc.tables.figures import Source

VERSION = 1
FILE = "frozen.sqlite"
MAX_PEOPLE = 1_000_000
MAX_ANSWERS = 5000
MAX_ANSWERS_TIMES_PEOPLE = 100_000_000
LOCK_WAIT_S = 60
MEAN_DIGITS = 15

_SCHEMA = f"""
PRAGMA user_version = {VERSION};
CREATE TABLE public (parquet BLOB NOT NULL);
CREATE TABLE secrets (name TEXT PRIMARY KEY, audit TEXT NOT NULL, floats BLOB NOT NULL);
CREATE TABLE history (
    number INTEGER PRIMARY KEY, time_s REAL NOT NULL, analyst TEXT NOT NULL, query TEXT NOT NULL,
    secret TEXT NOT NULL, members BLOB NOT NULL, answer TEXT NOT NULL, UNIQUE (secret, members)
);
"""


class HistoryError(WaymaskError):
    """The history could not be read or written, so nothing was answered."""


@dataclass(frozen=True)
class Reply:
    """Either an `answer` or a `refusal`. How many `people` the query chose is public anyway."""

    people: int
    answer: Decimal | None = None
    refusal: str | None = None


def freeze(
    rows: pl.DataFrame,
    folder: str | Path,
    public: Sequence[str],
    *,
    sums: Sequence[str] = (),
    maxima: Sequence[str] = (),
    bounded: Mapping[str, Prior] | None = None,
    person: str | None = None,
    unbounded: bool = False,
    source: Source = None,
) -> None:
    """Keep the named columns of `rows`, one row a person, in `folder`, with an empty history.

    Nobody may have two rows, by `person` or else by a column named like a person's id; "" skips that check.
    `unbounded` is the owner's word that analysts know of no bound, other than 0, that the values reach.
    """
    declared = [(name, Secret("sum")) for name in sums] + [(name, Secret("max")) for name in maxima]
    declared += [(name, Secret("sum", prior)) for name, prior in (bounded or {}).items()]
    names = [find_column(rows.columns, name, source) for name in (*public, *(name for name, _ in declared))]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"{twice[0]!r} is declared twice. A column is public, or has sums, or maxima: they do not mix"
        )
    if not public or not declared:
        raise InputError("declare at least one public column, and one to be summed or maximised")
    if person is None:
        person = identifiers.person_by_name(rows, names[len(public) :])
    _check_people(rows, person and find_column(rows.columns, person, source), source)
    secrets = []
    for name, (_, secret) in zip(names[len(public) :], declared, strict=True):
        values = secret_values(rows, name, secret, unbounded, source)
        secrets.append((name, json.dumps(asdict(secret)), values.astype("<f8").tobytes()))
    public_columns(rows, names[: len(public)]).write_parquet(parquet := io.BytesIO())

    Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        (draft := Path(drafts, FILE)).touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as database, database:
            database.executescript(_SCHEMA)
            database.execute("INSERT INTO public VALUES (?)", [parquet.getvalue()])
            database.executemany("INSERT INTO secrets VALUES (?, ?, ?)", secrets)
        try:
            os.link(draft, Path(folder, FILE))
        except FileExistsError:
            raise InputError(
                "it holds a frozen table, and a new one would forget its history", folder
            ) from None


def _check_people(rows: pl.DataFrame, person: str | None, source: Source) -> None:
    if not 1 <= rows.height <= MAX_PEOPLE:
        raise InputError(f"a frozen table has 1 to {MAX_PEOPLE:,} rows, not {rows.height:,}", source)
    identifiers.require_one_epoch(rows, person, source)
    if person and not (first := rows[person].is_first_distinct()).all():
        row = (~first).arg_true()[0]
        cause = f"{person} {rows[person][row]!r} has a second row; add up each person's rows first"
        cause += ". If that column is not people, pass --person ''"
        raise InputError(cause, source, row_of(source, row))


class FrozenTable:
    """Open with `with`. One object may serve many threads."""

    def __init__(self, folder: str | Path) -> None:
        self._path, self._lock = Path(folder, FILE), threading.Lock()
        if not self._path.is_file():
            raise InputError("there is no frozen table here; make one with `waymask-sdc freeze`", folder)
        self._database = sqlite3.connect(
            self._path, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )
        with self._transaction("BEGIN") as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) != VERSION:
                raise InputError(
                    f"its format is version {version}, and this Waymask reads {VERSION}", self._path
                )
            self._public = pl.read_parquet(database.execute("SELECT parquet FROM public").fetchone()[0])
            secrets = database.execute("SELECT name, audit, floats FROM secrets").fetchall()
        self._database.execute("PRAGMA synchronous = EXTRA")
        self.people, self.fields = self._public.height, fields_of(self._public)
        self.secrets = {name: _secret_of(json.loads(audit)) for name, audit, _ in secrets}
        self._values = {name: np.frombuffer(floats, "<f8") for name, _, floats in secrets}
        self._auditors: dict[str, tuple[Auditor, int]] = {}  # with how many answers each has seen

    def __enter__(self) -> "FrozenTable":
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._database.close()

    def ask(self, text: str, analyst: str = "owner") -> Reply:
        query = parse(text, self.fields)
        members = members_of(self._public, query.condition)
        people = int(members.sum())
        if query.statistic == "count":
            return Reply(people, Decimal(people))
        try:
            name = find_column(list(self.secrets), query.column or "")
        except InputError:
            raise InputError(
                f"{query.statistic} takes one of the columns {', '.join(self.secrets)}"
            ) from None
        if query.statistic not in self.secrets[name].statistics:
            allowed = " and ".join(self.secrets[name].statistics)
            return Reply(
                people, refusal=f"{name} has only {allowed}, as sums and maxima together disclose more"
            )
        if not people:
            return Reply(people, refusal="it chooses nobody")
        with self._transaction("BEGIN IMMEDIATE"):
            reply = self._decide(name, members, text, analyst)
        if query.statistic == "mean" and reply.answer is not None:
            return Reply(people, Context(prec=MEAN_DIGITS).divide(reply.answer, people))
        return reply

    def history(self) -> pl.DataFrame:
        """Each query that told something, in order. A mean is recorded as its sum."""
        with self._transaction("BEGIN") as database:
            rows = database.execute(
                "SELECT strftime('%Y-%m-%dT%H:%M:%SZ', time_s, 'unixepoch'), analyst, query, answer "
                "FROM history ORDER BY number"
            ).fetchall()
        return pl.DataFrame(
            rows, dict.fromkeys(["time", "analyst", "query", "answer"], pl.String), orient="row"
        )

    def _decide(self, name: str, members: Mask, text: str, analyst: str) -> Reply:
        people, packed = int(members.sum()), np.packbits(members).tobytes()
        known = self._database.execute(
            "SELECT answer FROM history WHERE secret = ? AND members = ?", [name, packed]
        )
        if earlier := known.fetchone():
            return Reply(people, Decimal(earlier[0]))
        auditor, answered = self._caught_up(name)
        if answered >= min(MAX_ANSWERS, MAX_ANSWERS_TIMES_PEOPLE // self.people):
            return Reply(people, refusal=f"{name} has had {answered:,} answers, the most that can be audited")
        if refusal := auditor.refusal(members):
            return Reply(people, refusal=refusal)
        answer = exact_answer(self.secrets[name].statistic, self._values[name][members])
        row = time.time(), analyst, text, name, packed, str(answer)
        self._database.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        return Reply(people, answer)

    def _caught_up(self, name: str) -> tuple[Auditor, int]:
        """The auditor learns only from committed rows, so a failed commit leaves it right."""
        auditor, seen = self._auditors.pop(name, (self.secrets[name].auditor(self.people), 0))
        news = self._database.execute(
            "SELECT members, answer FROM history WHERE +secret = ? ORDER BY number LIMIT -1 OFFSET ?",
            [name, seen],
        ).fetchall()
        if news:
            packed = np.array([np.frombuffer(members, np.uint8) for members, _ in news])
            sets = np.unpackbits(packed, axis=1, count=self.people).view(bool)
            auditor.record(sets, [Decimal(answer) for _, answer in news])
        self._auditors[name] = auditor, seen + len(news)
        return self._auditors[name]

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                self._database.execute(begin)
                yield self._database
        except sqlite3.Error as error:
            raise HistoryError(f"{self._path} cannot be used ({error}), so nothing was answered") from None


def _secret_of(audit: dict) -> Secret:
    prior = audit["prior"]
    shares = prior and {int(value): share for value, share in prior["shares"].items()}
    return Secret(audit["statistic"], prior and Prior(shares, prior["change"], prior["risk"]))
