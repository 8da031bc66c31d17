"""Released events in the order they were stored. They are exact, so this is for the operator alone."""

from datetime import UTC, date, datetime
from typing import Any

from waymask import InputError
from waymask.wire import unpack_zones
from waymask_server.ledger import note_exact
from waymask_server.stores import Store

NOTICE = "Exact, pseudonymous data, outside the differential privacy guarantee. Not for publication."
MAX_UPLOADS_A_PAGE = 1000


def person_name(pseudonym: int) -> str:
    """Starts with a letter, so that no spreadsheet takes it for a number."""
    return f"p{pseudonym % 2**64:016x}"


def read_feed(
    store: Store, now_s: float, cursor: str = "", limit: int = MAX_UPLOADS_A_PAGE
) -> dict[str, Any]:
    """The events of the next `limit` uploads after `cursor`. Each event is given once."""
    if not 1 <= limit <= MAX_UPLOADS_A_PAGE:
        raise InputError(f"limit must be from 1 to {MAX_UPLOADS_A_PAGE}")
    generation = store.meta("generation")
    given, _, after = (cursor or f"{generation}-0").partition("-")
    if given != generation or not (after.isascii() and after.isdigit() and len(after) < 19):
        raise InputError(
            "this cursor is not of this database, or is from before a restore; start without one"
        )
    note_exact(store, f"feed on {store.study.calendar.day_at(now_s)}", now_s)
    runs, last = store.runs_between(int(after), store.horizon(), limit)
    calendar, zones, events = store.study.calendar, store.study.zones, []
    for run in runs:
        day, person = date.fromordinal(run.day), person_name(run.person)
        common, starts_s = {"person": person, "epoch": run.epoch, "day": day.isoformat()}, calendar.edges(day)
        for slot, zone in enumerate(unpack_zones(run.zones), run.first_slot):
            if zone is not None:
                time = datetime.fromtimestamp(starts_s[slot], UTC).isoformat()
                events.append({**common, "slot": slot, "time": time, "zone": zones[zone].id})
    return {"notice": NOTICE, "events": events, "cursor": f"{generation}-{last}", "more": len(runs) == limit}
