"""study.toml: the terms that participants agree to, and the operator's own settings."""

import difflib
import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from waymask import Calendar, InputError, Study, Zone
from waymask_server.publication import PublicationSettings

VERSION = 1


@dataclass(frozen=True)
class Settings:
    query_epsilon: float = 0.0
    close_after_days: int = 3
    retain_days: int = 30
    max_keys: int = 1_000_000
    database: str | None = field(default=None, repr=False)
    publication: PublicationSettings = field(default_factory=PublicationSettings)

    def __post_init__(self) -> None:
        for name in ("close_after_days", "retain_days"):
            if not 0 <= getattr(self, name) <= 3660:
                raise InputError(f"{name} must be from 0 to 3660, not {getattr(self, name)}")
        if self.max_keys < 1:
            raise InputError(f"max_keys must be 1 or more, not {self.max_keys}")

    def check(self, study: Study) -> None:
        if not 0 <= self.query_epsilon < study.epsilon:
            raise InputError(
                f"query_epsilon must be at least 0 and below the study's epsilon of {study.epsilon:g}, "
                f"not {self.query_epsilon:g}"
            )


# Each table's keys, with their type and the comment that explains them.
_TABLES: dict[str, dict[str, tuple[type, str]]] = {
    "study": {
        "name": (str, "participants agree to this table and zones.json: both are fixed once served"),
        "tz": (str, "days start at 04:00 by this clock"),
        "slot_minutes": (int, ""),
        "start": (date, ""),
        "days": (int, ""),
        "epoch_days": (int, "the life of a pseudonym, and the span of a publication"),
        "epsilon": (float, "the most that a device which stays throughout can pay"),
        "delta": (float, ""),
    },
    "collector": {
        "query_epsilon": (float, "the part of epsilon kept for noisy queries; epochs share the rest"),
        "close_after_days": (int, "how long an epoch waits for late uploads"),
        "retain_days": (int, "events are deleted this long after their epoch is published"),
        "max_keys": (int, "an epoch takes no new keys past a secret point from this to twice this"),
        "database": (str, "a postgresql:// URL, or set WAYMASK_DATABASE_URL; SQLite if neither"),
    },
    "publication": {
        "model": (str, "gravity or onthemap"),
        "cap": (int, "trips counted of one key in one epoch"),
        "bridge_minutes": (int, "the longest gap inside a trip"),
        "bands": (tuple, 'when bands of the day start, such as ["07:00", "10:00", "16:00"]'),
        "weekends": (bool, "publish weekdays and weekends apart"),
        "draws": (int, "posterior replicates"),
        "prior": (Path, "a file of public flows: origin,destination,count"),
        "expand_to": (Path, "a file of public populations: id,population"),
    },
}
_TYPE_NAMES = {
    str: "text in quotes",
    Path: "a file's name in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    date: "a date such as 2027-01-04",
    tuple: "a list of texts in quotes",
}


def to_toml(study: Study, settings: Settings, created: date) -> str:
    values = {**vars(study), **asdict(study.calendar), **vars(settings), **vars(settings.publication)}
    lines = [f"version = {VERSION}", f"created = {created}"]
    for table, keys in _TABLES.items():
        lines += ["", f"[{table}]"]
        for key, (_, comment) in keys.items():
            line = f'# {key} = ""' if values[key] is None else f"{key} = {_spell(values[key])}"
            lines.append(f"{line:<24}  # {comment}" if comment else line)
    return "\n".join(lines) + "\n"


def _spell(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    plain = str(value.absolute()) if isinstance(value, Path) else value
    return json.dumps(plain, ensure_ascii=False).replace("\x7f", r"\u007f")


def read_toml(path: Path, zones: tuple[Zone, ...]) -> tuple[Study, Settings, date]:
    """The study, the settings, and the day on which the study was made."""
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
        if _typed("version", document.get("version"), int, path.parent) > VERSION:
            raise InputError("it was written by a newer Waymask; update this one")
        _refuse_unknown(document, ["version", "created", *_TABLES], "the top")
        terms, collector, publication = (_table(document, name, path.parent) for name in _TABLES)
        if missing := _TABLES["study"].keys() - terms.keys():
            raise InputError(f"[study] lacks {', '.join(sorted(missing))}")
        calendar = Calendar(terms.pop("tz"), terms.pop("slot_minutes"))
        study = Study(calendar=calendar, zones=zones, **terms)
        settings = Settings(publication=PublicationSettings(**publication), **collector)
        settings.check(study)
        return study, settings, _typed("created", document.get("created"), date, path.parent)
    except (ValueError, RecursionError) as error:
        raise InputError(str(error), path) from None


def _table(document: Mapping[str, Any], name: str, folder: Path) -> dict[str, Any]:
    table = document.get(name, {})
    if not isinstance(table, dict):
        raise InputError(f"{name} must be a table, headed [{name}]")
    _refuse_unknown(table, list(_TABLES[name]), f"[{name}]")
    return {key: _typed(key, value, _TABLES[name][key][0], folder) for key, value in table.items()}


def _refuse_unknown(table: Mapping[str, Any], known: list[str], where: str) -> None:
    for key in table.keys() - known:
        homes = [name for name, keys in _TABLES.items() if key in keys]
        near = difflib.get_close_matches(key.lower(), known, 1)
        hint = f"; it belongs under [{homes[0]}]" if homes else f"; did you mean {near[0]}?" if near else ""
        raise InputError(f"{where} has no setting {key!r}{hint}")


def _typed(key: str, value: Any, expected: type, folder: Path) -> Any:
    if expected is float and type(value) is int:
        return float(value)
    if expected is Path and type(value) is str:
        return folder / value if value else None
    if expected is date and type(value) is str:
        with suppress(ValueError):
            return date.fromisoformat(value)
    if expected is tuple and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return tuple(value)
    if type(value) is not expected:
        raise InputError(f"{key} must be {_TYPE_NAMES[expected]}")
    return value
