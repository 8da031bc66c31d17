"""A study's folder: its terms, zones, tokens, journal and, unless PostgreSQL is named, its database."""

import json
import os
from dataclasses import dataclass, replace
from datetime import date, timedelta
from os import PathLike
from pathlib import Path

from waymask import InputError, Study, Zone
from waymask_server import tokens
from waymask_server.settings import Settings, read_toml, to_toml
from waymask_server.stores import Store, open_postgres, open_sqlite

STUDY_FILE, ZONES_FILE = "study.toml", "zones.json"
DATABASE_FILE, JOURNAL_FILE = "events.sqlite", "journal.sqlite"
DATABASE_VARIABLE = "WAYMASK_DATABASE_URL"
POSTGRES_MARKER = "uses-postgres"


@dataclass(frozen=True)
class StudyFolder:
    path: Path
    study: Study
    settings: Settings
    created: date

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "StudyFolder":
        """A database named in the environment takes the place of the one in study.toml."""
        folder, url = cls._read(Path(path)), os.environ.get(DATABASE_VARIABLE)
        return replace(folder, settings=replace(folder.settings, database=url)) if url else folder

    @classmethod
    def _read(cls, path: Path) -> "StudyFolder":
        if not (path / STUDY_FILE).is_file():
            raise InputError(f"not a study: it has no {STUDY_FILE}. `waymask-server init` makes one", path)
        return cls(path, *read_toml(path / STUDY_FILE, _read_zones(path / ZONES_FILE)))

    @property
    def join_token(self) -> str:
        return tokens.read_token(self.path / tokens.JOIN_FILE)

    @property
    def operator_token(self) -> str:
        return tokens.read_token(self.path / tokens.OPERATOR_FILE)

    def open_store(self) -> Store:
        """Once PostgreSQL has been used, a missing URL is refused: an empty store would publish nothing."""
        url, marker = self.settings.database, self.path / POSTGRES_MARKER
        if url:
            store = open_postgres(url, self.study)
            marker.touch(0o600)
            return store
        if marker.exists():
            raise InputError(
                f"this study is kept in PostgreSQL; set {DATABASE_VARIABLE}, or `database` in {STUDY_FILE}. "
                f"To move it to SQLite, delete {POSTGRES_MARKER} and restore a backup",
                self.path,
            )
        return open_sqlite(self.path / DATABASE_FILE, self.study)

    def open_journal(self) -> Store:
        """A second copy of the ledger and the erasures, which outlives the loss of the database."""
        return open_sqlite(self.path / JOURNAL_FILE, self.study, one_file=True)

    def closes_on(self, epoch: int) -> date:
        return self.study.days_of(epoch)[1] + timedelta(1 + self.settings.close_after_days)

    def closes_at(self, epoch: int) -> float:
        return self.start_of(self.closes_on(epoch))

    def due_on(self, epoch: int) -> date:
        """When the collector publishes by itself. A study made after the fact gets time for uploads too."""
        return max(self.closes_on(epoch), self.created + timedelta(1 + self.settings.close_after_days))

    def start_of(self, day: date) -> float:
        return float(self.study.calendar.edges(day)[0])


def create_study(
    path: str | PathLike[str], study: Study, settings: Settings | None = None, today: date | None = None
) -> StudyFolder:
    """`path` must be new or empty. `today` is the study's first day unless given."""
    path, settings = Path(path), settings or Settings()
    if path.exists() and any(path.iterdir()):
        raise InputError("this folder is not empty; name a new one", path)
    settings.check(study)
    settings.publication.check(study)
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o700)
    tokens.write_private(path / ZONES_FILE, json.dumps(study.to_map()["zones"], separators=(",", ":")))
    tokens.new_token(path / tokens.JOIN_FILE)
    tokens.new_token(path / tokens.OPERATOR_FILE)
    tokens.write_private(path / STUDY_FILE, to_toml(study, settings, today or study.start))
    return StudyFolder._read(path)


def _read_zones(path: Path) -> tuple[Zone, ...]:
    try:
        return tuple(_zone(**zone) for zone in json.loads(path.read_text("utf-8-sig")))
    except (KeyError, TypeError, ValueError):
        raise InputError("it is not as `waymask-server init` wrote it; put the original back", path) from None


def _zone(id: str, lat: float | None, lon: float | None, rings: list[list[list[float]]]) -> Zone:
    if lat is None or lon is None:
        return Zone(str(id))
    corners = tuple(tuple((float(x), float(y)) for x, y in ring) for ring in rings)
    return Zone(str(id), float(lat), float(lon), corners)
