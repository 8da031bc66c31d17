"""An epoch's life: open, closed, published once, and its events deleted."""

from collections.abc import Iterator

from waymask import InputError, WaymaskError
from waymask.progress import Progress, silent
from waymask_server.folder import StudyFolder
from waymask_server.ledger import Cost, Files, Receipt, epoch_share, open_ledger
from waymask_server.publication import draw_publication
from waymask_server.recovery import epoch_key, expired_epochs
from waymask_server.stores import Store
from waymask_server.trips import EventBlock


def check_epoch(folder: StudyFolder, epoch: int) -> None:
    if not 0 <= epoch < folder.study.epochs:
        raise InputError(f"this study's epochs are 0 to {folder.study.epochs - 1}, not {epoch}")


def publish_epoch(
    folder: StudyFolder, epoch: int, now_s: float, early: bool = False, progress: Progress = silent
) -> Receipt:
    """Draw the epoch's publication, or return the one stored. `early` gives up its late uploads."""
    check_epoch(folder, epoch)
    study, settings = folder.study, folder.settings.publication
    with open_ledger(folder, now_s) as ledger:
        if not ledger.store.records.entry(epoch_key(epoch)):
            if now_s < folder.start_of(study.days_of(epoch)[0]):
                raise WaymaskError(f"epoch {epoch} has not begun")
            if now_s < folder.closes_at(epoch) and not early:
                raise WaymaskError(
                    f"epoch {epoch} takes uploads until it closes on {folder.closes_on(epoch)}. "
                    "With --early it is published now, for good, and later uploads are dropped"
                )
            settings.check(study)

        def draw() -> tuple[Cost, Files]:
            blocks = blocks_with_progress(ledger.store, epoch, progress)
            publication = draw_publication(blocks, study, epoch, *epoch_share(folder), settings)
            return publication.cost, publication.files

        return ledger.charge_epoch(epoch, draw, now_s)


def blocks_with_progress(store: Store, epoch: int, progress: Progress) -> Iterator[EventBlock]:
    """Pseudonyms are spread evenly, so the last one read tells how far the reading is."""
    for block in store.blocks(epoch):
        yield block
        progress(int(block.person[-1]) + 2**63, 2**64)


def epoch_states(folder: StudyFolder, store: Store, now_s: float) -> list[str]:
    """For each epoch: future, open, closed, published, held (after a restore) or full (of keys)."""
    tallies, holds = store.tallies(), store.records.holds()
    published = {entry.epoch for entry in store.records.entries()}
    today = folder.study.calendar.day_at(now_s)

    def state(epoch: int) -> str:
        if epoch in published:
            return "published"
        if epoch_key(epoch) in holds:
            return "held"
        if tallies[epoch].keys and tallies[epoch].keys >= store.key_limit(epoch, folder.settings.max_keys):
            return "full"
        if tallies[epoch].sealed or today >= folder.closes_on(epoch):
            return "closed"
        return "open" if today >= folder.study.days_of(epoch)[0] else "future"

    return [state(epoch) for epoch in range(folder.study.epochs)]


def due_epochs(folder: StudyFolder, store: Store, now_s: float) -> list[int]:
    """Those that the collector publishes by itself."""
    today, tallies = folder.study.calendar.day_at(now_s), store.tallies()
    return [
        epoch
        for epoch, state in enumerate(epoch_states(folder, store, now_s))
        if state == "closed" and (tallies[epoch].sealed or today >= folder.due_on(epoch))
    ]


def keep_up(folder: StudyFolder, now_s: float) -> Iterator[str]:
    """Delete the events and publish the epochs that are due, with a line for each."""
    with open_ledger(folder, now_s) as ledger:
        for epoch in expired_epochs(folder, ledger.store, now_s):
            ledger.store.expire(epoch)
            yield f"Deleted the events of epoch {epoch}."
        due = due_epochs(folder, ledger.store, now_s)
    for epoch in due:
        entry = publish_epoch(folder, epoch, now_s, early=True).entry
        if entry.time_s == now_s:  # else another publisher came first
            yield f"Published epoch {epoch} at ε = {entry.cost.epsilon:g}."


def epochs_to_publish(folder: StudyFolder, now_s: float, early: bool) -> list[int]:
    """Those published or closed, or with `early` begun; held ones last. If none, the first, to be refused."""
    with folder.open_store() as store:
        states = epoch_states(folder, store, now_s)
    ready = [
        epoch
        for epoch, state in enumerate(states)
        if state == "published" or now_s >= folder.closes_at(epoch) or (early and state != "future")
    ]
    return sorted(ready, key=lambda epoch: states[epoch] == "held") or [0]
