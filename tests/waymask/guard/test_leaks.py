"""Leaks around the mathematics. Each test also runs against a broken mechanism, and must fail there."""

import logging
import random
from datetime import timedelta
from unittest import mock

import msgpack
import numpy as np

from person import (
    CALENDAR,
    DAY,
    HOUR,
    SPOTS,
    START,
    Clock,
    also_broken,
    at,
    fixes_of,
    life,
    live,
    mock_collector,
    ready,
    released,
    routine,
    spot,
    town,
)
from waymask import Chain, Guard, InputError, Place, Setting, Window, plan
from waymask.checks import policy
from waymask.guard import _choices, _deciding, _guard, _releasing, _state, _uploading
from waymask.model import learning
from waymask.places import labelling
from waymask.study.zones import METRES_PER_DEGREE


def patch(owner, name, value):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, value)


def send_place_ids(places, study):
    return {place.id: 10 + place.id for place in places}


def find_or_tell(places, key, find=_choices.find):
    if isinstance(key, str):
        raise InputError(f"no {key} among {places}")
    return find(places, key)


@also_broken(
    sends_places=patch(_uploading, "zones_of", send_place_ids), tells=patch(_choices, "find", find_or_tell)
)
def test_only_zone_numbers_leave_in_requests_logs_and_errors(_):
    guard, clock = ready(hide=())
    guard.add_place("Secret clinic", *SPOTS["clinic"])
    with mock_collector() as collector, mock.patch.object(logging.Logger, "_log") as log:
        guard.join(collector.offer)
        live(guard, clock, 0, 4)
        collector.script = [None, (400, {}, {"error": "no"}), (503, {}, {})]
        errors = [str(guard.upload()), str(guard.leave())]
    for mistake in (lambda: guard.hide("Secret clinik"), lambda: guard.add_fix(at(4), 152.51, 13.41)):
        try:
            mistake()
        except InputError as error:
            errors.append(str(error))
    assert len(errors) == 4 and not log.called
    assert not [error for error in errors if "Secret" in error or "52.5" in error or "13.4" in error]
    for method, path, headers, body in collector.requests:
        assert path == "/v1/events"
        assert set(headers) == {"Host", "Accept-Encoding", "Content-Length", "Content-Type", "Authorization"}
        fields = set(msgpack.unpackb(body))
        assert fields == ({"key"} if method == "DELETE" else {"study", "key", "day", "first_slot", "zones"})
    assert {0, 1, None} <= set(collector.zones()) <= {0, 1, 2, None}


@also_broken(ignores_accuracy=patch(labelling, "HIDDEN_REACH_M", 0.0))
def test_one_fix_that_may_lie_in_hidden_places_is_a_visit_to_each(_):
    guard, clock = ready(hide=(), delay_hours=0)
    lat, lon = 52.53, 13.43
    first = guard.add_place("first", lat + 150 / METRES_PER_DEGREE, lon, radius_m=50)
    second = guard.add_place("second", lat - 150 / METRES_PER_DEGREE, lon, radius_m=50)
    guard.add_place("third", 52.6, 13.6)
    live(guard, clock, 0, 1)
    guard.add_fix(at(0, 22.9), lat, lon, 120)
    model, context = guard.model(), guard.contexts(START, START)[0, 18]
    assert context in model.hidden[first.id] and context in model.hidden[second.id]
    assert released(guard)[18] is None


@also_broken(keeps_the_model=patch(_state, "drop_model", lambda store: None))
def test_hiding_relabels_the_stored_history_and_relearns(_):
    guard, _ = ready(hide=())
    passing = (52.53, 13.43)
    guard.add_fix(at(-3, 22.9), *passing, 10)
    before = guard.model()
    assert before.names[before.days[-3, 18]] == "Home"
    hidden = guard.add_place("passed", *passing)
    after = guard.model()
    assert after.days[-3, 18] in after.hidden.get(hidden.id, ())


@also_broken(no_floor=patch(learning, "HIDDEN_VISITS_A_DAY", 0.0))
def test_a_hidden_place_never_visited_has_a_floor_on_its_prior(_):
    guard, _ = ready(hide=(), history_days=80)
    guard.add_place("never", 52.6, 13.6)
    model = guard.model()
    ((hidden,),) = model.hidden.values()
    assert not (model.days == hidden).any()
    assert model.chain.transitions[:, :, hidden].min() >= 0.9 * 0.02 / 24


