import json
import time
import zipfile
from dataclasses import replace

import pytest
from click.testing import CliRunner

from person import CALENDAR, HOUR, SPOTS, at, life, mock_collector
from waymask import Guard
from waymask.cli import main


@pytest.fixture
def waymask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAYMASK_FOLDER", "me")
    monkeypatch.setattr(time, "time", lambda: at(400))

    def run(*arguments, fails=False, **options):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
        assert bool(result.exit_code) == fails, result.output
        return result

    return run


def write(name, fixes):
    with open(name, "w") as file:  # noqa: PTH123
        file.write("time,lat,lon,accuracy\n" + "".join(f"{f.time},{f.lat},{f.lon},20\n" for f in fixes))
    return name


def learn(waymask, *more):
    return waymask("learn", write("past.csv", life(-21, 21)), "--tz", "Europe/Berlin", *more)


def places(waymask):
    return json.loads(waymask("places", "--json").stdout)


def test_learn_hide_and_mask(waymask, tmp_path):
    assert "21 full days and 5 places" in learn(waymask).output
    assert "5 new places" in waymask("places").output
    clinic = str(places(waymask)[-1]["id"])
    waymask("edit", clinic, "--name", "Clinic")
    waymask("hide", "clinic", "--window", "tue 9-12")
    waymask("hide", "clinic")
    waymask("hide", "dentist", "--at", "52.6, 13.5")
    waymask("edit", "dentist", "--remove")
    waymask("share", "--new")
    assert [place["setting"] for place in places(waymask)] == ["share"] * 4 + ["hide"]
    masked = waymask("mask", write("later.csv", life(0, 4))).stdout
    rows = dict(line.split(",") for line in masked.splitlines())
    assert len(rows) == 96 and "1" in rows.values() and clinic not in rows.values()
    assert [rows[f"2027-01-26T{hour:02}:00:00+01:00"] for hour in (9, 10, 11)] == [""] * 3
    waymask("mask", "later.csv", "--out", "out.csv")
    assert (tmp_path / "out.csv").read_text() == masked
    assert "is an input" in waymask("mask", "later.csv", "--out", "later.csv", fails=True).output
    assert "25 days" in waymask("status").output


def test_one_file_can_be_split_and_a_long_one_is_masked_whole(waymask):
    file = write("all.csv", life(-14, 150))
    waymask("learn", file, "--tz", "Europe/Berlin", "--until", "2027-01-25")
    assert "No place is shared yet" in waymask("mask", write("day.csv", life(0, 1))).stderr
    waymask("share", "--new")
    rows = waymask("mask", file).stdout.splitlines()
    assert len(rows) == 136 * 24 + 1 and sum(not row.endswith(",") for row in rows) > 125 * 24


def test_days_that_were_learned_from_are_not_masked(waymask):
    learn(waymask)
    assert "learn --until" in waymask("mask", "past.csv", fails=True).output


@pytest.mark.parametrize("files", [["all"], ["all/me.csv", "all/other.csv"]])
def test_several_people_are_not_learned_as_one(waymask, tmp_path, files):
    (tmp_path / "all").mkdir()
    mine = life(-21, 21)
    write("all/me.csv", mine)
    write("all/other.csv", replace(mine, time=mine.time + 100, lat=mine.lat + 0.01))
    assert "different people's" in waymask("learn", *files, "--tz", "UTC", fails=True).output
    assert not (tmp_path / "me").exists()
    waymask("learn", *files, "--tz", "UTC", "--one-person")
    assert "--one-person" in waymask("mask", *files, fails=True).output
    write("all/other.csv", replace(mine, time=mine.time + 100))
    waymask("learn", *files)


def test_status_counts_the_places_that_it_finds(waymask):
    learn(waymask)
    waymask("share", "--new")
    later = life(0, 2)
    waymask("mask", write("later.csv", replace(later, lat=later.lat + 0.1)))
    shown = waymask("status").output
    assert f"and {len(places(waymask)) - 5} new" in shown and "and 0 new" not in shown


