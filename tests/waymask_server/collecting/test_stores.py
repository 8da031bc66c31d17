"""One suite for both stores."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from collecting import COMMUTE, STUDY, events_in, person_of, upload
from waymask import InputError, wire
from waymask_server.stores import Refusal, StoreError, Tally, blocks
from waymask_server.stores.sqlite import SqliteSession

spans = st.tuples(st.integers(0, 23), st.integers(1, 24)).map(lambda s: (s[0], min(24, sum(s))))
devices = itertools.count(1000)


def test_the_first_write_of_a_slot_wins_even_if_suppressed(store):
    assert store.add([upload(1, zones=[0, None], first_slot=2), upload(1, zones=[1] * 6)]) == [1, 4]
    assert store.add([upload(1, zones=[2] * 7)]) == [1]
    assert events_in(store) == {(person_of(1), 0): [1, 1, 0, None, 1, 1, 2] + [None] * 17}
    assert store.tallies() == {0: Tally(keys=1, events=6)}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(spans, min_size=1, max_size=4), min_size=1, max_size=4))
def test_batches_that_agree_give_one_state_however_they_come(store, groups):
    device = next(devices)
    stored = sum(sum(store.add([upload(device, 0, COMMUTE[a:b], a) for a, b in group])) for group in groups)
    sent = {slot for group in groups for span in group for slot in range(*span)}
    expected = [zone if slot in sent else None for slot, zone in enumerate(COMMUTE)]
    assert events_in(store)[person_of(device), 0] == expected
    assert stored == 24 - expected.count(None)


def test_a_key_belongs_to_one_epoch(store):
    assert store.add([upload(1, 6), upload(1, 7), upload(2, 7)]) == [23, Refusal.OTHER_EPOCH, 23]
    assert store.add([upload(2, 0), upload(1, 5)]) == [Refusal.OTHER_EPOCH, 23]
    assert list(events_in(store, 1)) == [(person_of(2), 7)]


def test_a_sealed_epoch_drops_and_counts(store):
    with store.exclusive():
        store.seal(0)
    assert store.add([upload(1, 0), upload(2, 7)]) == [0, 23]
    assert not events_in(store) and store.tallies()[0] == Tally(dropped=23, sealed=1)


def test_keys_are_bounded_and_erasing_makes_no_room(store):
    outcomes = store.add([upload(device) for device in range(30)], max_keys=10)
    assert 10 <= outcomes.count(23) < 20 and outcomes[-1] is Refusal.FULL
    store.erase({1: person_of(0)})
    assert store.add([upload(1, 1), upload(99)], max_keys=10) == [23, Refusal.FULL]


def test_the_bound_on_keys_is_secret_and_stays_put(folder, store):
    """With a known bound, filling an epoch with made-up keys would count the real ones."""
    limits = [store.key_limit(epoch, 10**6) for epoch in range(200)]
    assert 10**6 <= min(limits) < 1.1e6 and 1.9e6 < max(limits) < 2 * 10**6
    with folder.open_store() as again, folder.open_journal() as other:
        assert again.key_limit(0, 10**6) == limits[0] != other.key_limit(0, 10**6)


def test_erasure_removes_one_person_once(store):
    store.add([upload(1, 0), upload(1, 1), upload(2, 0)])
    assert store.erase({7: person_of(1), 8: person_of(9)}) == store.erasures()
    assert list(events_in(store)) == [(person_of(2), 0)]
    assert store.tallies()[0] == Tally(keys=2, erased=1, events=23)
    store.add([upload(1, 2)])
    assert store.erase({7: person_of(1)}) == {} and len(events_in(store)) == 2


def test_erasures_of_unknown_keys_are_bounded_but_real_ones_are_not(store):
    store.add([upload(1)])
    store.erase({1: person_of(8)}, max_unknown=1)
    assert store.erase({2: person_of(9), 3: person_of(1)}, max_unknown=1) == {3: person_of(1)}


@pytest.mark.parametrize("page_rows", [1, 3, 7, 21])
def test_blocks_never_split_a_person(store, monkeypatch, page_rows):
    monkeypatch.setattr(blocks, "PAGE_ROWS", page_rows)
    store.add([upload(device, day) for day in range(7) for device in range(3)] + [upload(9, 7)])
    people = [sorted(set(block.person.tolist())) for block in store.blocks(0)]
    assert list(itertools.chain(*people)) == sorted(map(person_of, range(3)))
    assert list(events_in(store)) == sorted(
        (person_of(device), day) for device in range(3) for day in range(7)
    )


def test_expiry_takes_one_epoch(store):
    store.add([upload(1, 0), upload(2, 7), upload(3, 0)])
    store.expire(0)
    store.expire(0)
    assert not events_in(store, 0) and len(events_in(store, 1)) == 1
    assert store.tallies()[0] == Tally(keys=2, expired=1)


def test_writers_at_once_store_each_slot_once_and_a_follower_misses_none(folder, store):
    done = threading.Event()

    def write(seed):
        chance = random.Random(seed)
        uploads = [upload(d, 0, COMMUTE[a : a + 12], a) for d in range(60) for a in (0, 6, 12)]
        chance.shuffle(uploads)
        with folder.open_store() as own:
            return sum(sum(own.add(uploads[at : at + 4])) for at in range(0, len(uploads), 4))

    def follow():
        after = released = 0
        while True:
            last_look = done.is_set()
            runs, after = store.runs_between(after, store.horizon(), 1000)
            released += sum(run.released for run in runs)
            if last_look:
                return released

    with ThreadPoolExecutor(4) as threads:
        follower = threads.submit(follow)
        try:
            stored = sum(threads.map(write, range(3)))
        finally:
            done.set()
    assert stored == follower.result() == store.tallies()[0].events == 60 * 23
    assert all(zones == COMMUTE for zones in events_in(store).values())


def test_a_failed_transaction_leaves_nothing(store, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(store, "_count", lambda _: store.session.run("SELECT * FROM missing"))
        store.add([upload(1)])
    assert not events_in(store) and store.add([upload(1)]) == [23]


def test_a_migration_runs_once_and_a_newer_schema_is_refused(folder, store, monkeypatch):
    store.add([upload(1)])
    kind = type(store.session)
    with monkeypatch.context() as patch:
        patch.setattr(kind, "migrations", [*kind.migrations, ["CREATE TABLE later (x integer)"]])
        for _ in range(2):
            with folder.open_store() as newer:
                assert newer.session.run("SELECT * FROM later") == [] and len(events_in(newer)) == 1
    with pytest.raises(InputError, match="newer Waymask"):
        folder.open_store()


def test_terms_cannot_change_once_bound(folder, store):
    generous = replace(folder, study=replace(STUDY, epsilon=9.0))
    with generous.open_store():
        store.bind()
    with pytest.raises(InputError, match="other terms"):
        generous.open_store()


def leftovers(folder, remove):
    """How many of the removed runs can still be found in the SQLite files, with the store open."""
    chance = random.Random(0)
    runs = [
        upload(n)._replace(zones=chance.randbytes(chance.choice([24, 24, 24, 96, 384])))
        for n in range(16_000)
    ]
    runs[::9] = [run._replace(epoch=1) for run in runs[::9]]
    removed = chance.sample([run for run in runs if run.epoch == 0], 12_000)
    with folder.open_store() as store:
        store.add(runs)
        remove(store, removed)
        content = b"".join(path.read_bytes() for path in folder.path.glob("*.sqlite*"))
    assert runs[0].zones in content
    pieces = {content[at : at + 8] for at in range(0, len(content), 8)}
    return sum(any(run.zones[at : at + 8] in pieces for at in range(8)) for run in removed)


def erase_all(store, runs):
    store.erase({number: run.person for number, run in enumerate(runs)})
    store.session.scrub()


@pytest.mark.parametrize("remove", [erase_all, lambda store, _: store.expire(0)], ids=["erased", "expired"])
def test_removed_events_are_gone_from_the_sqlite_files(sqlite_folder, remove):
    assert leftovers(sqlite_folder, remove) == 0


@pytest.mark.parametrize(
    ("method", "broken"),
    [
        ("scrub", lambda self: None),
        ("remove_person", lambda self, person: self.run("DELETE FROM events WHERE person = ?", (person,))),
    ],
)
def test_that_check_catches_an_uncleared_log_and_a_plain_delete(sqlite_folder, monkeypatch, method, broken):
    monkeypatch.setattr(SqliteSession, method, broken)
    assert leftovers(sqlite_folder, erase_all) > 0


def test_sqlite_frees_expired_rows_and_never_reuses_their_numbers(sqlite_folder):
    with sqlite_folder.open_store() as store:
        store.add([upload(0)._replace(person=person, zones=wire.pack_zones([1])) for person in range(12_000)])
        store.expire(0)
        store.add([upload(1, 7)])
        assert store.horizon() == 12_001
        assert store.session.run("SELECT count(*) FROM events")[0][0] < 6000


def test_postgres_partitions_by_epoch_and_outlives_a_restart(cluster, sqlite_folder):
    database = cluster.new_database()
    with replace(
        sqlite_folder, settings=replace(sqlite_folder.settings, database=database)
    ).open_store() as store:
        store.add([upload(1, 0), upload(2, 7), upload(3, 8)])
        cluster.crash()
        with pytest.raises(StoreError):
            store.add([upload(4)])
        cluster.start()
        assert store.session.run("SELECT count(*) FROM events_1") == [(2,)]


def test_a_database_password_is_in_no_message(sqlite_folder, tmp_path):
    urls = (f"postgresql://me:{password}@/x?host={tmp_path}" for password in ("hunter2", "1/hunter2"))
    for url in ("postgres//me:hunter2@/x", *urls):
        folder = replace(sqlite_folder, settings=replace(sqlite_folder.settings, database=url))
        with pytest.raises((InputError, StoreError)) as error:
            folder.open_store()
        assert "hunter2" not in str(error.value) + repr(folder)
