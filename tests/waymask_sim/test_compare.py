import numpy as np
import pytest
from click.testing import CliRunner

from townsfolk import TZ, cohort, recorded, write_labels

pytest.importorskip("hmmlearn")

from waymask_sim.cli import main
from waymask_sim.compare import compare
from waymask_sim.compare.case import Case, Variant
from waymask_sim.compare.defences import DEFENCES
from waymask_sim.compare.scores import Attack
from waymask_sim.reports import comparison as report


@pytest.fixture(scope="module")
def result():
    return compare(cohort([recorded(number, 17) for number in (2, 4)]), rounds=2)


def test_the_default_withstands_the_observer_that_naive_masking_does_not(result):
    scores = result.scores
    assert list(scores) == list(DEFENCES)
    assert result.visits
    assert len(result.true.day) == 2 * 3
    assert len(scores["none"].attacks["own"].on_visits) == 2
    assert scores["none"].breaches("own") == scores["none"].trips_kept == 1
    assert scores["none"].stages.masking_error == pytest.approx(0)
    assert scores["naive"].breaches("own") > 0.5
    assert scores["adaptive"].breaches("own") == 0
    assert 0 < scores["adaptive"].sent < scores["naive"].sent < scores["none"].sent


@pytest.mark.parametrize("check", ["adaptive", "hybrid"])
def test_attackers_know_that_summer_time_skips_a_slot(check):
    people = cohort([recorded(2, 28, learning_days=26)])  # the clocks change in the first night
    case = Case(people.people[0], Variant(people.wishes, 60, days=2), people.study(1.0, None), seed=0)
    masked = DEFENCES[check].apply(case)
    rules = masked.policy.rules_along(masked.output, case.first_day)
    assert [rules[slot].chances.any() for slot in (22, 46)] == [False, True]


def test_sweeps_change_what_they_name(result):
    sent = {
        name: {at: scores["hybrid"].sent for at, scores in values.items()}
        for name, values in result.sweeps.items()
    }
    assert sent["δ"]["0.05"] < sent["δ"]["0.2"]
    assert sent["Places hidden"]["home"] < sent["Places hidden"]["1"]
    assert "Days of history" not in sent


def test_the_report_warns_of_few_people(result, tmp_path):
    report.write_comparison_report(tmp_path / "report.html", result, [])
    page = (tmp_path / "report.html").read_text()
    assert "Not for publication" in page
    assert "figures are rough" in page


def test_an_attacker_that_does_better_against_the_default_is_called_out(result, monkeypatch):
    for name, gain in (("adaptive", 0.3), ("hybrid", 0.05)):
        attack = Attack.of(
            0.1, [(name, np.array([gain, 0.0, np.nan]), np.ones(3, bool)) for name in "abcdef"]
        )
        monkeypatch.setitem(result.scores[name].attacks, "weekly", attack)
    assert result.scores["adaptive"].breaches("weekly") == 0.5
    assert "“Weekly gaps” does better against the default" in report.cautions(result)[0].text


def test_the_command_compares_a_label_stream(tmp_path):
    trace, out = write_labels(tmp_path / "rooms.csv", 16), tmp_path / "out"
    arguments = [
        "compare",
        str(trace),
        "--tz",
        TZ,
        "--out",
        str(out),
        "--no-sweeps",
        "--rounds=1",
        "--jobs",
        "1",
    ]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    table = (out / "comparison.md").read_text("utf-8")
    assert "| Waymask" in table
    assert "Laplace" not in table
    assert (out / "comparison.png").read_bytes().startswith(b"\x89PNG")
