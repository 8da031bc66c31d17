import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction

import pytest

from collecting import START, STUDY, events_in, noon, upload
from waymask import InputError, WaymaskError
from waymask_server.epochs import keep_up, publish_epoch
from waymask_server.ledger import BudgetError, Cost, Spent, epoch_share, open_ledger
from waymask_server.status import study_status
from waymask_server.stores import StoreError
from waymask_server.stores.records import Records

CLOSED = noon(10)


def cost(epsilon, delta=0.0):
    return Cost(epsilon, delta, "one key in one epoch", 8, "test")


def fresh_bytes():
    return {"answer": os.urandom(16)}


def test_an_epoch_is_drawn_once_whatever_happens_to_its_events(folder, store):
    store.add([upload(device) for device in range(50)])
    first = publish_epoch(folder, 0, CLOSED)
    assert (first.entry.cost.epsilon, first.entry.cost.cap, first.entry.cost.model) == (1.0, 8, "gravity")
    assert store.add([upload(99)]) == [0]
    store.erase({1: upload(1).person})
    assert publish_epoch(folder, 0, CLOSED + 1) == first
    assert study_status(folder, CLOSED)["spent"]["epsilon"] == 1.0


def test_an_epoch_waits_until_it_closes(folder, store):
    with pytest.raises(WaymaskError, match="closes on 2026-03-12"):
        publish_epoch(folder, 0, noon(9))
    with pytest.raises(WaymaskError, match="not begun"):
        publish_epoch(folder, 1, noon(6), early=True)
    with pytest.raises(InputError, match="0 to 1"):
        publish_epoch(folder, 2, noon(99))
    assert store.add([upload(1)]) == [23]


def draws_seen_by_racers(folder, monkeypatch, store):
    """Two publishers draw at once, as if the lock that saves work had been lost."""
    monkeypatch.setattr(type(store.session), "publishing", lambda _: nullcontext())
    both_drawing = threading.Barrier(2, timeout=20)

    def draw():
        both_drawing.wait()
        return cost(0.5), fresh_bytes()

    def publish(_):
        with open_ledger(folder) as ledger:
            return ledger.charge_epoch(0, draw, CLOSED).files["answer"]

    with ThreadPoolExecutor(2) as threads:
        return set(threads.map(publish, range(2)))


def test_two_publishers_at_once_show_one_draw(folder, store, monkeypatch):
    assert draws_seen_by_racers(folder, monkeypatch, store) == {store.records.published_file(0, "answer")}


def test_that_check_catches_a_ledger_that_forgets(folder, store, monkeypatch):
    monkeypatch.setattr(Records, "add", lambda *_: None)
    assert len(draws_seen_by_racers(folder, monkeypatch, store)) == 2


def test_a_publisher_killed_inside_its_transaction_leaves_nothing_but_the_seal(folder, store):
    script = """
import os, sys
from waymask_server.folder import StudyFolder
from waymask_server.ledger import Cost, open_ledger

class Fatal(dict):
    def items(self):
        yield "first", b"x"
        os.kill(os.getpid(), 9)

with open_ledger(StudyFolder.open(sys.argv[1])) as ledger:
    ledger.charge_epoch(0, lambda: (Cost(1.0, 0.0, "key", 8, "test"), Fatal()), 0)
"""
    assert subprocess.run([sys.executable, "-c", script, folder.path]).returncode == -9
    assert not store.records.entries() and not store.records.files("epoch 0") and store.tallies()[0].sealed
    assert list(keep_up(folder, noon(8))) == ["Published epoch 0 at ε = 1."]


def test_files_that_cannot_be_stored_are_not_returned_or_charged(folder):
    with open_ledger(folder) as ledger:
        with pytest.raises(StoreError):
            ledger.charge_epoch(0, lambda: (cost(1.0), {"bad": object()}), CLOSED)
        assert not ledger.entries()