def ignore_impossible_moves(monkeypatch):
    always = property(lambda self: True, lambda self, value: None)
    monkeypatch.setattr(policy._Truth, "possible", always, raising=False)


@also_broken(carries_on=ignore_impossible_moves)
def test_a_day_of_probability_zero_is_suppressed_from_there_on(_):
    moves = np.array([[0.5, 0.5, 0.0], [0.0, 0.98, 0.02], [0.0, 0.5, 0.5]])
    stream = plan(Chain([0.5, 0.5, 0.0], [moves] * 4), hidden=[2], delta=0.9).stream(START)
    outputs = _deciding.run(stream, np.array([1, 0, 1, 1, 1]), np.zeros(5), np.zeros(5, bool))
    assert outputs.tolist() == [1, 0, 0, 0, 0]


CHANGES = {
    "hide": lambda guard: guard.hide(spot(guard, "gym")),
    "area": lambda guard: guard.set_place(spot(guard, "gym"), Setting.NEVER_SHOW_AREA),
    "window": lambda guard: guard.hide(spot(guard, "clinic"), Window.parse("sun 12-13")),
    "remove": lambda guard: guard.remove_place(spot(guard, "gym")),
    "delta": lambda guard: guard.configure(delta=0.3),
    "import": lambda guard: guard.import_history(life(-30, 2)),
    "model": lambda guard: guard.load_model(guard.save_model()),
}


def keep_outputs(store, first, places, put=_guard.Store.put_outputs):
    if len(places):
        put(store, first, places)


def withdraw_nothing(monkeypatch):
    monkeypatch.setattr(_state.Marks, "withdrawn", property(lambda self: 0, lambda self, value: None))
    monkeypatch.setattr(_guard.Store, "put_outputs", keep_outputs)


@also_broken(withdraws_nothing=withdraw_nothing)
def test_any_change_blanks_every_unsent_slot_and_the_rest_of_today(_):
    for change in CHANGES.values():
        guard, clock = ready()
        with mock_collector() as collector:
            guard.join(collector.offer)
            clock.now = at(1, 12)
            guard.add_fixes(life(0, 2).between(0, clock.now))
            assert any(slot.released for slot in guard.day(START))
            change(guard)
            live(guard, clock, 0, 4)
            guard.upload()
            zones = collector.zones()
        assert zones[:48] == [None] * 48 and not any(released(guard, 0, 2))
        assert any(zone is not None for zone in zones[48:72])


def no_quiet_day(monkeypatch):
    monkeypatch.setattr(_state.Marks, "quiet", property(lambda self: 0, lambda self, value: None))


@also_broken(no_quiet_day=no_quiet_day)
def test_a_day_of_gaps_lies_between_one_models_last_output_and_the_next_models_first(_):
    guard, clock = ready(hide=(), delay_hours=0)
    clock.now = at(0, 27.5)
    guard.add_fixes(life(0, 1))
    assert released(guard)[22] is not None
    guard.relearn()
    live(guard, clock, 1, 2)
    after = released(guard, 0, 3)[23:]
    assert after[:24] == [None] * 24 and after[24] is not None


def test_the_hour_that_summer_time_skips_is_a_public_gap():
    guard, clock = ready(delay_hours=0)
    clock.now = at(60, 12)
    guard.relearn()
    live(guard, clock, 61, 1)
    with mock.patch.object(policy.Stream, "step", autospec=True, side_effect=policy.Stream.step) as step:
        guard.releases()
    assert np.flatnonzero([call.args[3] for call in step.call_args_list]).tolist() == [22]


def start_cold(monkeypatch):
    stream = _deciding.Decider._stream
    monkeypatch.setattr(
        _deciding.Decider, "_stream", lambda self, model, places, **_: stream(self, model, places, False)
    )


@also_broken(starts_cold=start_cold)
def test_the_next_model_is_run_through_the_blank_day_before_it(_):
    guard, clock = ready(delay_hours=0)
    live(guard, clock, 0, 1)
    guard.releases()
    guard.relearn()
    live(guard, clock, 1, 2)
    with mock.patch.object(policy.Stream, "step", autospec=True, side_effect=policy.Stream.step) as step:
        guard.releases()
    true = guard.contexts(START + timedelta(1), START + timedelta(2)).ravel().tolist()
    assert [call.args[1] for call in step.call_args_list] == true
    assert [call.args[3] for call in step.call_args_list] == [True] * 24 + [False] * 24


