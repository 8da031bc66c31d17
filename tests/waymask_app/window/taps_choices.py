"""Each choice that the screens offer, and each way that it can go wrong."""

import io
import socket
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import person
from tapping import Phone, tapping, used_phone
from waymask import Guard, Setting, Window
from waymask_app.geometry import project


@pytest.fixture
def finger(tmp_path):
    with tapping(used_phone(tmp_path)) as finger:
        yield finger


def test_learning_without_a_history_and_hiding_a_place_before_going(tmp_path):
    phone = Phone(tmp_path)
    phone.allowed = False
    with tapping(phone) as finger:
        finger.tap("Get started", "I understand", "Start learning", "Not now")
        assert "Location is off" in finger.text and "0 of 14 days" in finger.text
        phone.allowed, phone.recording = True, False
        finger.app.dispatch("on_resume")
        finger.settle()
        assert phone.recording and "Location is off" not in finger.text
        finger.tap("Places", "Add", "Add: hide my visits")
        assert "type its position" in finger.text
        finger.tap("OK")
        finger.type("Name", "Shelter")
        x, y = finger.page.map.center
        finger.touch((x, y), (x - 20, y))
        finger.tap("Add: hide my visits")
        assert "Zoom in first" in finger.text
        finger.tap("OK")
        finger.type("Latitude, longitude", "33.8688° S, 151.2093° E")
        finger.touch((x, y), (x - 20, y))
        finger.tap("250 m", "Add: hide my visits")
        (place,) = finger.app.guard.places()
        assert (place.name, place.setting, place.radius_m) == ("Shelter", Setting.HIDE, 250)
        assert place.lat == pytest.approx(-33.8688) and 151.21 < place.lon < 151.22
    with tapping(phone) as finger:
        finger.tap("Places", "Shelter", "Remove this place", "Remove")
        assert "No places yet" in finger.text


def test_a_place_beside_a_hidden_one_is_not_shared_in_bulk(tmp_path):
    phone = Phone(tmp_path)
    with Guard(phone.folder, person.CALENDAR, clock=phone.clock) as guard:
        guard.import_history(person.life(-21, 21))
        door, others = person.spot(guard, "clinic"), len(guard.places()) - 1
        guard.add_place("Clinic", door.lat + 0.0015, door.lon, 50)
    with tapping(phone) as finger:
        finger.tap("Places", f"Share the other {others}", "Share")
        assert [place.id for place in finger.app.guard.places() if not place.reviewed] == [door.id]
        finger.tap(door.name)
        assert "Right beside Clinic, which you hide" in finger.text


def test_a_place_changes_only_when_saved(finger):
    guard = finger.app.guard
    finger.tap("Places")
    finger.touch(finger.page.map.view.pixels(project(*person.SPOTS["clinic"])))
    finger.settle()
    finger.tap("Hide my visits", "Back")
    assert guard.place("clinic").setting is Setting.SHARE
    finger.tap("clinic", "Hide my visits")
    finger.page.proposal = None
    finger.page.update()
    finger.tap("Weekly gap", "Th", "Until: later")
    finger.type("Name", "WORK")
    finger.tap("Save")
    assert "Another place has that name." in finger.text and not guard.place("clinic").is_hidden
    finger.tap("OK")
    finger.type("Name", "clinic")
    finger.tap("Save", "home", "Hide my visits")
    assert guard.place("clinic").window == Window.parse("mon,thu 9-13")
    assert "Hiding home leaves very few trips" in finger.text
    finger.tap("Never show this area", "Save")
    assert guard.place("home").setting is Setting.NEVER_SHOW_AREA


def test_a_place_shows_when_the_person_was_last_there(finger):
    finger.app.device.now = person.at(2)
    days = [["home"] * 24, ["home"] * 24]
    days[0][14:16], days[1][5] = ["gym", "gym"], "gym"
    finger.app.guard.add_fixes(person.fixes_of(days, 0, np.random.default_rng(0)))
    finger.tap("Places", "gym")
    assert "Last here Tue 26 Jan 09:00–10:00\nBefore that Mon 25 Jan 18:00–20:00" in finger.text


def test_only_listed_places_are_shared_together(tmp_path, monkeypatch):
    phone = Phone(tmp_path)
    with phone.open_guard() as guard:
        guard.resume()
        guard.import_history(person.life(-21, 21))
    with tapping(phone) as finger:
        monkeypatch.setattr("waymask_app.screens.places.AT_ONCE", 2)
        finger.tap("Review 5 new places", "Share these 2", "Share")
        assert [place.reviewed for place in finger.app.guard.places()] == [True, True, False, False, False]


def test_a_level_is_previewed_and_then_confirmed(finger):
    finger.tap("Protection", "Strongest")
    assert "15% at most" in finger.text and "No place is hidden" in finger.text
    finger.tap("Use this level", "Cancel")
    assert finger.app.guard.settings().delta == 0.1
    finger.tap("Use this level", "Change")
    assert finger.app.guard.settings().delta == 0.05 and "Use this level" not in finger.text


