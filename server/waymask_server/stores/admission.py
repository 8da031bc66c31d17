"""Which of the uploaded slots get stored. No I/O: a store gathers what is known and applies the result.

The first write of a slot wins, a suppressed one too, so stored runs never overlap. A key belongs to
the epoch of its first upload. A sealed epoch takes nothing more.
"""

import enum
import hashlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from waymask.wire import SUPPRESSED


def pseudonym_of(study_id: str, key: bytes) -> int:
    """A signed 64-bit hash of a device's key, which is all that is ever stored of it."""
    return int.from_bytes(hashlib.sha256(study_id.encode() + key).digest()[:8], "big", signed=True)


class Run(NamedTuple):
    """Consecutive slots of one person's day. `day` is an ordinal; `zones` is as on the wire."""

    person: int
    epoch: int
    day: int
    first_slot: int
    zones: bytes

    @property
    def released(self) -> int:
        return len(self.zones) // 4 - array("I", self.zones).count(SUPPRESSED)


class Refusal(enum.Enum):
    OTHER_EPOCH = enum.auto()
    FULL = enum.auto()
    UNAVAILABLE = enum.auto()


@dataclass
class Tally:
    """An epoch's exact counts, for the operator only. `keys` includes those erased since."""

    keys: int = 0
    erased: int = 0
    events: int = 0
    dropped: int = 0
    sealed: int = 0
    expired: int = 0


@dataclass
class Known:
    """What is stored of some people: each one's epoch, and (first, end) slots by (person, day)."""

    epoch: dict[int, int] = field(default_factory=dict)
    spans: dict[tuple[int, int], list[tuple[int, int]]] = field(default_factory=dict)


@dataclass
class Admission:
    """For each upload, the released slots newly stored or a refusal; and what the store must write."""

    outcomes: list[int | Refusal] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    changes: dict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))


def admit(
    uploads: Iterable[Run], known: Known, tallies: Mapping[int, Tally], key_limit: Callable[[int], float]
) -> Admission:
    """Take `uploads` in order. Updates `known` as it goes."""
    result = Admission()
    for upload in uploads:
        person, epoch = upload.person, upload.epoch
        tally, change = tallies[epoch], result.changes[epoch]
        outcome: int | Refusal = 0
        if known.epoch.get(person, epoch) != epoch:
            outcome = Refusal.OTHER_EPOCH
        elif tally.sealed:
            change.dropped += upload.released
        elif person not in known.epoch and tally.keys + change.keys >= key_limit(epoch):
            outcome = Refusal.FULL
        else:
            change.keys += person not in known.epoch
            known.epoch[person] = epoch
            runs = _claim(upload, known.spans.setdefault((person, upload.day), []))
            result.runs += runs
            outcome = stored = sum(run.released for run in runs)
            change.events += stored
        result.outcomes.append(outcome)
    return result


def _claim(upload: Run, spans: list[tuple[int, int]]) -> list[Run]:
    """The parts of `upload` outside `spans`, which then take it in."""
    first, end = upload.first_slot, upload.first_slot + len(upload.zones) // 4
    runs = [] if spans else [upload]
    if spans:
        slot = first
        for taken_from, taken_to in [*sorted(spans), (end, end)]:
            if slot < (stop := min(taken_from, end)):
                zones = upload.zones[4 * (slot - first) : 4 * (stop - first)]
                runs.append(upload._replace(first_slot=slot, zones=zones))
            slot = max(slot, taken_to)
    spans.append((first, end))
    return runs
