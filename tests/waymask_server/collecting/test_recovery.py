import shutil
from dataclasses import replace

import pytest

from collecting import STUDY, Client, events_in, noon, person_of, upload
from waymask import InputError
from waymask_server import recovery
from waymask_server.collector import running_collector
from waymask_server.epochs import keep_up, publish_epoch
from waymask_server.feed import read_feed
from waymask_server.folder import DATABASE_FILE, JOURNAL_FILE, create_study
from waymask_server.ledger import BudgetError, Cost, open_ledger
from waymask_server.recovery import back_up, open_reconciled, restore

NOW = noon(10)


@pytest.fixture
def backup(folder, tmp_path):
    with folder.open_store() as store:
        store.add([upload(1, 0), upload(2, 0), upload(3, 7)])
    back_up(folder, tmp_path / "backup")
    return tmp_path / "backup"


@pytest.fixture
def lose_database(new_database):
    def lose(folder):
        (folder.path / DATABASE_FILE).unlink(missing_ok=True)
        return replace(folder, settings=replace(folder.settings, database=new_database()))

    return lose


def erase(folder, device):
    with running_collector(folder, lambda: NOW) as collector:
        assert Client(collector.url, folder.join_token).erase(device).status == 200


def people_in(folder):
    with folder.open_store() as store:
        return {person for epoch in (0, 1) for person, _ in events_in(store, epoch)}


def test_a_restore_neither_revives_nor_redraws(folder, backup, lose_database):
    erase(folder, 1)
    published = publish_epoch(folder, 0, NOW)
    folder = lose_database(folder)
    assert restore(folder, backup, NOW) == 46
    assert people_in(folder) == {person_of(2), person_of(3)}
    assert publish_epoch(folder, 0, NOW + 1) == published


def test_without_the_journal_it_would_revive_so_it_asks_first(folder, backup, lose_database):
    erase(folder, 1)
    folder = lose_database(folder)
    (folder.path / JOURNAL_FILE).unlink()
    with pytest.raises(InputError, match="--without-journal"):
        restore(folder, backup, NOW)
    restore(folder, backup, NOW, without_journal=True)
    assert person_of(1) in people_in(folder)


def test_an_erasure_between_the_loss_and_the_restore_holds(folder, backup, lose_database):
    folder = lose_database(folder)
    erase(folder, 2)
    restore(folder, backup, NOW)
    assert people_in(folder) == {person_of(1), person_of(3)}


def test_another_collectors_journal_is_replayed(folder, backup, lose_database, tmp_path):
    other = replace(folder, path=shutil.copytree(folder.path, tmp_path / "other"))
    with running_collector(other, lambda: NOW) as collector:
        Client(collector.url, other.join_token).erase(2)
        fetched = shutil.copy(other.path / JOURNAL_FILE, tmp_path / "fetched")
    folder, original = lose_database(folder), backup.read_bytes()
    restore(folder, backup, NOW, journals=(fetched,))
    assert backup.read_bytes() == original
    assert people_in(folder) == {person_of(1), person_of(3)}


def test_a_restore_keeps_what_came_since_and_doubles_nothing(folder, backup):
    erase(folder, 1)
    with folder.open_store() as store:
        store.add([upload(1, 1), upload(4, 0)])
        before, cursor = events_in(store), read_feed(store, NOW)["cursor"]
        assert restore(folder, backup, NOW) == 0 and events_in(store) == before
        with pytest.raises(InputError, match="before a restore"):
            read_feed(store, NOW, cursor)


def test_a_restore_does_not_bring_back_expired_events(folder, backup, lose_database):
    publish_epoch(folder, 0, NOW)
    folder = lose_database(folder)
    assert restore(folder, backup, noon(50)) == 23 and people_in(folder) == {person_of(3)}


