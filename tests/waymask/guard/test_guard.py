import json
import sqlite3
import stat
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import msgpack
import numpy as np
import pytest

from person import (
    CALENDAR,
    HOUR,
    SPOTS,
    START,
    Clock,
    at,
    life,
    live,
    ready,
    released,
    spot,
    town,
)
from waymask import (
    Calendar,
    Fixes,
    Guard,
    InputError,
    Labels,
    Setting,
    WaymaskError,
    Window,
    Zone,
    read_trace,
)
from waymask.checks import CHECKS, probabilistic
from waymask.guard import _model, _state
from waymask.guard._preview import count_trips


def names(guard, day=0):
    known = {spot(guard, name).id: name for name in SPOTS}
    return [known.get(place) for place in released(guard, day)]


@pytest.mark.parametrize("check", CHECKS)
def test_releases_are_true_and_never_hidden(check):
    guard, clock = ready(delay_hours=0)
    guard.configure(check=check)
    live(guard, clock, 0, 5)
    slots = [slot for day in range(5) for slot in guard.day(START + timedelta(day))]
    assert any(slot.hidden for slot in slots)
    assert all(slot.released in (None, slot.place) and not (slot.hidden and slot.released) for slot in slots)
    assert any(slot.released for slot in slots) or check == "simulatable"


def test_fix_by_fix_with_restarts_gives_what_one_batch_gives(tmp_path):
    batch, clock = ready(delay_hours=1)
    live(batch, clock, 0, 2)
    ready(tmp_path, delay_hours=1)[0].close()
    rng, results = np.random.default_rng(0), []
    for fix in life(0, 2):
        clock.now = fix.time
        with Guard(tmp_path, clock=clock, rng=rng, durable=False) as guard:
            guard.add_fix(fix.time, fix.lat, fix.lon, fix.accuracy_m)
            results += guard.releases(results[-1].cursor if results else None)
    assert len(results) == 47 and results == batch.releases()[:47]
    assert [result.start for result in results[1:]] == [result.end for result in results[:-1]]


def test_threads_with_guards_of_their_own_share_one_folder(tmp_path):
    guard, clock = ready(tmp_path, delay_hours=0)
    live(guard, clock, 0, 3)

    def read(seed):
        with Guard(tmp_path, clock=clock, rng=np.random.default_rng(seed), durable=False) as own:
            own.add_fix(at(3) + seed * 60, *SPOTS["home"])
            return own.releases(), guard.releases()

    with ThreadPoolExecutor(4) as pool:
        results = [result for pair in pool.map(read, range(8)) for result in pair]
    assert all(result == results[0] for result in results)
    assert guard.status().last_time == at(3) + 7 * 60


def test_the_file_is_private_and_erasing_leaves_no_trace_in_it(tmp_path):
    guard, _ = ready(tmp_path / "new")
    guard.rename(spot(guard, "clinic"), "Secret clinic")
    guard.model()
    (file,) = (tmp_path / "new").iterdir()
    assert (stat.S_IMODE(file.stat().st_mode), stat.S_IMODE(file.parent.stat().st_mode)) == (0o600, 0o700)
    traces = b"Secret clinic", life(-21, 21).lat[100].tobytes()
    assert all(trace in file.read_bytes() for trace in traces)
    guard.erase(pause=True)
    assert guard.status().paused
    assert not any(trace in file.read_bytes() for trace in traces)
    assert guard.places() == [] and guard.model() is None


