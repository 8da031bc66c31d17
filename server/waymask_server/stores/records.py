"""What must outlive a restore: the ledger with its files, and the holds on spending.

Methods that write are called inside `Store.exclusive()`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass

from waymask_server.publication import Cost
from waymask_server.stores.session import Session


@dataclass(frozen=True)
class Entry:
    """One charge to the privacy budget: an epoch's publication or, with no epoch, a query."""

    key: str
    epoch: int | None
    cost: Cost
    time_s: float


class Records:
    def __init__(self, session: Session) -> None:
        self._run = session.run

    def entries(self) -> list[Entry]:
        return self._select("ORDER BY time_s, epoch, key")

    def entry(self, key: str) -> Entry | None:
        return next(iter(self._select("WHERE key = ?", key)), None)

    def _select(self, clause: str, *parameters: str) -> list[Entry]:
        columns = "key, epoch, time_s, epsilon, delta, unit, cap, model"
        rows = self._run(f"SELECT {columns} FROM ledger {clause}", parameters)
        return [Entry(key, epoch, Cost(*cost), time_s) for key, epoch, time_s, *cost in rows]

    def add(self, entry: Entry, files: Mapping[str, bytes]) -> None:
        self._run(
            "INSERT INTO ledger (key, epoch, time_s, epsilon, delta, unit, cap, model)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (entry.key, entry.epoch, entry.time_s, *astuple(entry.cost)),
        )
        for name, content in files.items():
            self._run("INSERT INTO files VALUES (?, ?, ?)", (entry.key, name, content))
        self.lift_hold(entry.key)

    def files(self, key: str) -> dict[str, bytes]:
        return dict(self._run("SELECT name, content FROM files WHERE key = ? ORDER BY name", (key,)))

    def published_epochs(self) -> list[int]:
        """Those whose files are here."""
        rows = self._run(
            "SELECT epoch FROM ledger WHERE epoch IS NOT NULL"
            " AND EXISTS (SELECT 1 FROM files WHERE files.key = ledger.key) ORDER BY epoch"
        )
        return [epoch for (epoch,) in rows]

    def published_file(self, epoch: int, name: str) -> bytes | None:
        rows = self._run(
            "SELECT content FROM files JOIN ledger USING (key) WHERE epoch = ? AND name = ?", (epoch, name)
        )
        return rows[0][0] if rows else None

    def holds(self) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM holds")}

    def hold(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._run("INSERT INTO holds VALUES (?) ON CONFLICT DO NOTHING", (key,))

    def lift_hold(self, key: str) -> None:
        self._run("DELETE FROM holds WHERE key = ?", (key,))
