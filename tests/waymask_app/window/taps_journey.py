"""A participant's whole way through the app, by touch, against a real collector."""

import json
import logging
import re
import threading
import zipfile

import pytest

import person
from tapping import Phone, tapping, used_phone
from waymask import Guard, Setting
from waymask_app import faults
from waymask_server.collector import running_collector
from waymask_server.folder import create_study
from waymask_server.settings import Settings

NAME = "[b]Dr. Okafor[/b] & co"
CLINIC_ZONE = 3


@pytest.fixture
def log():
    """All that Kivy logs, at its most talkative."""
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(handler.format(record))
    logging.getLogger("kivy").addHandler(handler)
    yield lines
    logging.getLogger("kivy").removeHandler(handler)


def secrets_in(lines, *secrets):
    pattern = "|".join([r"52\.5\d\d", r"13\.4\d\d", *map(re.escape, secrets)])
    return re.findall(pattern, "\n".join(lines))


def stored_zones(study):
    with study.open_store() as store:
        return [
            zone for block in store.blocks(0) for zone in block.zones.ravel().tolist() if zone < 2**32 - 1
        ]


def test_first_run_import_hide_join_upload_leave_and_erase(tmp_path, monkeypatch, log):
    monkeypatch.delenv("WAYMASK_DATABASE_URL", raising=False)
    phone, study = Phone(tmp_path), create_study(tmp_path / "study", person.town(), Settings())
    phone.write_history()
    callers, status_of = set(), Guard.status
    for name in ("status", "places", "day", "preview", "upload", "import_history", "set_place", "erase"):
        monkeypatch.setattr(Guard, name, noting_thread(getattr(Guard, name), callers))
    with running_collector(study, phone.clock) as collector, tapping(phone) as finger:
        app = finger.app
        finger.tap("Get started")
        assert "That you go there at all" in finger.text
        assert not phone.recording and status_of(app.guard).paused
        finger.tap("I understand", "Import a history", "history.csv")
        assert "21 days of history and 5 places" in finger.text
        finger.tap("OK", "Not now")
        assert phone.recording and app.now.status.new_places == 5

        finger.tap(max(app.now.places, key=lambda place: place.lon).name)
        finger.type("Name", NAME)
        finger.tap("Hide my visits")
        assert "of trips kept" in finger.text
        finger.tap("Save", "Share these 4", "Share")
        assert [place.name for place in app.now.places if place.setting is Setting.HIDE] == [NAME]
        assert app.now.status.new_places == 0

        finger.tap("Study")
        finger.type("Join link", collector.link)
        finger.tap("See the terms")
        assert "14 days" in finger.text and "ε = 1" in finger.text and not app.now.study
        finger.tap("Agree and join")

        phone.live(app.guard, 0, 5)
        finger.tap("Send what is due")
        sent = stored_zones(study)
        assert app.now.status.membership.sent_days == 4
        assert sent and CLINIC_ZONE not in sent

        finger.tap("Today", "Day before")
        shown = []
        for _ in range(4):
            finger.tap("Day before")
            assert "This day has been sent." in finger.text
            (timeline,) = (widget for widget in finger.widgets() if hasattr(widget, "columns"))
            shown = list(zip(*timeline.columns, strict=True)) + shown
        assert [block.label for _, block in shown if block.icon] == [f"Zone {zone + 1}" for zone in sent]
        assert {seen.label for happened, seen in shown if happened.label == NAME} == {"Nothing"}

        finger.tap("My data", "Export my data", "Export")
        with zipfile.ZipFile(next(phone.files.glob("waymask-*.zip"))) as export:
            assert NAME in [place["name"] for place in json.loads(export.read("waymask.json"))["places"]]

        finger.tap("Study", "Leave the study", "Leave and erase")
        assert stored_zones(study) == [] and not app.now.study and app.now.places

        finger.tap("My data", "Erase everything", "Erase")
        assert "Get started" in finger.text and not phone.recording
        phone.live(app.guard, 5, 1)
        assert status_of(app.guard).last_time is None
        assert b"Okafor" not in b"".join(path.read_bytes() for path in phone.folder.iterdir())
    assert callers and threading.main_thread() not in callers
    assert not secrets_in(log, "Okafor", study.join_token)
    assert not [line for line in log if "Waymask:" in line or "too much iteration" in line]
    with tapping(phone) as finger:
        assert "Get started" in finger.text and not phone.recording


def noting_thread(method, callers):
    def noted(*arguments, **options):
        callers.add(threading.current_thread())
        return method(*arguments, **options)

    return noted


@pytest.mark.parametrize("broken", [False, True])
@pytest.mark.parametrize("thread", ["worker", "interface"])
def test_a_fault_is_logged_without_its_words(tmp_path, monkeypatch, log, thread, broken):
    def fail(*_):
        raise KeyError("clinic at 52.5100, 13.4700")

    if broken:
        monkeypatch.setattr(faults, "log", lambda error: logging.getLogger("kivy").error("%r", error))
    with tapping(used_phone(tmp_path)) as finger:
        if thread == "worker":
            finger.app.do("Failing", fail)
        else:
            finger.app.refresh(fail)
        finger.settle()
        assert "a fault of its own (KeyError)" in finger.text
        finger.tap("OK", "Places")
    assert any("KeyError" in line for line in log)
    assert bool(secrets_in(log, "clinic")) == broken


def test_the_screens_answer_while_planning_and_the_network_hang(tmp_path, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setattr(Guard, "preview", lambda *_, **__: go_on.wait(60) and None)
    with person.mock_collector() as collector, tapping(used_phone(tmp_path)) as finger:
        collector.script.append(lambda: go_on.wait(60) and None)
        finger.tap("Study")
        finger.type("Join link", collector.link)
        for name in ("See the terms", "See the terms", "Protection", "Today", "Pause", "Until I resume"):
            finger.press(name)
        while finger.app.workers.choices.pending:
            finger.frame()
        assert "Paused" in finger.text and "Asking the study" in finger.text
        go_on.set()
        finger.settle()
        assert "Before you join" in finger.text and len(collector.requests) == 1
