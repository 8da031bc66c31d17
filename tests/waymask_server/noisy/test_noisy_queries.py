import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from collecting import STUDY, Client, noon, upload
from flows import seed_noise
from waymask import WaymaskError, Zone
from waymask_server import noise
from waymask_server.cli import main
from waymask_server.collector import running_collector
from waymask_server.epochs import keep_up, publish_epoch
from waymask_server.folder import create_study
from waymask_server.ledger import BudgetError, open_ledger
from waymask_server.noisy import question
from waymask_server.noisy.answers import ask, noisy_answer
from waymask_server.noisy.question import TOTALS, Question
from waymask_server.settings import Settings
from waymask_server.trips import EventBlock

ZONES = Zone("home", 0, 0), Zone("work", 0, 0.089932), Zone("shop", 0, 0.017986)  # at 0, 10 and 2 km
TOWN = replace(STUDY, zones=ZONES)
CLOSED = noon(12)


def study_of(path, query_epsilon=1.0):
    """Ten people with three trips on Monday; one of them on every day of the week."""
    folder = create_study(path / "study", TOWN, Settings(query_epsilon=query_epsilon))
    with folder.open_store() as store:
        uploads = [upload(device) for device in range(10)] + [upload(0, day) for day in range(1, 7)]
        store.add(uploads)
    return folder


@pytest.fixture
def folder(tmp_path):
    return study_of(tmp_path)


def spent(folder):
    with open_ledger(folder) as ledger:
        return ledger.spent().epsilon


@pytest.mark.parametrize(
    ("text", "options", "answer"),
    [
        ("count", {}, 9 * 3 + 8),
        ("count(trips)", {"cap": 100}, 16 * 3),
        ("count(people) where weekday in (sat, sun)", {}, 1),
        ("count where origin = home and hour = 8 and day = 2026-03-02", {}, 10),
        ("count where km > 50", {}, 0),
        ("mean(trips)", {}, 3.5),
        ("sum(km) where weekday = Mon", {"clamp_km": (0, 9)}, 10 * (9 + 8 + 2)),
        ("mean(km) where weekday = Mon", {"clamp_km": (3, 20)}, 7),
    ],
)
def test_without_noise_the_answer_is_the_capped_and_clamped_figure(
    folder, monkeypatch, text, options, answer
):
    monkeypatch.setattr(noise, "laplace", lambda counts, *_: counts)
    reply = ask(folder, text, 0.5, CLOSED, 0, **options)
    assert reply["low"] <= reply["answer"] == answer <= reply["high"]


def loss_for_a_restless_person(measure, monkeypatch):
    """The sum over the noised totals of how far one person moves them, in units of the noise's scale."""
    asked = Question(TOWN, 0, measure, 8, (1, 9) if "km" in measure else None)
    days = TOWN.start.toordinal() + np.arange(7)
    restless = EventBlock(np.zeros(7, int), days, np.tile(np.uint32([0, 1]), (7, 12)))
    calls = []
    monkeypatch.setattr(noise, "laplace", lambda counts, *terms: calls.append((*counts, *terms)) or counts)
    noisy_answer(asked, asked.totals([restless], 1), 1.0)
    return sum(abs(total) / sensitivity * epsilon for total, sensitivity, epsilon in calls)


@pytest.mark.parametrize("measure", TOTALS)
def test_the_worst_person_costs_exactly_epsilon(measure, monkeypatch):
    assert loss_for_a_restless_person(measure, monkeypatch) == pytest.approx(1)


def test_that_measure_catches_a_missing_cap(monkeypatch):
    monkeypatch.setattr(question, "cap_trips", lambda person, trips, *_: trips)
    assert loss_for_a_restless_person("count(trips)", monkeypatch) > 20


def test_real_noise_has_its_scale_and_not_one_30_percent_off():
    asked = Question(TOWN, 0, "count", 8, None)
    error = np.mean([abs(noisy_answer(asked, {"trips": 9000}, 0.5)["answer"] - 9000) for _ in range(1500)])
    assert [abs(error / scale - 1) < 0.14 for scale in (16 * 0.7, 16, 16 * 1.3)] == [False, True, False]


