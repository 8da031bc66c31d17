from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from purchases import purchases
from waymask import Calendar, Study, Zone
from waymask_files.report import Notice, render_report
from waymask_sdc.pseudonyms import Blur
from waymask_server.trips import GAP
from waymask_sim.cli import main
from waymask_sim.flows import block_of
from waymask_sim.pseudonyms import stream_sections, sweep_streams, sweep_table

START, DAYS = date(2026, 1, 5), 8
STUDY = Study("Test", Calendar("UTC"), START, DAYS, DAYS, 1.0, tuple(Zone(f"z{n}") for n in range(20)))


def commuters(people):
    """Each has two zones of their own, and moves at noon and where two days meet."""
    zones = 2 * np.arange(people)[:, None, None] + np.tile(np.arange(24) // 12, (DAYS, 1))
    return block_of([START] * people, list(zones.astype(np.uint32)))


def test_rotation_costs_trips_and_epsilon_and_hides_no_commuter():
    trials = sweep_streams(STUDY, commuters(5), commuters(5)).trials
    assert [str(trial.linkage.rotation) for trial in trials] == ["never", "7 days", "3 days", "1 day"]
    assert [trial.kept["Trips kept"] for trial in trials] == pytest.approx([1, 14 / 15, 13 / 15, 8 / 15])
    assert [trial.kept["ε for each publication"] for trial in trials] == pytest.approx(
        [1, 1 / 2, 1 / 3, 1 / 8]
    )
    assert [trial.linkage.followed for trial in trials] == [None, 1, 1, 1]
    assert all(trial.linkage.strongest(0.5).per_pseudonym == 1 for trial in trials)


def test_the_attacker_sees_only_what_was_sent():
    true, sent = commuters(10), commuters(10)
    true.zones[:, 0] = sent.zones[:, 0] = 0
    sent.zones[:, 1:] = GAP
    daily = sweep_streams(STUDY, true, sent).trials[-1]
    assert daily.linkage.strongest(1).per_pseudonym < 0.25


def test_a_large_study_is_sampled_and_says_so():
    sweep = sweep_streams(STUDY, commuters(10), commuters(10), most_slots=4 * DAYS * 24)
    assert "4 people" in sweep.subject and "sample of the 10" in sweep.subject


def test_the_sections_make_a_page():
    page = render_report("Streams", stream_sections(STUDY, commuters(3), commuters(3)))
    assert page.count("<img") == 5
    assert "not anonymous" in page


@pytest.mark.parametrize(("people", "silent"), [(1, False), (3, True)])
def test_with_nobody_to_confuse_there_is_only_a_notice(people, silent):
    sent = commuters(people)
    sent.zones[:] = GAP if silent else sent.zones
    (section,) = stream_sections(STUDY, commuters(people), sent)
    assert section.blocks == [Notice(section.blocks[0].text)] and "two people" in section.blocks[0].text


def test_a_table_is_swept_from_the_longest_period_and_a_seed_fixes_it():
    first, again = (
        sweep_table(purchases(15), "customer", "date", ["week", "never"], item="item", blur=Blur(3), seed=1)
        for _ in range(2)
    )
    never, weekly = (trial.kept["Item similarity kept"] for trial in first.trials)
    assert never == 1 and weekly < 0.5
    assert [trial.costs for trial in first.blurred_trials] == [trial.costs for trial in again.blurred_trials]
    assert float(first.blurred_trials[0].costs["Date shift in days"]) == pytest.approx(12 / 7, abs=0.2)


def run(*arguments):
    return CliRunner().invoke(main, ["pseudonyms", *map(str, arguments)], catch_exceptions=False)


def test_the_command_reports_on_a_table(tmp_path):
    purchases(10).write_csv(tmp_path / "in.csv")
    roles = (
        "table",
        tmp_path / "in.csv",
        "--person",
        "customer",
        "--time",
        "date",
        "--out",
        tmp_path / "out",
    )
    refused = run(*roles, "--rotations", "often")
    assert refused.exit_code == 1 and "rotate every" in refused.stderr
    assert "1 month" in run(*roles, "--rotations", "month").stdout
    assert "Blurring the values too" in (tmp_path / "out/report.html").read_text()


def test_the_command_reports_on_replayed_traces(tmp_path):
    (tmp_path / "traces").mkdir()
    hours = [f"{START + timedelta(hour // 24)}T{hour % 24:02}:30:00Z" for hour in range(18 * 24)]
    for name in ("ann", "bob"):
        labels = [f"{name} {'works' if 9 <= hour % 24 < 17 else 'rests'}" for hour in range(len(hours))]
        pl.DataFrame({"time": hours, "label": labels}).write_csv(tmp_path / f"traces/{name}.csv")
    out = tmp_path / "out"
    result = run("traces", tmp_path / "traces", "--tz", "UTC", "--hide", "none", "--jobs", 1, "--out", out)
    assert result.exit_code == 0, result.output
    assert "streams of 2 people" in (out / "report.html").read_text()
    assert sorted(path.name for path in out.iterdir()) == [".waymask-sim.json", "report.html"]
