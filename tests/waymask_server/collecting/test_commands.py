import csv
import json
from dataclasses import replace
from pathlib import Path

import pytest

from collecting import COMMUTE, STUDY, person_of, upload
from waymask import Zone, wire
from waymask_server.feed import person_name
from waymask_server.folder import DATABASE_VARIABLE, StudyFolder, create_study
from waymask_server.publication import PublicationSettings
from waymask_server.settings import _TABLES, Settings

BOX = "-71.5,41.7,-71.3,41.9"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_init_needs_only_a_box_and_keeps_its_files_private(tmp_path, run):
    run("init", tmp_path / "s", "--bbox", BOX)
    folder = StudyFolder.open(tmp_path / "s")
    assert (folder.study.days, folder.study.epochs, folder.study.epsilon) == (56, 1, 1)
    assert json.loads(run("status", folder.path, "--json"))["events"] == 0
    assert "open until" in run("status", folder.path)
    assert all(path.stat().st_mode & 0o077 == 0 for path in [folder.path, *folder.path.iterdir()])
    assert "closes on" in run("publish", folder.path, status=1)
    link = run("link", folder.path, "https://example.org")
    assert wire.parse_join_link(link) == ("https://example.org", folder.join_token)
    assert "not empty" in run("init", folder.path, "--labels", "a,b", status=1)


@pytest.mark.parametrize("participants", [500, 2000, 3000, 7000, 20_000])
def test_init_makes_a_zone_for_every_50_to_100_participants(tmp_path, run, participants):
    run("init", tmp_path / "s", "--bbox", BOX, "--participants", participants)
    assert 50 <= participants / len(StudyFolder.open(tmp_path / "s").study.zones) <= 100


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give one of"),
        (f"--bbox {BOX} --labels a,b", "give one of"),
        ("--bbox 1,2,3", "four numbers"),
        ("--bbox 1,5,2,4", "south first"),
        ("--bbox 2,4,1,5", "east of west"),
        ("--bbox nan,4,1,5", "west,south"),
        (f"--bbox {BOX} --resolution 13", "over 100,000"),
        ("--labels a", "two or more"),
        ("--labels a,a", "named 'a'"),
        ("--labels a,b --tz Mars", "time zone"),
        ("--labels a,b --epsilon 0", "epsilon"),
        ("--labels a,b --query-epsilon 1", "query_epsilon"),
        ("--labels a,b --epoch-days 0", "an epoch lasts"),
    ],
)
def test_init_refuses_and_makes_nothing(tmp_path, run, options, cause):
    status = 2 if cause == "give one of" else 1
    assert cause in run("init", tmp_path / "s", *options.split(), status=status)
    assert not (tmp_path / "s").exists()


def test_every_setting_survives_study_toml(tmp_path):
    study = replace(STUDY, name='a "b"\n[c] \\ é\x7f🙂', delta=1e-9)
    settings = Settings(
        0.25, 1, 2, 3, None, PublicationSettings(cap=5, bands=("07:00", "16:00"), weekends=True)
    )
    folder = create_study(tmp_path / "s", study, settings)
    assert (folder.study, folder.study.id, folder.settings) == (study, study.id, settings)
    assert _TABLES["publication"].keys() == vars(PublicationSettings()).keys()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "newer Waymask"),
        ("retain_days", "retain_day", "did you mean retain_days"),
        ("max_keys =", "cap =", r"belongs under [publication]"),
        ("cap = 8", 'cap = "8"', "cap must be a whole number"),
        ("cap = 8", "cap = 0", "cap"),
        ("days = 14", "", "lacks days"),
        ("epsilon = 2.0", "epsilon = 2,0", "line 11"),
        ("retain_days = 30", "retain_days = -1", "from 0"),
    ],
)
def test_a_mistake_in_study_toml_is_named(sqlite_folder, run, old, new, cause):
    path = sqlite_folder.path / "study.toml"
    path.write_text(path.read_text().replace(old, new))
    output = run("status", sqlite_folder.path, status=1)
    assert cause in output and "study.toml" in output


def test_the_environment_names_the_database(sqlite_folder, cluster, run, monkeypatch):
    monkeypatch.setenv(DATABASE_VARIABLE, cluster.new_database())
    assert "PostgreSQL" in run("status", sqlite_folder.path)
    assert create_study(sqlite_folder.path.with_name("trial"), STUDY).settings.database is None