def test_a_pause_ends_by_itself_or_by_a_tap(finger):
    finger.tap("Pause", "For 2 hours")
    assert finger.app.guard.status().paused
    finger.app.device.now += 7201
    finger.tick()
    finger.tap("Pause", "Until I resume", "Resume")
    assert not finger.app.guard.status().paused


def test_the_timer_uploads_and_an_erasure_outlasts_a_failure(finger):
    with person.mock_collector() as collector:
        finger.app.guard.join(collector.offer)
        finger.app.device.live(finger.app.guard, 0, 2)
        collector.script.append((503, {}, {"error": "[size=99]busy"}))
        finger.tick()
        finger.tap("Not sending")
        assert "503: [size=99]busy" in finger.text
        assert not any(getattr(widget, "markup", False) for widget in finger.widgets())
        finger.app.device.now += 3600
        finger.tick()
        assert finger.app.now.status.membership.sent_days and "503" not in finger.text
        collector.script.append((503, {}, {}))
        finger.tap("My data", "Erase everything", "Erase")
        assert "has not yet confirmed erasing" in finger.text
        finger.app.device.now += 3600
        finger.tick()
        assert "has not yet confirmed erasing" not in finger.text


def test_bad_links_and_files_are_explained(finger):
    finger.tap("Study")
    with person.mock_collector() as collector:
        collector.script.append((401, {}, {}))
        for link, cause in (("hello", "join link looks like"), (collector.link, "does not accept")):
            finger.type("Join link", link)
            finger.tap("See the terms")
            assert cause in finger.text
            finger.tap("OK")
    files = finger.app.device.files
    (files / "notes.txt").write_text("milk\neggs\n")
    (files / "rooms.csv").write_text("time,label\n2027-01-01T10:00:00Z,kitchen\n")
    finger.tap("My data")
    for taps, cause in (
        (("Import a history", "Choose a file", "notes.txt"), "Not imported\nnotes.txt"),
        (("Import a history", "Choose a file", "rooms.csv"), "labels, not positions"),
        (("Load a model", "Choose a file", "notes.txt"), "not a Waymask model"),
        (("Offline map", "notes.txt"), "not an MBTiles map"),
    ):
        finger.tap(*taps)
        assert cause in finger.text
        finger.tap("OK")
    assert finger.app.now.status.history_days == 21


def test_a_model_from_a_computer_is_loaded(tmp_path):
    phone = Phone(tmp_path)
    (phone.files / "mine.model").write_bytes(person.ready()[0].save_model())
    with tapping(phone) as finger:
        finger.tap("Get started", "I understand", "Start learning", "Not now")
        finger.tap("My data", "Load a model", "Choose a file", "mine.model")
        assert (finger.app.now.status.history_days, finger.app.now.status.hidden_places) == (21, 1)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_a_local_map_is_drawn_without_a_network_and_erased(finger, monkeypatch, kind):
    monkeypatch.setattr(socket, "socket", None)
    Image.new("RGB", (256, 256), (250, 200, 10)).save(tile := io.BytesIO(), kind)
    with closing(sqlite3.connect(finger.app.device.files / "town.mbtiles")) as db, db:
        db.execute("CREATE TABLE metadata (name, value)")
        db.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        # On the web, where rows count from the north, this tile is 8/137/83.
        db.execute("INSERT INTO tiles VALUES (8, 137, 172, ?)", (tile.getvalue(),))
    finger.tap("My data", "Offline map", "town.mbtiles")
    assert (np.abs(finger.picture()[70:250] - np.array([250, 200, 10])) < 8).all(-1).mean() > 0.6
    finger.tap("My data", "Erase everything", "Erase")
    assert not list(finger.app.device.folder.glob("*.mbtiles"))


def test_the_map_zooms_and_the_back_key_goes_back(finger):
    from kivy.core.window import Window as window

    finger.tap("Places")
    before = finger.page.map.view
    finger.tap("Zoom in")
    assert finger.page.map.scale == 2 * before.scale and np.array_equal(finger.page.map.centre, before.centre)
    finger.tap("gym", "Remove this place")
    for pages in (2, 1):
        window.dispatch("on_keyboard", 27, 0, None, [])
        assert len(finger.app.pages) == pages
    assert finger.app.guard.place("gym")


def test_damaged_data_is_reported_and_left_alone(tmp_path):
    phone = Phone(tmp_path)
    phone.folder.mkdir()
    (phone.folder / "guard.sqlite").write_bytes(b"not a database" * 100)
    with tapping(phone) as finger:
        assert "cannot open its data" in finger.text
    assert (phone.folder / "guard.sqlite").read_bytes() == b"not a database" * 100