def test_labels_stay_text(waymask, tmp_path):
    rows = "".join(f"{at(0) + hour * HOUR},{'=1+1' if hour % 24 < 9 else 'out'}\n" for hour in range(17 * 24))
    (tmp_path / "rooms.csv").write_text(f"time,context\n{rows}")
    waymask("learn", "rooms.csv", "--tz", "Europe/Berlin", "--until", "2027-02-08")
    waymask("share", "--new")
    assert {row.split(",")[1] for row in waymask("mask", "rooms.csv").stdout.splitlines()[2:]} == {
        "'=1+1",
        "out",
    }
    waymask("hide", "therapy", "--label")
    waymask("hide", "Out", "--label")
    assert [place["name"] for place in places(waymask) if place["setting"] == "hide"] == ["out", "therapy"]
    assert "positions" in waymask("learn", write("past.csv", life(0, 1)), fails=True).output


def test_settings_and_their_preview(waymask):
    learn(waymask)
    assert "100% of slots" in waymask("settings", "--delta", "0.3", "--preview").output
    assert "delta 0.1," in waymask("settings").output
    assert "delta 0.3, check hybrid" in waymask("settings", "--delta", "0.3", "--check", "Hybrid").output
    assert "--area" in waymask("hide", "Home").output


def test_a_new_place_beside_a_hidden_one_is_shared_only_by_name(waymask):
    """An address may lie a little way from the door, where the visits are."""
    learn(waymask)
    door = str(places(waymask)[-1]["id"])
    lat, lon = SPOTS["clinic"]
    waymask("hide", "clinic", "--at", f"{lat + 0.0016},{lon}")
    assert f"Place {door} is kept back" in waymask("share", "--new").output
    assert "new, beside clinic" in waymask("places").output
    assert f",{door}\n" not in waymask("mask", write("later.csv", life(0, 8))).stdout
    assert "1 place may now" in waymask("share", door).output
    assert f"waymask hide {door}" in waymask("hide", "clinic").output
    waymask("hide", "on top", "--at", f"{lat},{lon}")
    assert "so it is not released" in waymask("share", door).output


def test_a_position_far_from_every_place_is_pointed_out(waymask):
    learn(waymask)
    assert "latitude comes first" in waymask("hide", "x", "--at", "13.47,52.51").output
    assert "latitude comes first" not in waymask("hide", "y", "--at", "52.6,13.47").output


@pytest.mark.parametrize(
    ("change", "reaches_back"),
    [
        (("share", "x"), False),
        (("edit", "x", "--remove"), False),
        (("hide", "x", "--area"), False),
        (("hide", "x", "--window", "none"), False),
        (("settings", "--delta", "0.5"), False),
        (("settings", "--check", "hybrid"), False),
        (("settings", "--delta", "0.09"), True),
        (("hide", "y", "--at", "53,14"), True),
        (("share", "--new"), True),
    ],
)
def test_in_a_study_only_more_protection_reaches_back_to_days_not_yet_read(
    waymask, monkeypatch, change, reaches_back
):
    monkeypatch.setattr(time, "time", lambda: at(0) - 60)
    learn(waymask)
    waymask("hide", "x", "--at", "53,13", "--window", "sun 1-2")
    waymask("share", "--new")
    with mock_collector() as collector:
        waymask("join", collector.link, "--yes")
        monkeypatch.setattr(time, "time", lambda: at(3))
        waymask(*change)
        waymask("upload", write("later.csv", life(0, 3)))
        assert len(collector.zones()) == 48 and (set(collector.zones()) != {None}) == reaches_back


def test_erasing_asks_again_for_a_batch_that_may_still_arrive(waymask, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: at(0) - 60)
    learn(waymask)
    with mock_collector() as collector:
        waymask("join", collector.link, "--yes")
        monkeypatch.setattr(time, "time", lambda: at(3))
        collector.script = [(200, {}, bytes(2**17))]
        waymask("upload", "--yes", fails=True)
        assert "still on its way" in waymask("erase", "--yes").output


def test_a_forgotten_file_spends_no_days_and_upload_says_why_all_is_blank(waymask, monkeypatch):
    learn(waymask)
    with mock_collector() as collector:
        monkeypatch.setattr(time, "time", lambda: at(0))
        waymask("join", collector.link, "--yes")
        monkeypatch.setattr(time, "time", lambda: at(4, 12))
        requests = len(collector.requests)
        assert "history ends on 2027-01-24" in waymask("upload", input="n", fails=True).output
        assert len(collector.requests) == requests
        shown = waymask("upload", write("later.csv", life(0, 4))).output
        assert "Sent 3 days" in shown and "No place is shared yet" in shown
        waymask("share", "Home")
        monkeypatch.setattr(time, "time", lambda: at(9, 12))
        assert "4 new places" in waymask("upload", "--yes").output


