"""The privacy budget: what has been spent on a device that stayed throughout, and what may still be.

A draw becomes visible only through the transaction that records its cost under a key, and a key is
recorded once. So a crash or a lost race discards a draw that nobody has seen, and every later caller
gets the stored bytes. Costs add up (basic composition), exactly, as the decimals they print as.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction

from waymask import InputError, WaymaskError
from waymask_server.folder import StudyFolder
from waymask_server.publication import Cost
from waymask_server.recovery import QUERIES, copy_ledger, epoch_key, open_reconciled
from waymask_server.stores import Entry, Store

__all__ = ["BudgetError", "Cost", "Entry", "Ledger", "Receipt", "Spent", "open_ledger", "spent_on"]

Files = dict[str, bytes]
EXACT = Cost(0.0, 0.0, "none: outside the guarantee", 0, "exact")
"""Marks a handing out of exact data, which no ε describes. It counts against no limit."""


class BudgetError(WaymaskError):
    """The charge would pass a limit, or waits for the operator's word."""


@dataclass(frozen=True)
class Receipt:
    entry: Entry
    files: Files


@dataclass(frozen=True)
class Spent:
    """`epsilon` includes `query_epsilon`."""

    epsilon: float
    delta: float
    query_epsilon: float


def spent_on(entries: list[Entry]) -> Spent:
    return Spent(
        float(_total(entry.cost.epsilon for entry in entries)),
        float(_total(entry.cost.delta for entry in entries)),
        float(_total(entry.cost.epsilon for entry in entries if entry.epoch is None)),
    )


def note_exact(store: Store, what: str, now_s: float) -> None:
    """Mark in the ledger, once under the name `what`, that exact data were handed to the operator."""
    if not store.records.entry(what):
        with store.exclusive():
            if not store.records.entry(what):
                store.charge(Entry(what, None, EXACT, now_s), {})


def epoch_share(folder: StudyFolder) -> tuple[float, float]:
    """The ε and δ of each epoch, rounded down."""
    study = folder.study
    epsilon = _total([study.epsilon, -folder.settings.query_epsilon])
    return _at_most(epsilon / study.epochs), _at_most(_total([study.delta]) / study.epochs)


def _total(values: Iterable[float]) -> Fraction:
    return sum((Fraction(str(value)) for value in values), Fraction())


def _at_most(limit: Fraction) -> float:
    value = float(limit)
    while _total([value]) > limit:
        value = math.nextafter(value, 0)
    return value


@contextmanager
def open_ledger(folder: StudyFolder, now_s: float | None = None) -> Iterator["Ledger"]:
    with open_reconciled(folder, now_s) as (store, journal):
        yield Ledger(folder, store, journal)


class Ledger:
    def __init__(self, folder: StudyFolder, store: Store, journal: Store) -> None:
        self.folder, self.store, self._journal = folder, store, journal

    def entries(self) -> list[Entry]:
        return self.store.records.entries()

    def spent(self) -> Spent:
        return spent_on(self.entries())

    def charge_query(self, key: str, cost: Cost, draw: Callable[[], Files], now_s: float) -> Receipt:
        """The stored answer to the question named `key`; failing that, `draw()`, charged at `cost`."""
        planned = cost.epsilon, cost.delta
        return self._charge(f"query {key}", None, planned, lambda: (cost, draw()), now_s)

    def charge_epoch(self, epoch: int, draw: Callable[[], tuple[Cost, Files]], now_s: float) -> Receipt:
        """The stored publication; failing that, seal the epoch and `draw()` within `epoch_share`."""
        return self._charge(epoch_key(epoch), epoch, epoch_share(self.folder), draw, now_s)

    def _charge(
        self,
        key: str,
        epoch: int | None,
        planned: tuple[float, float],
        draw: Callable[[], tuple[Cost, Files]],
        now_s: float,
    ) -> Receipt:
        if stored := self._stored(key):
            return stored
        with self.store.session.publishing():
            with self.store.exclusive():
                if stored := self._stored(key):
                    return stored
                self._check(epoch, *planned)
                if epoch is not None:
                    self.store.seal(epoch)
            cost, files = draw()
            with self.store.exclusive():  # the lock above only saves work: a lost connection frees it
                if stored := self._stored(key):
                    return stored
                self._check(epoch, cost.epsilon, cost.delta)
                entry = Entry(key, epoch, cost, now_s)
                self.store.charge(entry, files)
        copy_ledger(self.store, self._journal)
        return Receipt(entry, files)

    def _stored(self, key: str) -> Receipt | None:
        entry = self.store.records.entry(key)
        return Receipt(entry, self.store.records.files(key)) if entry else None

    def _check(self, epoch: int | None, epsilon: float, delta: float) -> None:
        if not (0 < epsilon < math.inf and 0 <= delta < 1):
            raise InputError(f"a charge needs an ε above 0 and a δ from 0 to 1, not {epsilon} and {delta}")
        if (held := QUERIES if epoch is None else epoch_key(epoch)) in self.store.records.holds():
            raise BudgetError(
                f"the database was restored or replaced, so the ledger may lack what was spent on {held}. "
                "Say what happened with `waymask-server confirm`"
            )
        study, entries = self.folder.study, self.entries()
        if epoch is None:
            queries = [entry.cost.epsilon for entry in entries if entry.epoch is None]
            _refuse_past("query_epsilon", self.folder.settings.query_epsilon, queries, epsilon)
            _refuse_past("δ for queries", 0, [], delta)
        _refuse_past("ε", study.epsilon, [entry.cost.epsilon for entry in entries], epsilon)
        _refuse_past("δ", study.delta, [entry.cost.delta for entry in entries], delta)

    def confirm_epoch(self, epoch: int, was_published: bool, now_s: float) -> None:
        """The operator's word on a held epoch. One that was published is charged, and never drawn again."""
        publication = self.folder.settings.publication
        cost = Cost(*epoch_share(self.folder), "one key in one epoch", publication.cap, publication.model)
        self._confirm(
            epoch_key(epoch), Entry(epoch_key(epoch), epoch, cost, now_s) if was_published else None
        )

    def confirm_queries(self, unrecorded_epsilon: float, now_s: float) -> None:
        """The operator's word on what queries spent beyond the ledger's entries."""
        if not 0 <= unrecorded_epsilon < math.inf:
            raise InputError(f"ε must be 0 or more, not {unrecorded_epsilon}")
        cost = Cost(unrecorded_epsilon, 0.0, "one key in one epoch", 0, "unrecorded queries")
        self._confirm(
            QUERIES, Entry(f"unrecorded {now_s}", None, cost, now_s) if unrecorded_epsilon else None
        )

    def _confirm(self, held: str, entry: Entry | None) -> None:
        with self.store.exclusive():
            if held not in self.store.records.holds():
                raise InputError(f"there is no hold on {held}")
            if entry:
                self.store.charge(entry, {})
            self.store.records.lift_hold(held)
        copy_ledger(self.store, self._journal)


def _refuse_past(name: str, limit: float, charges: list[float], charge: float) -> None:
    if _total([*charges, charge]) > _total([limit]):
        raise BudgetError(
            f"this would cost {charge:g}, and {float(_total(charges)):g} of the study's {name} "
            f"of {limit:g} is spent already"
        )