def test_two_policies_back_to_back_would_break_the_bound():
    """Why that day is needed: the last release tells what the first gap of an unaware policy holds."""
    moves = 0.7 * np.roll(np.eye(3), 2, axis=1) + 0.1  # from 0, mostly to the hidden 2
    policy = plan(Chain(np.full(3, 1 / 3), [moves], moves), hidden=[2], delta=0.1)
    gap = [sum(policy.likelihood([at, 0], [None, then]) for then in (None, 0)) for at in range(3)]

    def gain(slots_since_a_release_of_0):
        belief = np.linalg.matrix_power(moves, slots_since_a_release_of_0)[0] * gap
        return belief[2] / belief.sum() - 1 / 3

    assert gain(1) > 0.4
    assert gain(25) < 0.1 + 1e-3


@also_broken(shares_new=patch(Place, "is_shared", property(lambda place: place.setting is Setting.SHARE)))
def test_a_new_place_is_withheld_until_it_is_reviewed(_):
    clock = Clock(at(0) - 60)
    guard = Guard(None, CALENDAR, clock=clock)
    guard.configure(delay_hours=0)
    guard.import_history(life(-14, 14))
    home, work = spot(guard, "home"), spot(guard, "work")
    guard.review()
    guard.review(home)
    live(guard, clock, 0, 1)
    assert set(released(guard)) == {home.id, None}
    guard.review(work)
    live(guard, clock, 1, 1)
    assert work.id in released(guard, 1) and work.id not in released(guard, 0)


@also_broken(too_soon=patch(_deciding, "NEEDED_DAYS", 5))
def test_nothing_is_released_with_under_14_days_of_history(_):
    guard, clock = ready(hide=(), delay_hours=0, history_days=10)
    assert "10 of 14 days" in guard.status().reason
    live(guard, clock, 0, 5)
    assert released(guard, 0, 4) == [None] * 96
    assert all(released(guard, 4)) and guard.model().dates[-1] == START + timedelta(3)


def import_as_live(monkeypatch):
    monkeypatch.setattr(Guard, "import_history", lambda self, history: self.add_fixes(history))


@also_broken(as_live=import_as_live)
def test_imported_days_are_never_released(_):
    clock = Clock(at(-30))
    guard = Guard(None, CALENDAR, clock=clock)
    clock.now = at(-1, 20)
    guard.import_history(life(-30, 30))
    guard.review(*guard.places())
    live(guard, clock, 0, 2)
    assert not any(released(guard, -30, 30))
    assert any(released(guard)) and max(guard.model().dates) < guard.model().first_day == START


def weekly(first_day, days):
    rng = np.random.default_rng(first_day + 100)
    plans = [["work" if hour == "clinic" else hour for hour in routine(rng)] for _ in range(days)]
    for offset, day in enumerate(plans, first_day):
        if offset % 7 == 1 and offset < 0:
            day[10] = "clinic"
    return fixes_of(plans, first_day, rng)


@also_broken(no_window=patch(Window, "covers", lambda self, calendar, numbers: numbers < 0))
def test_a_proposed_weekly_window_is_blank_without_a_visit(_):
    clock = Clock(at(0) - 60)
    guard = Guard(None, CALENDAR, clock=clock, rng=np.random.default_rng(0))
    guard.import_history(weekly(-21, 21))
    guard.review(*guard.places())
    guard.configure(delta=0.9)
    window = guard.propose_window(spot(guard, "clinic"))
    assert str(window) == "Tue 13:00-16:00"
    guard.hide(spot(guard, "clinic"), window)
    clock.now = at(11)
    guard.add_fixes(weekly(0, 10))
    days = np.array(released(guard, 0, 10)).reshape(10, 24)
    assert not days[[1, 8], 9:12].any() and days[[0, 2], 9:12].any()
    assert guard.propose_window(spot(guard, "work")) is None