def test_intervals_cover_a_mean(monkeypatch):
    seed_noise(monkeypatch)
    asked = Question(TOWN, 0, "mean(km)", 8, (0, 20))
    replies = [noisy_answer(asked, {"metres": 2000 * -4000, "trips": 2000}, 0.5) for _ in range(400)]
    assert np.mean([reply["low"] <= 6 <= reply["high"] for reply in replies]) >= 0.95
    assert max(reply["high"] - reply["low"] for reply in replies) < 2.5


def test_a_repeated_query_is_one_draw_however_it_is_spelled(folder):
    spellings = ["count where origin = home and hour < 9", "COUNT(trips) WHERE hour<9.0 AND Origin=='HOME'"]
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda text: ask(folder, text, 0.01, CLOSED, 0), spellings * 3))
    assert replies == replies[:1] * 6
    assert spent(folder) == 0.01


def test_queries_stop_at_their_budget_and_leave_the_publications_theirs(folder):
    first = ask(folder, "count", 0.6, CLOSED, 0)
    with pytest.raises(BudgetError):
        ask(folder, "count", 0.5, noon(20), 1)
    ask(folder, "count(people)", 0.4, CLOSED, 0)
    assert ask(folder, "count", 0.6, CLOSED, 0) == first
    for epoch in (0, 1):
        publish_epoch(folder, epoch, noon(20))
    assert spent(folder) == pytest.approx(TOWN.epsilon)


def test_queries_are_off_by_default(tmp_path):
    with pytest.raises(WaymaskError, match="are off"):
        ask(study_of(tmp_path, Settings().query_epsilon), "count", 0.1, CLOSED, 0)


def test_deleted_events_answer_only_what_was_asked_before(folder):
    first = ask(folder, "count", 0.1, CLOSED, 0)
    publish_epoch(folder, 0, CLOSED)
    list(keep_up(folder, noon(100)))
    assert ask(folder, "count", 0.1, noon(100), 0) == first
    with pytest.raises(WaymaskError, match="deleted"):
        ask(folder, "count(people)", 0.1, noon(100), 0)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("count", {"epoch": 1}, "once it closes"),
        ("count", {"epoch": None}, "which epoch"),
        ("count", {"epsilon": float("nan")}, "epsilon"),
        ("count", {"cap": 0}, "the cap"),
        ("max(km)", {}, "not max"),
        ("mean(km)", {}, "needs a clamp"),
        ("sum(km)", {"clamp_km": (5, 5)}, "needs a clamp"),
        ("sum(km)", {"clamp_km": (0, float("inf"))}, "needs a clamp"),
        ("count where person = 1", {}, "not a public column"),
    ],
)
def test_a_mistake_costs_nothing(folder, text, options, cause):
    with pytest.raises(WaymaskError, match=cause):
        ask(folder, text, **{"epsilon": 0.1, "now_s": CLOSED, "epoch": 0, **options})
    assert spent(folder) == 0


def test_the_route_needs_the_operator_and_agrees_with_the_command(folder):
    body = {"query": "mean(km)", "epsilon": 0.25, "epoch": 0, "clamp_km": [0, 20]}
    with running_collector(folder, clock=lambda: CLOSED) as collector:

        def post(token, **changes):
            return Client(collector.url, token).ask("POST", "/operator/query", json.dumps(body | changes))

        assert post(folder.join_token).status == 401
        for changes in ({"epsilon": "1"}, {"epsilon": 5}, {"epoch": 0.5}, {"clamp_km": [1]}, {"now_s": 0}):
            assert post(folder.operator_token, **changes).status == 400
        reply = json.loads(post(folder.operator_token).content)
    line = ["query", str(folder.path), "mean(km)", "--epsilon=0.25", "--epoch=0", "--clamp-km", "0", "20"]
    assert json.loads(CliRunner().invoke(main, [*line, "--json"]).output) == reply
    assert CliRunner().invoke(main, line).output.startswith(f"{reply['answer']}  (95% interval")
    assert spent(folder) == 0.25