def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path):
    Guard(tmp_path, CALENDAR).close()
    with pytest.raises(InputError, match="60-minute slots in Europe/Berlin"):
        Guard(tmp_path, Calendar("UTC"))
    with sqlite3.connect(tmp_path / "guard.sqlite") as database:
        database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(InputError, match="newer Waymask"):
        Guard(tmp_path)
    (tmp_path / "guard.sqlite").write_text("not a database " * 100)
    with pytest.raises(WaymaskError, match=r"guard\.sqlite: file is not a database"):
        Guard(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        Guard(tmp_path / "guard.sqlite")


def test_history_and_outputs_are_bounded():
    guard, clock = ready(hide=(), history_days=200)
    assert guard.status().history_days == _state.KEPT_DAYS
    live(guard, clock, 0, 200)
    assert len(guard.releases()) == 24 * _state.KEPT_DAYS
    times = clock.now + np.arange(80_000.0)
    assert guard.add_fixes(Fixes.from_arrays(times, np.linspace(0, 80, len(times)), times * 0)) <= 8640


def test_rare_places_count_as_unknown_but_hidden_ones_never(monkeypatch):
    monkeypatch.setattr(_model, "MAX_SHARED", 2)
    guard, _ = ready()
    assert guard.model().names == ("unknown", "Home", spot(guard, "work").name, spot(guard, "clinic").name)


def test_the_same_fix_twice_and_fixes_out_of_order_change_nothing():
    guard, clock = ready()
    live(guard, clock, 0, 2)
    other, clock = ready()
    clock.now = at(2)
    for fix in [*life(0, 2)][::-1] * 2:
        other.add_fix(fix.time, fix.lat, fix.lon, fix.accuracy_m)
    assert other.add_fixes(life(0, 2)) == 0
    assert other.releases() == guard.releases()


def test_fixes_a_day_late_still_count():
    guard, clock = ready(hide=())
    for clock.now in np.arange(at(0), at(1), HOUR):
        assert guard.day() and not any(released(guard))
    guard.add_fixes(life(0, 1))
    clock.now = at(2)
    assert all(released(guard))


def test_a_stale_position_with_a_new_time_hides_no_visit_and_shares_no_new_place():
    guard, clock = ready(delay_hours=0)
    clock.now = at(1)
    for minute in range(0, 180, 5):
        guard.add_fix(at(0, 10) + minute * 60, *(SPOTS["home"] if minute < 120 else (52.52, 13.44)), 20)
    guard.add_fix(at(0, 11.55), *SPOTS["clinic"], 20)
    slots = guard.day(START)
    assert [slot.hidden for slot in slots[6:9]] == [False, True, False]
    assert slots[7].released is None and slots[8].released is None


@pytest.mark.parametrize(("day", "hours"), [(date(2027, 3, 27), 23), (date(2027, 10, 30), 25)])
def test_the_short_and_the_long_day_have_24_results(day, hours):
    offset = (day - START).days
    clock = Clock(at(offset) - 60)
    guard = Guard(None, CALENDAR, clock=clock)
    guard.import_history(life(offset - 14, 14))
    guard.review(*guard.places())
    live(guard, clock, offset, 2)
    results = guard.releases()[1:25]
    assert results[-1].end - results[0].start == hours * HOUR
    assert [result.place is None for result in results] == [result.start == result.end for result in results]
    assert sum(result.place is None for result in results) == (hours == 23)


def test_travel_to_another_time_zone_and_days_switched_off_are_gaps():
    guard, clock = ready(hide=(), delay_hours=0)
    clock.now = at(6)
    times = np.arange(at(0, 6), at(2), 1200.0)
    guard.add_fixes(Fixes.from_arrays(times, times * 0 + 35.68, times * 0 + 139.77))
    guard.add_fixes(life(5, 1))
    assert released(guard, 0, 5)[1:-1] == [None] * 118
    assert names(guard, 5)[:6] == ["home"] * 5 + ["work"]
    assert guard.status().history_days == 24
    assert [place.reviewed for place in guard.places() if place.lon > 100] == [False]


def test_a_pause_records_nothing_and_blanks_its_slots():
    guard, clock = ready(hide=(), delay_hours=0)
    clock.now = at(0, 10.5)
    guard.pause()
    assert guard.status().paused and guard.status().reason == "Sharing is paused."
    clock.now = at(0, 13)
    guard.resume()
    clock.now = at(0, 20)
    guard.pause(until=at(0, 21))
    clock.now = at(1)
    assert guard.add_fixes(life(0, 1)) == 72 - 8 - 3
    assert [slot for slot, place in enumerate(released(guard)) if not place] == [6, 7, 8, 16]
    assert guard.status().reason is None


def test_today_shows_what_happened_so_far():
    guard, clock = ready(hide=())
    assert "starts on 2027-01-25 at 04:00" in guard.status().reason
    clock.now = at(0, 7.6)
    guard.add_fixes(life(0, 1).between(0, clock.now))
    slots = guard.day()
    assert [slot.state for slot in slots] == ["waiting"] * 3 + ["open"] * 21
    assert [slot.place for slot in slots] == [spot(guard, "home").id] * 4 + [None] * 20
    assert slots[0].clock == "04:00" and slots[0].released == slots[0].place


def label_guard(clock):
    guard = Guard(None, CALENDAR, clock=clock)
    guard.import_history(label_days(-14, 14))
    return guard


def label_days(first, days):
    changes = [(4, "Sleep"), (8, "desk"), (12, "lunch"), (13, "Desk "), (18, "sleep")]
    rows = [(at(day, hour), label) for day in range(first, first + days) for hour, label in changes]
    return Labels.from_arrays(*zip(*rows, strict=True))


def test_labels_take_the_same_path():
    clock = Clock(at(0) - 60)
    guard = label_guard(clock)
    assert [place.name for place in guard.places()] == ["Sleep", "desk", "lunch"]
    guard.review(*guard.places())
    guard.add_place("therapy")
    clock.now = at(2)
    guard.add_labels(label_days(0, 1))
    guard.add_label(at(0, 15.9), "Therapy")
    guard.add_label(at(0, 16), None)
    results = guard.releases(study=replace(town(), zones=(Zone("Desk"), Zone("therapy"))))[1:]
    assert {(result.label, result.zone) for result in results} == {("desk", 0), (None, None)}
    assert [result.label for result in guard.releases()[12:15]] == [None] * 3
    with pytest.raises(InputError, match="holds labels"):
        guard.add_fix(at(1), *SPOTS["home"])
    with pytest.raises(InputError, match="cannot be renamed"):
        guard.rename("desk", "table")


def test_a_preview_shows_the_cost_of_a_setting():
    guard, _ = ready(hide=())
    free = guard.preview(study=town())
    assert (free.share, free.trips_kept, free.zones, free.days) == (1.0, 1.0, (0, 1, 2, 3), 14)
    clinic = guard.preview(places={spot(guard, "clinic").id: Setting.HIDE}, study=town())
    assert clinic.zones == (0, 1, 2) and 0 < clinic.trips_kept < 1
    assert guard.preview(places={"Home": "never-show-area"}, study=town()).zones == (1, 2, 3)
    assert ready(history_days=5, hide=())[0].preview() is None


def test_choices_stick():
    guard, clock = ready()
    window = Window.parse("tue 9-11")
    guard.hide(guard.rename(spot(guard, "clinic"), "Dr. Ö").name.upper(), window)
    assert guard.hide("Dr. Ö").window == window and guard.model().hidden_names == {
        spot(guard, "clinic").id: "Dr. Ö"
    }
    guard.set_home("home", False)
    live(guard, clock, 0, 3)
    assert not any(place.is_home for place in guard.places())


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda guard: guard.add_fix(at(0) * 1000, 52, 13), "milliseconds"),
        (lambda guard: guard.add_fix(at(0), float("nan"), 13), "latitude"),
        (lambda guard: guard.add_place("x", 52), "both"),
        (lambda guard: guard.add_place("x", 52, 13, radius_m=1), "radius"),
        (lambda guard: guard.add_place("x", 52, 13, setting="secret"), "unknown setting"),
        (lambda guard: guard.add_place("HOME", 52, 13), "has that name"),
        (lambda guard: guard.rename("Home", "a\nb"), "one line"),
        (lambda guard: guard.hide(99), "no such place"),
        (lambda guard: guard.set_place("Home", "share", Window.parse("mon 1-2")), "only a hidden"),
        (lambda guard: guard.configure(delta=float("nan")), "delta"),
        (lambda guard: guard.configure(check="none"), "unknown check"),
        (lambda guard: guard.configure(delay_hours=-1), "delay"),
        (lambda guard: guard.pause(until=0), "future"),
        (lambda guard: guard.load_model(b"junk"), "not a Waymask model"),
        (lambda guard: guard.load_model(msgpack.packb({"format": "waymask model", "version": 9})), "newer"),
    ],
)
def test_a_mistake_names_its_cause_and_changes_nothing(mistake, cause):
    guard, _ = ready()
    before = guard.places(), guard.settings()
    with pytest.raises(InputError, match=cause):
        mistake(guard)
    assert (guard.places(), guard.settings()) == before


