import shlex

import pytest
from click.testing import CliRunner

from waymask_sdc.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "staff.csv").write_text("Age,Pay,Score\n30,10,1\n50,20,2\n51,30,3\n52,45,2\n")
    return lambda line: CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def test_freeze_query_and_audit_the_history(run, tmp_path):
    assert "Froze 4 people" in run("freeze staff.csv f --public age --sum pay --bounded score=1..3").output
    result = run("query f 'sum(pay) where age >= 50' 'sum(pay) where age >= 51' 'sum(score)'")
    assert result.exit_code == 3
    assert [line.split(":")[0] for line in result.output.splitlines()] == ["95", "refused", "refused"]
    (tmp_path / "log.csv").write_text(run("query f --history").output)
    audit = run("audit-log staff.csv log.csv")
    assert (audit.exit_code, audit.output) == (0, "Queries: 1. People whose values they fix: 0.\n")


@pytest.mark.parametrize(
    ("log", "status", "text"),
    [
        ("# Monday\nsum(pay) where age >= 50\n\nmean(pay) where age >= 51\n", 3, "row 3: Pay is 20"),
        ("max(pay)\nmax(pay) where age < 52\n", 3, "row 5: Pay is 45"),
        ("max(pay)\nsum(pay)\n", 3, "both sums and maxima"),
        ("count\n\nsum(wage)\n", 1, "log.txt, row 3: there is no column 'wage'"),
        ("sum(pay) where pay > 5\n", 1, "row 1: it chooses people by Pay"),
    ],
)
def test_audit_a_log(run, tmp_path, log, status, text):
    (tmp_path / "log.txt").write_text(log)
    result = run("audit-log staff.csv log.txt")
    assert result.exit_code == status
    assert text in result.output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("freeze staff.csv f --public age --bounded score=1-3", "score=1..5"),
        ("freeze staff.csv f --public age --bounded score=1..2", "row 4: score is 3"),
        ("freeze staff.csv f --public age --bounded score=1:0.5,2:0.1", "add up to 1"),
        ("freeze staff.csv f --public age", "at least one"),
        ("query f count", "no frozen table"),
    ],
)
def test_mistakes_are_named(run, tmp_path, line, cause):
    assert cause in run(line).output
    assert not (tmp_path / "f").exists()
