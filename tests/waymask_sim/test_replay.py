import signal
import stat
from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner

from townsfolk import START, TOWN, TZ, cohort, recorded, write_labels, write_person
from waymask import Fixes, Guard, Settings
from waymask_server.folder import StudyFolder
from waymask_server.trips import GAP, EventBlock
from waymask_sim.cli import main
from waymask_sim.flows import Stages, total_variation
from waymask_sim.people import Wishes
from waymask_sim.replay import replay_town, run_study
from waymask_sim.replay.life import live
from waymask_sim.reports.replay import summary_lines
from waymask_sim.workers import all_cores, dask_cluster, run_each


def collected(folder):
    with StudyFolder.open(folder).open_store() as store:
        return sorted(
            (int(day), row.tolist())
            for block in store.blocks(0)
            for day, row in zip(block.day, block.zones, strict=True)
            if (row != GAP).any()
        )


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    group, folder = cohort([recorded(number, 16) for number in range(3)]), tmp_path_factory.mktemp("study")
    return group, folder, run_study(group.people, group.study(1.0), folder, seed=7)


def test_the_collector_holds_what_the_phones_sent(small):
    _, folder, outcome = small
    sent = outcome.sent
    rows = zip(sent.day.tolist(), sent.zones.tolist(), strict=True)
    assert collected(folder) == sorted((day, row) for day, row in rows if set(row) != {GAP})
    shown = sent.zones != GAP
    assert 0.1 < shown.mean() < 1
    assert (sent.zones == outcome.true.zones)[shown].mean() > 0.98


def test_hidden_visits_are_sent_only_by_a_guard_that_does_not_hide(monkeypatch):
    person = recorded(0, 16, Wishes(0, home=True))
    study = cohort([person]).study(1.0)
    life = live(person, study, None, 0, 1)
    assert life.visited.sum() > 10
    assert (life.sent[life.visited] == GAP).all()
    monkeypatch.setattr(Guard, "hide", lambda *_: None)
    assert (live(person, study, None, 0, 1).sent[life.visited] != GAP).any()


def test_later_days_change_nothing_that_was_sent_before_them_even_across_relearning():
    person = recorded(1, 48, Wishes(settings=Settings(check="probabilistic")))
    study, fixes = cohort([person]).study(1.0), person.readings
    late = fixes.time >= TOWN.calendar.edges(START + timedelta(46))[0]
    moved = replace(person, readings=Fixes(fixes.time, fixes.lat + 0.01 * late, fixes.lon, fixes.accuracy_m))
    first, second = (live(one, study, None, 0, 1).sent for one in (person, moved))
    assert (first[29:31] != GAP).any()
    assert (first[:31] == second[:31]).all()
    assert (first != second).any()


def test_processes_give_the_same_streams_for_a_seed(small, tmp_path):
    group, folder, outcome = small
    with all_cores(1) as executor:
        run_study(group.people[::-1], outcome.study, tmp_path, 7, executor)
    assert collected(tmp_path) == collected(folder)
    other = [live(person, outcome.study, None, 8, 1).sent for person in group.people]
    assert (np.concatenate(other) != outcome.sent.zones).any()


def test_a_dask_cluster_gives_the_same_streams_for_a_seed(small, tmp_path):
    distributed = pytest.importorskip("dask.distributed")
    group, folder, outcome = small
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, dask_cluster(cluster.scheduler_address) as executor:
        run_study(group.people, outcome.study, tmp_path, 7, executor)
    assert collected(tmp_path) == collected(folder)


def test_an_operators_database_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("WAYMASK_DATABASE_URL", "postgresql:///real")
    monkeypatch.setattr("waymask_server.folder.open_postgres", lambda *_: pytest.fail("it was opened"))
    assert replay_town(tmp_path, people=1, days=1).files


def test_with_enough_signal_the_published_flows_are_a_finding(tmp_path):
    outcome = replay_town(tmp_path, people=30, days=3, epsilon=300)
    assert not outcome.too_few
    assert outcome.noise_error < 0.2
    assert outcome.error < 0.35
    assert "total variation of the true" in summary_lines(outcome)[-1]


def test_each_step_of_the_error_on_a_worked_example():
    study = TOWN.study(START)
    true = np.array([[0, 1] * 12, [2] * 12 + [3] * 12], np.uint32)  # 23 trips, and 1
    sent = true.copy()
    sent[0, 17:] = GAP  # 16 are left
    blocks = [EventBlock(np.arange(2), np.full(2, START.toordinal()), zones) for zones in (true, sent)]
    stages = Stages.of(study, *blocks)
    assert stages.trips_kept == 17 / 24
    assert (stages.capped[0, 1], stages.capped[1, 0], stages.capped[2, 3]) == (4, 4, 1)
    assert stages.cap_error == pytest.approx(1 / 9 - 1 / 17)
    assert Stages.of(study, *blocks, trip_weight=0.5).cap_error == pytest.approx(0)
    assert total_variation(stages.true, 0 * stages.true) == 1


def invoke(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--jobs", "1"])


def test_the_demo_writes_a_report_that_needs_no_other_file(tmp_path):
    result = invoke("demo", "--people", 12, "--days", 2, "--epsilon", 1000, "--out", tmp_path)
    assert result.exit_code == 0, result.output
    page = (tmp_path / "report.html").read_text()
    assert page.count('src="data:') == page.count("src=") >= 6
    assert (tmp_path / "publication/flows.csv").read_text().startswith("origin,destination,count")


def test_a_replay_of_one_label_stream_says_that_it_is_too_few_and_private(tmp_path):
    trace = write_labels(tmp_path / "rooms.csv", 16)
    result = invoke("replay", trace, "--tz", TZ, "--hide", "none", "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    report = tmp_path / "out/report.html"
    for text in (result.output, report.read_text()):
        assert "1 person is too few" in text
        assert "not for publication" in text.lower()
        assert "Flow error" not in text
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--tz", "Mars"], "time zone"), (["--delta", "2"], "delta"), (["--epsilon", "nan"], "must be from")],
)
def test_mistakes_get_a_message_and_write_nothing(tmp_path, options, cause):
    trace = write_person(tmp_path / "p.csv", 0, 1)
    result = invoke("replay", trace, "--tz", TZ, "--out", tmp_path / "out", *options)
    assert result.exit_code
    assert cause in result.output
    assert not (tmp_path / "out").exists()


def test_results_may_not_go_among_the_traces(tmp_path):
    assert "read as traces" in invoke("replay", tmp_path, "--tz", TZ, "--out", tmp_path / "out").output


def test_a_worker_is_deaf_to_ctrl_c_from_its_start():
    with all_cores(1) as executor:
        (blocked,) = run_each(partial(signal.pthread_sigmask, signal.SIG_BLOCK), [()], executor)
    assert signal.SIGINT in blocked and signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, ())