def test_a_removed_place_comes_back_as_new_only_if_it_was_visited():
    guard, _ = ready()
    guard.remove_place(guard.add_place("wrong spot", 53, 13))
    guard.remove_place(spot(guard, "clinic"))
    assert len(guard.places()) == 5 and not spot(guard, "clinic").reviewed


def test_stays_are_runs_of_slots_and_include_brief_visits():
    guard, clock = ready(hide=())
    never = guard.add_place("never", 53, 13)
    clock.now = at(3)
    for hour in (9.5, 10.5, 11.5, 12.4):
        guard.add_fix(at(2, hour), *SPOTS["work"])
    guard.add_fix(at(2, 12.5), *SPOTS["gym"])
    guard.add_fix(at(2, 12.51), 50, 10)
    stays = guard.stays()
    assert stays[spot(guard, "work").id][-1] == (at(2, 9), at(2, 13))
    assert stays[spot(guard, "gym").id][-1] == (at(2, 12), at(2, 13))
    assert stays[never.id] == [] and Guard(None).stays() == {}


def test_a_name_that_two_places_have_hides_neither():
    guard, clock = ready(hide=())
    guard.rename("Home", "Place 6")
    clock.now = at(1)
    times = np.arange(at(0), at(0, 8), 600.0)
    guard.add_fixes(Fixes.from_arrays(times, times * 0 + 53, times * 0 + 13))
    assert len(guard.places()) == 6
    with pytest.raises(InputError, match="several places"):
        guard.hide("Place 6")