@also_broken(
    daily=patch(_deciding, "RELEARN_DAYS", 1), exact=patch(learning, "_cover", lambda moves, hidden: moves)
)
def test_relearning_is_seldom_by_the_calendar_and_hidden_rates_are_coarse(_):
    guard, clock = ready(delay_hours=0)
    guard.configure(check="simulatable")
    live(guard, clock, 0, 27)
    guard.releases()
    assert guard.model().first_day == START
    live(guard, clock, 27, 3)
    assert released(guard, 28) == [None] * 24
    model = guard.model()
    assert (model.first_day, model.dates[-1]) == (START + timedelta(29), START + timedelta(28))
    rates = model.chain.transitions[:, :, -1]
    doublings = np.log2(rates / (1 - rates))[rates > 0.001]
    assert np.allclose(doublings, doublings.round())


def skip_empty_days(monkeypatch):
    days = _uploading.waiting_days

    def with_data(store, *rest):
        return [day for day in days(store, *rest) if day.toordinal() in store.days()]

    monkeypatch.setattr(_uploading, "waiting_days", with_data)


def trim_gaps(monkeypatch):
    pack = _uploading.pack_zones
    monkeypatch.setattr(_uploading, "pack_zones", lambda zones: pack([0, *filter(None, zones)]))


@also_broken(skips_empty_days=skip_empty_days, trims_gaps=trim_gaps)
def test_what_is_sent_when_and_how_large_is_the_same_whatever_the_days_held(_):
    def requests(feed=True, pause=False, **options):
        guard, clock = ready(**options)
        seen = []
        with mock_collector() as collector:
            guard.join(collector.offer)
            collector.script = [None, (503, {"Retry-After": "43300"}, {})]
            if pause:
                guard.pause()
            for clock.now in np.arange(at(0), at(5), 6 * HOUR):
                if feed:
                    guard.add_fixes(fixes.between(clock.now - DAY, clock.now))
                guard.upload()
                seen += [(clock.now, len(request[-1])) for request in collector.requests[len(seen) :]]
            return seen, [batch.day for batch in collector.batches()]

    fixes = life(0, 5)
    usual = requests()
    assert usual[0][0][0] == at(2)
    assert usual == requests(feed=False) == requests(pause=True) == requests(history_days=3, hide=())


def weak_coins(monkeypatch):
    monkeypatch.setattr(_guard, "system_coins", lambda count: np.random.random(count))


@also_broken(weak_coins=weak_coins)
def test_coins_come_from_the_operating_system(_):
    def outputs():
        random.seed(0)
        np.random.seed(0)
        guard, clock = ready(rng=None, delay_hours=0)
        live(guard, clock, 0, 14)
        return released(guard, 0, 14)

    assert outputs() != outputs()
    coins = _deciding.system_coins(20_000)
    assert coins.min() >= 0 and coins.max() < 1 and abs(coins.mean() - 0.5) < 0.02


def sent_zones(guard, clock, study):
    live(guard, clock, 0, 6)
    return {(release.place, release.zone) for release in guard.releases(study=study)} - {(None, None)}


@also_broken(only_the_place=patch(_releasing, "reaches", lambda place, zone: False))
def test_never_show_area_closes_the_zone_for_its_neighbours_too(_):
    guard, clock = ready(hide=())
    guard.set_place(spot(guard, "home"), Setting.NEVER_SHOW_AREA)
    guard.add_place("on the border", 52.51, 13.4605, 100, Setting.NEVER_SHOW_AREA)
    assert {zone for _, zone in sent_zones(guard, clock, town())} == {1}


@also_broken(any_size=patch(_releasing, "MIN_HOME_ZONE_KM2", 0.0))
def test_home_is_sent_only_in_a_zone_of_two_square_kilometres(_):
    guard, clock = ready(hide=())
    home = spot(guard, "home").id
    assert home not in dict(sent_zones(guard, clock, town(height=0.012)))
    assert home in dict(sent_zones(guard, clock, town()))


def preview_with_real_coins(monkeypatch):
    monkeypatch.setattr(Guard, "preview", lambda self, **_: self._decider._coins(1))


@also_broken(draws_real_coins=preview_with_real_coins)
def test_a_preview_changes_no_output(_):
    outputs = []
    for previews in (False, True):
        guard, clock = ready()
        if previews:
            guard.preview(delta=0.5, places={"Home": Setting.HIDE})
        live(guard, clock, 0, 8)
        outputs.append((released(guard, 0, 7), guard.settings(), guard.places()))
    assert outputs[0] == outputs[1]