def test_spending_waits_for_the_operators_word(folder, backup, lose_database):
    folder = lose_database(folder)
    folder = replace(folder, settings=replace(folder.settings, query_epsilon=0.5))
    restore(folder, backup, noon(20))
    assert list(keep_up(folder, noon(20))) == []
    query = Cost(0.3, 0.0, "key", 1, "test")
    with open_ledger(folder) as ledger:
        for charge in (
            lambda: publish_epoch(folder, 0, NOW),
            lambda: ledger.charge_query("a", query, dict, NOW),
        ):
            with pytest.raises(BudgetError, match="confirm"):
                charge()
        ledger.confirm_epoch(0, True, noon(20))
        ledger.confirm_epoch(1, False, noon(20))
        ledger.confirm_queries(0.3, noon(20))
        with pytest.raises(BudgetError, match="query_epsilon"):
            ledger.charge_query("a", query, dict, NOW)
        assert list(keep_up(folder, noon(20))) == ["Published epoch 1 at ε = 0.75."]
        assert publish_epoch(folder, 0, noon(20)).files == {} and ledger.spent().epsilon == 1.8


def test_without_that_hold_a_lost_publication_would_be_drawn_again(
    folder, backup, lose_database, monkeypatch
):
    publish_epoch(folder, 0, NOW)
    folder = lose_database(folder)
    (folder.path / JOURNAL_FILE).unlink()
    monkeypatch.setattr(recovery, "_hold_spending", lambda *_: None)
    restore(folder, backup, NOW, without_journal=True)
    assert list(keep_up(folder, NOW)) == ["Published epoch 0 at ε = 1."]


def test_a_lost_database_is_not_published_as_empty(folder, backup, lose_database):
    assert list(keep_up(lose_database(folder), NOW)) == []


def test_copying_an_old_database_file_back_is_noticed(sqlite_folder, tmp_path):
    folder = sqlite_folder
    with open_reconciled(folder) as (store, _):
        store.add([upload(1), upload(2)])
    shutil.copy(folder.path / DATABASE_FILE, tmp_path / "old")
    erase(folder, 1)
    published = publish_epoch(folder, 0, NOW)
    shutil.copy(tmp_path / "old", folder.path / DATABASE_FILE)
    assert publish_epoch(folder, 0, NOW + 1) == published and people_in(folder) == {person_of(2)}


def test_a_backup_of_either_store_restores_into_sqlite(backup, sqlite_folder, run):
    assert "Restored 69 events" in run("restore", sqlite_folder.path, backup, "--without-journal")
    assert "confirm" in run("publish", sqlite_folder.path, status=1)
    run("confirm", sqlite_folder.path, "--unpublished", 0, "--published", 1, "--queries", 0)
    assert "Epoch 0 is published" in run("publish", sqlite_folder.path)
    assert "no hold" in run("confirm", sqlite_folder.path, "--unpublished", 1, status=1)


def test_wrong_files_are_refused_untouched(sqlite_folder, tmp_path, run):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    assert "exists already" in run("backup", sqlite_folder.path, notes, status=1)
    assert "as a Waymask backup" in run("restore", sqlite_folder.path, notes, status=1)
    assert notes.read_text() == "mine"
    run("backup", create_study(tmp_path / "other", replace(STUDY, name="Other")).path, tmp_path / "other.db")
    assert "other terms" in run("restore", sqlite_folder.path, tmp_path / "other.db", status=1)
    assert (tmp_path / "other.db").stat().st_mode & 0o077 == 0


def test_naming_a_journal_that_never_followed_the_database_is_not_enough(folder, backup, lose_database):
    erase(folder, 1)
    folder = lose_database(folder)
    (folder.path / JOURNAL_FILE).unlink()
    with pytest.raises(InputError, match="--without-journal"):
        restore(folder, backup, NOW, journals=(folder.path / JOURNAL_FILE,))
    assert not people_in(folder)


def test_a_named_journal_stands_in_for_a_lost_one(folder, backup, lose_database, tmp_path):
    erase(folder, 1)
    folder = lose_database(folder)
    restore(folder, backup, NOW, journals=((folder.path / JOURNAL_FILE).rename(tmp_path / "kept"),))
    assert people_in(folder) == {person_of(2), person_of(3)}
