"""Joining and leaving a study. Consent is to one study id, so to exactly the terms that were shown."""

import functools
import statistics
from dataclasses import dataclass, field
from datetime import date, timedelta
from urllib.parse import urlsplit

import msgpack

from waymask.errors import InputError
from waymask.guard._client import Client, check_address, printable
from waymask.guard._releasing import MIN_HOME_ZONE_KM2
from waymask.guard._state import due_slot
from waymask.guard._store import Store
from waymask.study import Study
from waymask.wire import parse_join_link


@dataclass(frozen=True)
class Offer:
    """A study that can be joined. Show `consent` before passing it to `Guard.join`."""

    url: str
    token: str = field(repr=False)
    study: Study

    def __post_init__(self) -> None:
        check_address(self.url)

    @property
    def consent(self) -> tuple[str, ...]:
        study = self.study
        last = study.start + timedelta(study.days - 1)
        if study.has_labels:
            what = f"which of its {len(study.zones):,} labels applied to you, or nothing"
        else:
            size_km2 = statistics.median(
                zone.area_km2 for zone in study.zones[:: len(study.zones) // 100 + 1]
            )
            what = (
                f"which of its {len(study.zones):,} zones you were in, or nothing. A zone is about "
                f"{size_km2:,.{2 if size_km2 < 1 else 1}f} km². Time at home is sent only if its zone is "
                f"at least {MIN_HOME_ZONE_KM2:g} km²"
            )
        return (
            f"“{printable(study.name)}”, at {urlsplit(self.url).netloc}, runs for {study.days} days, "
            f"from {study.start} to {last}.",
            f"For every {study.calendar.slot_minutes} minutes it gets {what}.",
            "It gets no coordinates, no names of your places and no list of what you hide.",
            f"Its operator sees those under a random pseudonym that lasts {study.epoch_days} days, and your "
            "network address. Someone who knows your routine could recognise you from them.",
            "The public gets only noisy totals. "
            f"Your privacy loss from them is at most ε = {study.epsilon:g}"
            + (f", δ = {study.delta:g}," if study.delta else "")
            + " for the whole study.",
            "You can leave at any time. That erases what you sent, but not totals already published, "
            "nor backups or copies that the operator has made.",
        )


def fetch_offer(link: str) -> Offer:
    """Ask the collector behind a join link for its terms. This sends nothing but the link's token."""
    url, token = parse_join_link(link)
    with Client(url, token) as client:
        return Offer(url, token, client.study())


@dataclass
class Account:
    """What a device holds at one collector. `keys` has one key for the first day of each epoch."""

    url: str
    token: str = field(repr=False)
    joined: float
    keys: dict[str, bytes] = field(default_factory=dict, repr=False)
    needs_consent: bool = False
    in_flight_until: float = 0.0
    """Until then, a batch that got no answer may still arrive."""
    failures: int = 0
    retry_at: float = 0.0
    error: str | None = None


@dataclass(frozen=True)
class Membership:
    study: Study
    url: str
    sent_days: int
    refused_days: int
    waiting_days: int
    needs_consent: bool
    error: str | None


def account_of(store: Store) -> Account | None:
    fields = store.get("account")
    return Account(**fields) if fields else None


def study_of(store: Store) -> Study | None:
    terms = store.get("study")
    return _study(terms) if terms else None


@functools.lru_cache(maxsize=2)
def _study(terms: bytes) -> Study:
    return Study.from_map(msgpack.unpackb(terms))


def leavers(store: Store) -> list[Account]:
    """Accounts that were left, and whose events are still to be erased."""
    return [Account(**fields) for fields in store.get("leavers") or ()]


def check_offer(store: Store, offer: Offer, now: float) -> None:
    study, account = offer.study, account_of(store)
    if account and account.url != offer.url:
        raise InputError("you are in another study; leave it first")
    if store.get("takes labels") not in (None, study.has_labels):
        wanted, held = ("labels", "positions") if study.has_labels else ("positions", "labels")
        raise InputError(f"this study collects {wanted}, and this history holds {held}")
    is_member = account and study_of(store) == study
    if not is_member and (study.calendar.day_at(now) - study.start).days >= study.days:
        raise InputError(f"this study ended on {study.start + timedelta(study.days - 1)}")


def join(store: Store, offer: Offer, now: float) -> None:
    """Joining the same collector again takes its new token or terms, and keeps the keys."""
    check_offer(store, offer, now)
    study, account = offer.study, account_of(store)
    if not account or study_of(store) != study:
        account = account or Account(offer.url, offer.token, now)
        account.joined = now
        store.put("study", msgpack.packb(study.to_map()))
        store.drop_uploads()
    account.token, account.needs_consent = offer.token, False
    account.failures, account.retry_at, account.error = 0, 0.0, None
    store.put("account", vars(account))


def leave(store: Store) -> None:
    account = account_of(store)
    if account and account.keys:
        account.failures, account.retry_at, account.error = 0, 0.0, None
        store.put("leavers", [vars(other) for other in (*leavers(store), account)])
    store.drop("account", "study")
    store.drop_uploads()


def waiting_days(store: Store, account: Account, study: Study, now: float) -> list[date]:
    """Every day since joining is sent once it is due, whatever it holds: this reads no personal data."""
    calendar = study.calendar
    first = max(study.start, calendar.day_at(account.joined)).toordinal()
    due = store.calendar.start_of(due_slot(store, now))
    end = min(study.start.toordinal() + study.days, calendar.day_at(due).toordinal())
    done = store.uploads()
    return [date.fromordinal(day) for day in range(first, end) if day not in done]


def membership(store: Store, now: float) -> Membership | None:
    account, study = account_of(store), study_of(store)
    if not account or not study:
        return None
    done = list(store.uploads().values())
    refused, waiting = done.count(None), len(waiting_days(store, account, study, now))
    return Membership(
        study, account.url, len(done) - refused, refused, waiting, account.needs_consent, account.error
    )