def test_queries_spend_only_their_share(new_folder):
    with open_ledger(new_folder(query_epsilon=0.3)) as ledger:
        answers = [ledger.charge_query(key, cost(0.1), fresh_bytes, CLOSED).files for key in "abca"]
        assert answers[0] == answers[3] != answers[1]
        with pytest.raises(BudgetError, match="query_epsilon"):
            ledger.charge_query("d", cost(1e-9), pytest.fail, CLOSED)
        for epoch in range(2):
            ledger.charge_epoch(epoch, lambda: (cost(*epoch_share(ledger.folder)), fresh_bytes()), CLOSED)
        assert ledger.spent() == Spent(2.0, 0.0, 0.3)
        assert ledger.store.records.published_epochs() == [0, 1]


def test_queries_at_once_cannot_overspend(new_folder):
    folder = new_folder(query_epsilon=0.25)

    def ask(key):
        with open_ledger(folder) as ledger:
            try:
                return bool(ledger.charge_query(key, cost(0.1), fresh_bytes, CLOSED))
            except BudgetError:
                return False

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(ask, "abcdef")) == 2


def test_editing_the_settings_cannot_pass_the_studys_limit(new_folder):
    folder = new_folder(query_epsilon=1.0)
    with open_ledger(folder) as ledger:
        ledger.charge_query("a", cost(1.0), fresh_bytes, CLOSED)
    with open_ledger(replace(folder, settings=replace(folder.settings, query_epsilon=0.0))) as ledger:
        ledger.charge_epoch(0, lambda: (cost(1.0), fresh_bytes()), CLOSED)
        with pytest.raises(BudgetError, match="ε of 2"):
            ledger.charge_epoch(1, pytest.fail, CLOSED)
        assert not ledger.store.tallies()[1].sealed


@pytest.mark.parametrize("bad", [cost(0.1), cost(-1.0), cost(float("nan")), cost(0.1, 1e-9)])
def test_by_default_no_query_is_allowed(sqlite_folder, bad):
    with open_ledger(sqlite_folder) as ledger, pytest.raises(WaymaskError):
        ledger.charge_query("a", bad, pytest.fail, CLOSED)


@pytest.mark.parametrize("epochs", range(1, 15))
def test_shares_never_add_up_to_more_than_the_limit(sqlite_folder, epochs):
    study = replace(STUDY, days=epochs, epoch_days=1, epsilon=0.7, delta=1e-6)
    epsilon, delta = epoch_share(replace(sqlite_folder, study=study))
    assert 0.7 - 1e-12 < Fraction(str(epsilon)) * epochs <= Fraction("0.7")
    assert Fraction(str(delta)) * epochs <= Fraction("1e-6")


def test_upkeep_publishes_then_deletes_on_time(folder, store):
    store.add([upload(1, 0), upload(2, 7)])
    assert list(keep_up(folder, noon(9))) == []
    assert list(keep_up(folder, noon(10))) == ["Published epoch 0 at ε = 1."]
    assert list(keep_up(folder, noon(39))) == ["Published epoch 1 at ε = 1."] and events_in(store, 0)
    assert list(keep_up(folder, noon(41))) == ["Deleted the events of epoch 0."]
    assert not events_in(store, 0) and events_in(store, 1) and store.records.published_epochs() == [0, 1]


def test_a_study_made_after_the_fact_gets_time_for_uploads(sqlite_folder):
    folder = replace(sqlite_folder, created=START.replace(month=6))
    assert list(keep_up(folder, noon(95))) == []
    assert len(list(keep_up(folder, noon(96)))) == 2


def test_an_epoch_that_filled_up_waits_for_the_operator(new_folder):
    folder = new_folder(max_keys=2)
    with folder.open_store() as store:
        store.add([upload(device) for device in range(5)], max_keys=2)
    assert list(keep_up(folder, CLOSED)) == []
    assert study_status(folder, CLOSED)["epochs"][0]["state"] == "full"
    assert publish_epoch(folder, 0, CLOSED).files
