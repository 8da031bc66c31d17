"""Where a study stands. The counts are exact, so this is for the operator alone."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from waymask_server.epochs import epoch_states
from waymask_server.folder import StudyFolder
from waymask_server.ledger import EXACT, spent_on
from waymask_server.recovery import QUERIES
from waymask_server.stores import Entry, Store


def study_status(folder: StudyFolder, now_s: float) -> dict[str, Any]:
    with folder.open_store() as store:
        return status_of(folder, store, now_s)


def status_of(folder: StudyFolder, store: Store, now_s: float) -> dict[str, Any]:
    study, tallies, entries = folder.study, store.tallies(), store.records.entries()
    epochs: list[dict[str, Any]] = [
        {
            "epoch": epoch,
            "first_day": study.days_of(epoch)[0].isoformat(),
            "last_day": study.days_of(epoch)[1].isoformat(),
            "closes": folder.closes_on(epoch).isoformat(),
            "due": folder.due_on(epoch).isoformat(),
            "state": state,
            "keys": tallies[epoch].keys - tallies[epoch].erased,
            "erased_keys": tallies[epoch].erased,
            "events": tallies[epoch].events,
            "dropped": tallies[epoch].dropped,
            "events_deleted": bool(tallies[epoch].expired),
        }
        for epoch, state in enumerate(epoch_states(folder, store, now_s))
    ]
    return {
        "study": study.id,
        "name": study.name,
        "zones": len(study.zones),
        "store": store.session.name,
        **{name: sum(epoch[name] for epoch in epochs) for name in ("events", "keys", "dropped")},
        "limit": {
            "epsilon": study.epsilon,
            "delta": study.delta,
            "query_epsilon": folder.settings.query_epsilon,
        },
        "spent": asdict(spent_on(entries)),
        "queries_held": QUERIES in store.records.holds(),
        "epochs": epochs,
        "ledger": [
            {**_stamp(entry), "epoch": entry.epoch, **asdict(entry.cost)}
            for entry in entries
            if entry.cost != EXACT
        ],
        "outside_guarantee": [_stamp(entry) for entry in entries if entry.cost == EXACT],
    }


def _stamp(entry: Entry) -> dict[str, str]:
    return {"key": entry.key, "time": datetime.fromtimestamp(entry.time_s, UTC).isoformat(timespec="seconds")}
