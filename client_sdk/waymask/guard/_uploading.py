"""Sending due days and erasures.

- Every day goes as one batch of one size, even if it is all gaps. Which days go, and when, depends
  on the clock and the collector's answers alone.
- A batch is built just before it is sent, so hiding a place reaches all that is still waiting.
- No transaction is open during a request. Sending twice is harmless: the first write of a slot wins.
"""

import os
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from waymask.errors import PeerError
from waymask.guard._client import TIMEOUT_S, Client, Reply
from waymask.guard._deciding import Decider
from waymask.guard._membership import Account, account_of, leavers, study_of, waiting_days
from waymask.guard._releasing import hand_over, zones_of
from waymask.guard._state import due_slot
from waymask.guard._store import Store
from waymask.places import NOWHERE, Place
from waymask.study import Study
from waymask.wire import KEY_BYTES, Batch, encode_batch, encode_erasure, pack_zones

FIRST_WAIT_S, LONGEST_WAIT_S = 60, 6 * 3600
LONGEST_RETRY_AFTER_S = 7 * 86400
IN_FLIGHT_S = 4 * TIMEOUT_S
_NEVER_RETRIED = (400, 409, 413, 415, 422)
_CHANGED = "the study has changed its terms; nothing is sent until you agree to the new ones"


@dataclass
class UploadReport:
    """Days `sent`, `refused` for good and still `waiting`; keys `erased`; `retry_at` in Unix seconds."""

    sent: int = 0
    refused: int = 0
    waiting: int = 0
    erased: int = 0
    error: str | None = None
    retry_at: float | None = None


class Uploader:
    """One round of uploading. With `hurry`, the wait after a failure is cut short."""

    def __init__(self, store: Store, decider: Decider, clock: Callable[[], float], hurry: bool) -> None:
        self._store, self._decider, self._clock, self._hurry = store, decider, clock, hurry
        self._report = UploadReport()
        self._zones: tuple[list[Place], dict[int, int]] = ([], {})

    def run(self) -> UploadReport:
        with self._store.transaction() as store:
            left, account, study = leavers(store), account_of(store), study_of(store)
            days = waiting_days(store, account, study, self._clock()) if account and study else []
            if days:
                self._decider.decide(due_slot(store, self._clock()), self._clock())
        for leaver in filter(self._is_ready, left):
            self._erase(leaver)
        if account and study and days and self._is_ready(account):
            self._send_days(account, study, days)
        self._report.waiting = len(days) - self._report.sent - self._report.refused
        return self._report

    def _is_ready(self, account: Account) -> bool:
        # A wait that is longer than any that we set means that the clock was put back.
        waiting = 0 < account.retry_at - self._clock() <= LONGEST_RETRY_AFTER_S
        if self._hurry or not waiting:
            return True
        self._report.error, self._report.retry_at = account.error, account.retry_at
        return False

    def _send_days(self, account: Account, study: Study, days: list[date]) -> None:
        if account.needs_consent:
            self._report.error = _CHANGED
            return
        failed: Reply | PeerError | None = None
        try:
            with Client(account.url, account.token) as client:
                for day in days:
                    if not (batch := self._take(account, study, day)):
                        return
                    reply = client.request("POST", "/v1/events", encode_batch(batch))
                    changed = reply.status == 409 and client.study().id != study.id
                    if not self._settle(account, batch, reply, changed):
                        failed = reply
                        if reply.status != 500:  # only that may be this one batch's fault
                            break
        except PeerError as error:
            failed = error
        with self._store.transaction() as store:
            if current := self._same(store, account):
                store.put("account", vars(self._after(current, failed)))

    def _same(self, store: Store, account: Account) -> Account | None:
        """The stored account, unless another thread or process has left or rejoined meanwhile."""
        current = account_of(store)
        return current if current and (current.url, current.joined) == (account.url, account.joined) else None

    def _take(self, account: Account, study: Study, day: date) -> Batch | None:
        """The day's batch. Its key is stored first, so whatever arrives can be erased."""
        with self._store.transaction() as store:
            if not (current := self._same(store, account)) or study_of(store) != study:
                return None
            epoch_start = study.days_of(study.epoch_of(day) or 0)[0]
            key = current.keys.setdefault(epoch_start.isoformat(), os.urandom(KEY_BYTES))
            current.in_flight_until = self._clock() + IN_FLIGHT_S
            store.put("account", vars(current))
            if (places := store.places()) != self._zones[0]:
                self._zones = places, zones_of(places, study)
            edges = study.calendar.edges(day)
            numbers = store.calendar.numbers_at((edges[:-1] + edges[1:]) / 2)
            outputs = hand_over(store, int(numbers[0]), int(numbers[-1]) + 1)[numbers - numbers[0]]
            outputs[(edges[:-1] < current.joined) | (np.diff(edges) == 0)] = NOWHERE
            return Batch(study.id, key, day, 0, pack_zones(map(self._zones[1].get, outputs.tolist())))

    def _settle(self, account: Account, batch: Batch, reply: Reply, changed: bool) -> bool:
        """Store the collector's answer. Returns whether the day is done with."""
        stored = reply.status == 200 and "stored" in reply.fields
        refused = reply.status in _NEVER_RETRIED and not changed
        with self._store.transaction() as store:
            if current := self._same(store, account):
                store.put("account", vars(replace(current, needs_consent=changed, in_flight_until=0.0)))
                if stored or refused:
                    store.put_upload(batch.day.toordinal(), batch.zones if stored else None)
        self._report.sent += stored
        self._report.refused += refused
        if refused:
            self._report.error = f"{batch.day} was not taken: {reply.cause}"
        return stored or refused

    def _erase(self, leaver: Account) -> None:
        started, failed = self._clock(), self._ask_to_erase(leaver)
        after = self._after(leaver, failed)
        # A batch that was on its way may arrive after the erasure, so that one is asked for again.
        overtaken = 0 < leaver.in_flight_until - started <= IN_FLIGHT_S
        if not failed:
            self._report.erased += len(leaver.keys)
            after.retry_at = leaver.in_flight_until
        with self._store.transaction() as store:
            others = [other for other in leavers(store) if other.keys != leaver.keys]
            store.put("leavers", [vars(other) for other in others + [after] * bool(failed or overtaken)])

    def _ask_to_erase(self, leaver: Account) -> Reply | PeerError | None:
        try:
            with Client(leaver.url, leaver.token) as client:
                for key in leaver.keys.values():
                    reply = client.request("DELETE", "/v1/events", encode_erasure(key))
                    if reply.status != 200 or not reply.fields.get("erased"):
                        return reply
        except PeerError as error:
            return error
        return None

    def _after(self, account: Account, failed: Reply | PeerError | None) -> Account:
        """The account after a round: exponential backoff with jitter, or longer if the collector asks."""
        if not failed:
            return replace(account, failures=0, retry_at=0.0, error=None)
        now = self._clock()
        wait_s = min(FIRST_WAIT_S * 2 ** min(account.failures, 20), LONGEST_WAIT_S)
        wait_s *= random.SystemRandom().uniform(0.5, 1)
        if isinstance(failed, Reply):
            wait_s = max(wait_s, min(failed.wait_s(now), LONGEST_RETRY_AFTER_S))
        cause = failed.cause if isinstance(failed, Reply) else str(failed)
        self._report.error, self._report.retry_at = _CHANGED if account.needs_consent else cause, now + wait_s
        return replace(
            account, failures=account.failures + 1, retry_at=now + wait_s, error=self._report.error
        )
