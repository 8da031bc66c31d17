"""An epoch's events, read a page at a time, so that no read is long and memory stays bounded."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from waymask.wire import SUPPRESSED
from waymask_server.stores.session import Session
from waymask_server.trips import EventBlock

PAGE_ROWS = 20_000
_SELECT = "SELECT person, day, first_slot, zones FROM events WHERE epoch = ? AND person {} ?"
_ORDER = "ORDER BY person, epoch, day, first_slot"


def read_blocks(session: Session, epoch: int, slots: int) -> Iterator[EventBlock]:
    """Each person's rows come from one statement, so an erasure removes all of them or none."""
    rows = session.run(f"{_SELECT.format('>=')} {_ORDER} LIMIT {PAGE_ROWS}", (epoch, -(2**63)))
    while len(rows) == PAGE_ROWS:
        last = rows[-1][0]
        while rows and rows[-1][0] == last:
            rows.pop()
        if rows := rows + session.run(f"{_SELECT.format('=')} {_ORDER}", (epoch, last)):
            yield _block(rows, slots)
        rows = session.run(f"{_SELECT.format('>')} {_ORDER} LIMIT {PAGE_ROWS}", (epoch, last))
    if rows:
        yield _block(rows, slots)


def _block(rows: Sequence[Any], slots: int) -> EventBlock:
    *numbers, runs = zip(*rows, strict=True)
    person, day, first_slot = np.array(numbers, np.int64)  # each (runs,)
    lengths = np.fromiter(map(len, runs), np.int64, len(runs)) // 4
    opens_day = np.r_[True, (person[1:] != person[:-1]) | (day[1:] != day[:-1])]
    starts = (np.cumsum(opens_day) - 1) * slots + first_slot
    cells = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
    zones = np.full(opens_day.sum() * slots, SUPPRESSED, np.uint32)
    zones[cells] = np.frombuffer(b"".join(runs), "<u4")
    return EventBlock(person[opens_day], day[opens_day], zones.reshape(-1, slots))