def test_serve_refuses_what_would_leak(sqlite_folder, run):
    assert "--behind-proxy" in run("serve", sqlite_folder.path, "--host", "collector.invalid", status=2)
    (sqlite_folder.path / "operator-token").chmod(0o644)
    with pytest.raises(ValueError, match="chmod 600"):
        _ = sqlite_folder.operator_token


def test_publish_writes_the_same_files_each_time(sqlite_folder, run, tmp_path):
    assert "Epoch 1 is published" in run("publish", sqlite_folder.path)
    assert "Epoch 1 was already published" in run("publish", sqlite_folder.path, "--out", tmp_path / "again")
    first, again = (
        {path.name: path.read_bytes() for path in (out / "epoch-0").iterdir()}
        for out in (sqlite_folder.path / "published", tmp_path / "again")
    )
    assert "flows.csv" in first and first == again
    assert "ε = 2 of 2" in run("status", sqlite_folder.path)


def test_export_gives_trips_and_persons(folder, store, run):
    assert "trips.csv: 0 rows" in run("export", folder.path)
    store.add([upload(1, 0), upload(1, 1, COMMUTE[:4]), upload(2, 7, [2], 8), upload(3, 0, [None])])
    assert "outside the differential privacy guarantee" in run("export", folder.path)
    trips, persons = (rows(folder.path / "export" / name) for name in ("trips.csv", "persons.csv"))
    assert [list(trip.values())[2:] for trip in sorted(trips, key=lambda trip: trip["arrival"])] == [
        ["2026-03-02", "4", "08:00", "home", "work"],
        ["2026-03-02", "14", "18:00", "work", "shop"],
        ["2026-03-02", "15", "19:00", "shop", "home"],
    ]
    assert [list(person.values()) for person in persons] == [
        [person_name(person_of(1)), "0", "home", "work", "2", "3"],
        [person_name(person_of(2)), "1", "", "shop", "1", "0"],
    ]
    status = json.loads(run("status", folder.path, "--json"))
    assert not status["ledger"] and status["outside_guarantee"][0]["key"].endswith("of 2 epochs, 0 to 1")
    assert "export at" in run("status", folder.path) and status["spent"]["epsilon"] == 0
    assert (folder.path / "export" / "trips.csv").stat().st_mode & 0o077 == 0


def test_a_forgotten_database_url_is_refused(sqlite_folder, cluster, run, monkeypatch, tmp_path):
    monkeypatch.setenv(DATABASE_VARIABLE, cluster.new_database())
    run("backup", sqlite_folder.path, tmp_path / "backup")
    monkeypatch.delenv(DATABASE_VARIABLE)
    assert "kept in PostgreSQL" in run("publish", sqlite_folder.path, status=1)
    assert not (sqlite_folder.path / "events.sqlite").exists()
    (sqlite_folder.path / "uses-postgres").unlink()
    run("restore", sqlite_folder.path, tmp_path / "backup")


def test_exported_trips_do_not_follow_one_another(folder, store, run):
    store.add([upload(person, 0) for person in range(100)])
    run("export", folder.path)
    people = [trip["person"] for trip in rows(folder.path / "export" / "trips.csv")]
    assert len(people) == 300
    assert sum(map(str.__eq__, people, people[1:])) < 30  # 200 if they were in order


def test_an_exported_label_stays_text(tmp_path, run):
    folder = create_study(tmp_path / "s", replace(STUDY, zones=(Zone("=1+1"), Zone("b"), Zone("c"))))
    with folder.open_store() as store:
        store.add([upload(1)])
    run("export", folder.path)
    assert "'=1+1" in [trip["origin"] for trip in rows(folder.path / "export" / "trips.csv")]


def test_an_export_is_private_while_it_is_written(sqlite_folder, tmp_path, run, monkeypatch):
    modes = []
    monkeypatch.setattr(
        "waymask_files._write._write",
        lambda frame, format, file: modes.append(Path(file.name).stat().st_mode),
    )
    (tmp_path / "trips.csv").touch(0o644)
    run("export", sqlite_folder.path, "--out", tmp_path)
    assert [mode & 0o077 for mode in modes] == [0, 0]
