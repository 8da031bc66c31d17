"""Backups, restores and the journal.

Ledger entries and erasures only ever accumulate: the database, the journal and a restored backup end
up with the union of them. When history may be missing, spending waits for the operator's word.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from waymask import InputError
from waymask.progress import Progress, silent
from waymask_server.folder import JOURNAL_FILE, StudyFolder
from waymask_server.stores import Run, Store, open_copy, open_sqlite

QUERIES = "queries"
"""The key of the hold on all queries."""
_PAGE = 2000


def epoch_key(epoch: int) -> str:
    return f"epoch {epoch}"


@contextmanager
def open_reconciled(folder: StudyFolder, now_s: float | None = None) -> Iterator[tuple[Store, Store]]:
    """The store and the journal, each brought up to date with the other."""
    with folder.open_store() as store, folder.open_journal() as journal:
        was_replaced = journal.meta("study") and not store.meta("study")
        if was_replaced or _is_ahead(journal, store):
            _hold_spending(folder, store, time.time() if now_s is None else now_s)
            _copy_records(journal, store)
        store.bind()
        journal.bind()
        if not journal.meta(seen := f"saw {store.meta('identity')}"):
            with journal.exclusive():
                journal.set_meta(seen, "yes")
        _copy_records(store, journal)
        yield store, journal


def _is_ahead(journal: Store, store: Store) -> bool:
    return bool(
        journal.erasures().keys() - store.erasures().keys()
        or {entry.key for entry in journal.records.entries()} - {e.key for e in store.records.entries()}
    )


def _hold_spending(folder: StudyFolder, store: Store, now_s: float) -> None:
    """Any epoch that has begun may have been published in the history that is missing."""
    study = folder.study
    begun = (epoch for epoch in range(study.epochs) if folder.start_of(study.days_of(epoch)[0]) <= now_s)
    with store.exclusive():
        charged = {entry.key for entry in store.records.entries()}
        store.records.hold({QUERIES, *map(epoch_key, begun)} - charged)
        store.renew_generation()


def _copy_records(source: Store, target: Store) -> None:
    erasures, had = source.erasures(), target.erasures()
    missing = [item for item in erasures.items() if item[0] not in had]
    for start in range(0, len(missing), 256):
        target.erase(dict(missing[start : start + 256]))
    if missing:
        target.session.scrub()
    copy_ledger(source, target)


def copy_ledger(source: Store, target: Store) -> None:
    had = {entry.key for entry in target.records.entries()}
    for entry in source.records.entries():
        if entry.key not in had:
            files = source.records.files(entry.key)
            with target.exclusive():
                if target.records.entry(entry.key) is None:
                    target.charge(entry, files)


def back_up(folder: StudyFolder, out: Path, progress: Progress = silent) -> None:
    """Write one SQLite file, whichever the store, while collectors go on."""
    if out.exists():
        raise InputError("it exists already; name a new file", out)
    if not out.parent.is_dir():
        raise InputError("no such folder", out.parent)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        partial = Path(scratch, "backup")
        with (
            open_reconciled(folder) as (store, _),
            open_sqlite(partial, folder.study, one_file=True) as backup,
        ):
            backup.session.run("PRAGMA synchronous = OFF")
            backup.bind()
            backup.set_meta("source", str(store.meta("identity")))
            _copy_records(store, backup)  # first, so that a restore replays any erasure from here on
            for runs in _pages(store, progress):
                with backup.exclusive():
                    backup.session.insert(runs)
            copy_ledger(store, backup)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(out)


def restore(
    folder: StudyFolder,
    file: Path,
    now_s: float,
    journals: tuple[Path, ...] = (),
    without_journal: bool = False,
    progress: Progress = silent,
) -> int:
    """Add a backup to whatever the database still holds. Returns the released slots brought back.

    `journals` are those of other collectors on the same database.
    """
    with (
        open_copy(file, folder.study, folder.path) as backup,
        open_reconciled(folder, now_s) as (store, journal),
        ExitStack() as copies,
    ):
        others = [copies.enter_context(open_copy(path, folder.study, folder.path)) for path in journals]
        followed = any(each.meta(f"saw {backup.meta('source')}") for each in (journal, *others))
        if not (followed or without_journal):
            raise InputError(
                f"the {JOURNAL_FILE} that followed this backup's database is not here, so erasures "
                "made since cannot be replayed. Name it with --journal or, if it is lost, accept that "
                "with --without-journal",
                file,
            )
        _hold_spending(folder, store, now_s)
        with store.session.publishing():
            for other in others:
                _copy_records(other, store)
            _copy_records(backup, store)
            _copy_records(store, journal)
            for epoch in expired_epochs(folder, store, now_s):
                store.expire(epoch)
            return _restore_events(backup, store, progress)


def _restore_events(backup: Store, store: Store, progress: Progress) -> int:
    """Collectors may be running, so each page is checked against the erasures up to its own moment."""
    before, seen, erased = backup.erasures(), 0, set[int]()

    def erased_since_backup() -> set[int]:
        nonlocal seen
        seen, erasures = store.erasures_after(seen)
        erased.update(person for id, person in erasures.items() if id not in before)
        return erased

    return sum(store.add_restored(runs, erased_since_backup) for runs in _pages(backup, progress))


def expired_epochs(folder: StudyFolder, store: Store, now_s: float) -> list[int]:
    """Those whose events are still here, past their time."""
    tallies, cutoff_s = store.tallies(), now_s - folder.settings.retain_days * 86400
    return [
        entry.epoch
        for entry in store.records.entries()
        if entry.epoch is not None and entry.time_s <= cutoff_s and not tallies[entry.epoch].expired
    ]


def _pages(store: Store, progress: Progress) -> Iterator[list[Run]]:
    after, horizon = 0, store.horizon()
    while True:
        runs, after = store.runs_between(after, horizon, _PAGE)
        if not runs:
            return
        yield runs
        progress(after, horizon)