def test_fill_gaps(waymask):
    pytest.importorskip("hmmlearn")
    assert "Filled in" in learn(waymask, "--fill-gaps").output


def test_join_upload_leave_export_erase(waymask, monkeypatch, tmp_path):
    monkeypatch.setattr(time, "time", lambda: at(0) - 60)
    learn(waymask)
    waymask("share", "--new")
    with mock_collector() as collector:
        assert "ε = 1" in waymask("join", collector.link, input="n\n", fails=True).output
        assert "no study" in waymask("upload", fails=True).output
        waymask("join", collector.link, input="y\n")
        monkeypatch.setattr(time, "time", lambda: at(4))
        assert "Sent 3 days" in waymask("upload", write("later.csv", life(0, 4))).output
        assert None not in collector.zones()
        assert "3 days sent" in waymask("status").output
        assert ",z1\n" in waymask("mask", "later.csv").stdout
        waymask("export", "me.zip")
        collector.script = [(503, {}, {})]
        assert "not yet erased" in waymask("leave", "--yes", fails=True).output
        assert "has erased" in waymask("upload").output
    with zipfile.ZipFile("me.zip") as archive:
        assert len(json.loads(archive.read("waymask.json"))["study"]["sent"]) == 3
    waymask("export", "me.model", "--model")
    phone = Guard(None, CALENDAR, clock=lambda: at(5))
    phone.load_model((tmp_path / "me.model").read_bytes())
    assert len(phone.places()) == 5
    waymask("erase", "--yes")
    assert places(waymask) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("hide", "nowhere"), "`waymask places` lists them"),
        (("hide", "x", "--at", "north"), "latitude and a longitude"),
        (("hide", "x", "--at", "152,13"), "between -90 and 90"),
        (("hide", "1", "--radius", "300"), "keeps its radius"),
        (("hide", "1", "--window", "often"), "looks like"),
        (("learn", "past.csv", "--tz", "UTC"), "cannot change"),
        (("learn", "past.csv", "--until", "2020-01-01"), "starts on 2027-01-04"),
        (("learn", "past.csv", "--folder", "other"), "--tz"),
        (("places", "--folder", "other"), "waymask learn"),
        (("settings", "--delta", "2"), "between 0 and 1"),
        (("export", "me/guard.sqlite"), "exists already"),
        (("export", "past.csv"), "exists already"),
        (("learn", "past.csv", "--until", "1 Feb 2020"), "nothing before 2020-02-01"),
        (("learn", "past.csv", "--until", "01.02.2020"), "nothing before 2020-02-01"),
        (("learn", "past.csv", "--until", "01/02/2020"), "the day or the month first"),
        (("join", "nonsense"), "join link"),
    ],
)
def test_a_mistake_gets_its_cause(waymask, arguments, cause):
    learn(waymask)
    assert cause in waymask(*arguments, fails=True).output


def test_audit_shows_gains_and_costs(waymask, tmp_path):
    waymask("learn", write("few.csv", life(-30, 3)), "--tz", "Europe/Berlin")
    assert "no model to audit" in waymask("audit", fails=True).output
    learn(waymask)
    assert "No place is hidden" in waymask("audit", "--weeks", "1").output
    clinic = places(waymask)[-1]
    waymask("hide", str(clinic["id"]))
    rows = waymask("audit", "--weeks", "1").stdout.splitlines()
    gains = next(row for row in rows if row.strip().startswith(clinic["name"])).split()[-2:]
    assert all(0 < float(gain) <= 0.1 for gain in gains)

    waymask("hide", "home")
    assert ".png" in waymask("audit", "--plot", "day.txt", fails=True).output
    pytest.importorskip("matplotlib")
    assert "Home costs nearly everything" in waymask("audit", "--weeks", "1", "--plot", "day.png").output
    assert (tmp_path / "day.png").read_bytes().startswith(b"\x89PNG")


def test_join_says_that_a_study_has_ended_before_asking(waymask):
    learn(waymask)
    with mock_collector() as collector:
        shown = waymask("join", collector.link, input="y\n", fails=True).output
    assert "ended on" in shown and "Join this study?" not in shown