def test_at_most_ten_places_are_hidden():
    guard, _ = ready(hide=())
    for number in range(10):
        guard.add_place(f"hidden {number}", 53, number)
    with pytest.raises(InputError, match="at most 10"):
        guard.hide("Home")


def test_a_model_from_a_computer_is_used_without_learning(monkeypatch):
    computer, clock = ready()
    data = computer.save_model()
    phone = Guard(None, CALENDAR, clock=clock, rng=np.random.default_rng(0))
    monkeypatch.setattr(_model, "learn_chain", None)
    phone.load_model(data)
    for guard in (computer, phone):
        live(guard, clock, 0, 4)
    assert phone.releases() == computer.releases() and any(released(phone))
    with pytest.raises(InputError, match="--tz UTC"):
        Guard(None).load_model(data)


def test_a_loaded_model_unhides_nothing():
    data = ready(hide=())[0].save_model()
    phone, _ = ready(hide=("gym",))
    phone.add_place("mine", 53, 13)
    phone.set_home(spot(phone, "work"))
    phone.configure(delta=0.05)
    phone.load_model(data)
    assert spot(phone, "work").is_home
    assert set(phone.model().hidden_names.values()) == {spot(phone, "gym").name, "mine"}
    assert phone.settings().delta == 0.05


@pytest.mark.parametrize(("here", "there"), [("never-show-area", "hide"), ("hide", "never-show-area")])
def test_a_loaded_model_keeps_both_a_closed_area_and_hidden_visits(here, there):
    computer, phone = ready(hide=())[0], ready(hide=())[0]
    computer.set_place("Home", there)
    phone.set_place("Home", here)
    for _ in range(2):
        phone.load_model(computer.save_model())
        assert sorted(place.setting for place in phone.places() if place.name == "Home") == sorted(
            [here, there]
        )
    assert 0 not in phone.preview(study=town()).zones


@pytest.mark.parametrize(
    ("shown", "trips"), [("11110011", 2), ("10100011", 1), ("10010011", 0), ("01010011", 0), ("00000000", 0)]
)
def test_a_preview_counts_trips_across_one_gap_as_a_collector_does(shown, trips):
    true, shown = np.array([1, 1, 2, 3, 0, 0, 1, 1]), np.array(list(shown)) == "1"
    assert count_trips(true, shown, np.arange(8), bridge_slots=1) == trips


def test_maskits_checks_get_no_more_contexts_than_they_can_plan(monkeypatch):
    for module in (_model, probabilistic):
        monkeypatch.setattr(module, "MAX_CELLS", 4 * 24)
    guard, _ = ready()
    guard.configure(check="hybrid")
    assert guard.model().names == ("unknown", "Home", spot(guard, "work").name, spot(guard, "clinic").name)


def test_the_export_holds_everything_and_can_be_read_back(tmp_path):
    guard, clock = ready()
    live(guard, clock, 0, 2)
    shown = sum(map(bool, released(guard)))
    guard.export(tmp_path / "me.zip")
    assert stat.S_IMODE((tmp_path / "me.zip").stat().st_mode) == 0o600
    with zipfile.ZipFile(tmp_path / "me.zip") as archive:
        archive.extractall(tmp_path)
    assert len(read_trace(tmp_path / "history.csv").fixes) == 23 * 72
    assert [
        place["setting"] for place in json.loads((tmp_path / "waymask.json").read_text())["places"]
    ].count("hide") == 1
    assert sum(line[-1].isdigit() for line in (tmp_path / "outputs.csv").read_text().splitlines()) == shown


def test_importing_the_sdk_loads_nothing_heavy():
    code = "import sys, waymask; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"hmmlearn", "scipy", "click", "ssl", "http.client", "polars"} & set(loaded)


def test_setting_up_again_at_each_start_loses_nothing():
    guard, clock = ready(hide=())
    dentist = guard.add_place("dentist", 52.6, 13.5)
    live(guard, clock, 0, 4)
    before = released(guard, 0, 3)
    assert guard.import_history(life(-21, 21)) == 0
    assert guard.add_place("dentist", 52.6, 13.5).id == dentist.id
    assert released(guard, 0, 3) == before and any(before)
    with pytest.raises(InputError, match="has that name"):
        guard.add_place("dentist", 52.6, 13.5, setting="share")
    assert guard.import_history(life(0, 4)) == 0  # not new, but learned from only now
    assert not any(released(guard, 0, 3))
