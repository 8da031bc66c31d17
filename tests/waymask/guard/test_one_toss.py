"""A slot is tossed once, and stored before anyone sees it."""

import subprocess
import sys
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from person import (
    CALENDAR,
    DAY,
    SPOTS,
    START,
    also_broken,
    at,
    life,
    live,
    mock_collector,
    ready,
    released,
    spot,
    town,
)
from waymask import Calendar, Guard, Offer
from waymask.guard import _deciding, _guard, _state
from waymask.wire import unpack_zones


def toss_at_every_call(monkeypatch):
    decide = _deciding.Decider.decide

    def again(self, end, now):
        if self._store.get("stream"):
            marks = _state.Marks.load(self._store)
            marks.decided = CALENDAR.number(self.model(now).first_day)
            marks.save(self._store)
            self._store.drop("stream")
        decide(self, end, now)

    monkeypatch.setattr(_deciding.Decider, "decide", again)


@also_broken(tosses_again=toss_at_every_call)
def test_a_restart_and_a_second_consumer_see_the_same_output(folder):
    guard, clock = ready(folder, delay_hours=0)
    live(guard, clock, 0, 4)
    first = released(guard, 0, 4)
    with Guard(folder, clock=clock, rng=np.random.default_rng(99), durable=False) as other:
        assert released(other, 0, 4) == first
        assert [slot.released for slot in other.day(START)] == first[:24]
    assert None in first and any(first)


@also_broken(tosses_again=toss_at_every_call)
def test_a_clock_set_back_tosses_nothing_again(_):
    guard, clock = ready(delay_hours=0)
    live(guard, clock, 0, 4)
    first = released(guard, 0, 4)
    clock.now = at(1)
    guard.add_fixes(life(1, 1, seed=5))
    assert released(guard, 0, 4) == first[:24]
    assert "clock was put back" in guard.status().reason
    clock.now = at(4)
    assert released(guard, 0, 4) == first


@also_broken(tosses_again=toss_at_every_call)
def test_a_late_fix_in_a_hidden_place_changes_nothing_that_is_sent(_):
    """Blanking the slot would make a gap that only a visit can cause."""
    sent = []
    for late in (False, True):
        guard, clock = ready()
        with mock_collector() as collector:
            guard.join(collector.offer)
            live(guard, clock, 0, 1)
            shown = next(slot for slot in guard.day(START)[5:] if slot.released)
            if late:
                guard.add_fix(shown.start + 60, *SPOTS["clinic"], 10)
                assert next(slot for slot in guard.day(START) if slot.start == shown.start).hidden
            live(guard, clock, 1, 3)
            guard.upload()
            sent.append(collector.zones())
    assert sent[0] == sent[1]


@also_broken(tosses_again=toss_at_every_call)
def test_a_retry_sends_the_same_bytes(_):
    guard, clock = ready(delay_hours=0)
    with mock_collector() as collector:
        guard.join(collector.offer)
        live(guard, clock, 0, 3)
        collector.script = [(500, {}, {})] * 3
        guard.upload()
        assert guard.upload(now=True).sent == 3
        assert collector.batches()[:3] == collector.batches()[3:]


@also_broken(tosses_again=toss_at_every_call)
def test_every_study_gets_a_fixed_function_of_the_one_output(_):
    guard, clock = ready(delay_hours=0)
    zone_of = {
        spot(guard, name).id: zone for name, zone in {"home": 0, "neighbour": 0, "work": 1, "gym": 2}.items()
    }
    with mock_collector(town(Calendar("Europe/Berlin", 30))) as collector:
        guard.join(collector.offer)
        live(guard, clock, 0, 4)
        guard.upload()
        hourly = [zone_of.get(place) for place in released(guard, 0, 4)]
        assert collector.zones() == [zone for zone in hourly for _ in range(2)]
    assert [release.zone for release in guard.releases(study=town())][-96:] == hourly


def backdate_consent(monkeypatch):
    join = _guard._membership.join
    monkeypatch.setattr(_guard._membership, "join", lambda store, offer, now: join(store, offer, at(0)))


@also_broken(backdated=backdate_consent)
def test_rejoining_sends_no_slot_twice_and_none_from_before(_):
    guard, clock = ready(delay_hours=0)
    with mock_collector() as collector:
        guard.join(collector.offer)
        live(guard, clock, 0, 2)
        guard.upload()
        guard.leave()
        clock.now = at(2, 12.5)
        guard.join(Offer(collector.url, "token", collector.study))
        live(guard, clock, 2, 2)
        guard.upload()
        batches = collector.batches()
    assert [batch.day for batch in batches] == [START + timedelta(day) for day in range(4)]
    assert batches[0].key == batches[1].key != batches[2].key
    assert unpack_zones(batches[2].zones)[:9] == [None] * 9


def test_erasing_keeps_spent_slots_spent():
    guard, clock = ready(delay_hours=0)
    live(guard, clock, 0, 3)
    assert any(released(guard, 0, 3))
    guard.erase()
    clock.now = at(0) - 60
    guard.import_history(life(-21, 21))
    guard.review(*guard.places())
    live(guard, clock, 0, 3)
    assert not any(released(guard, 0, 3))


def test_a_clock_that_leaps_years_ahead_spends_nothing():
    guard, clock = ready(delay_hours=0)
    clock.now = at(0) + 3000 * DAY
    guard.releases(), guard.day()
    live(guard, clock, 0, 2)
    assert any(released(guard, 0, 2))


@pytest.mark.parametrize("fault", ["sound", "commits-late"])
def test_kill_9_at_random_points_never_shows_two_outputs(fault, tmp_path):
    guard, _ = ready(tmp_path, delay_hours=0)
    log = tmp_path / "seen"
    with mock_collector(town(days=90, epoch_days=90)) as collector:
        guard.join(collector.offer)
        guard.model()
        guard.close()
        script = Path(sys.modules["person"].__file__).with_name("killed_guard.py")
        subprocess.run([sys.executable, script, tmp_path, log, fault], check=True, timeout=300)
        batches = collector.batches()
    seen = defaultdict(set)
    for line in log.read_text().splitlines():
        seen[line.split()[0]].add(line)
    for batch in batches:
        seen[batch.day].add(batch)
    assert len(seen) > 48
    twice = [slot for slot, outputs in seen.items() if len(outputs) > 1]
    assert bool(twice) == (fault != "sound")
    if fault == "sound":
        days = sorted({batch.day for batch in batches})
        assert days == [START + timedelta(day) for day in range(len(days))]
        assert len({batch.key for batch in batches}) == 1
