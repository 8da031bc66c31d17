import polars as pl
import pytest
from click.testing import CliRunner

from reader import random_rows
from waymask_sdc.cli import main
from waymask_sdc.tables import tabulate


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random_rows(0, 200, a=6, b=5).write_csv("rows.csv")
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(("making", "reading"), [("", ""), ("--matrix",) * 2, ("--value amount", "--sums")])
def test_a_table_passes_its_audit(run, making, reading):
    assert "Checked" in run(f"tabulate rows.csv --by A,b --out t.csv {making}").output
    assert run(f"audit-table t.csv {reading}").exit_code == 0


def test_an_exposed_table_fails(run, tmp_path):
    (tmp_path / "t.csv").write_text("People;Town;Remarks\n*;Ayr;\n40;Ives;checked\n42;TOTAL;\n")
    result = run("audit-table t.csv --out intervals.csv")
    assert (result.exit_code, "Ayr: 2 (worked out)" in result.output) == (3, True)
    assert pl.read_csv("intervals.csv").rows() == [("Ayr", 2, 2, "worked out")]


def test_columns_called_person_and_count_are_used(run, tmp_path):
    (tmp_path / "trips.csv").write_text("Person,origin\n" + "ann,007\n" * 30)
    (tmp_path / "flows.csv").write_text("origin,count\n007,30\n")
    assert "2 primary" in run("tabulate trips.csv --by origin --out t.csv").output
    assert "0 primary" in run("tabulate trips.csv --by origin --out t.csv --person=").output
    run("tabulate flows.csv --by origin --out t.csv")
    assert (tmp_path / "t.csv").read_text() == "origin,count\n007,30\nTotal,30\n"


def test_reports_and_tables_keep_labels_as_text(run, tmp_path):
    (tmp_path / "odd.csv").write_text("status,b\n" + "<b>$x$,=1+1\n" * 2 + "plain,z\n" * 9)
    run("tabulate odd.csv --by status,b --out t.csv --details d.csv --report made.html")
    run("audit-table t.csv --report audit.html")
    assert "'=1+1" in (tmp_path / "t.csv").read_text()
    for name in ("made.html", "audit.html"):
        page = (tmp_path / name).read_text()
        assert "&lt;b&gt;$x$" in page
        assert "<b>$x$" not in page


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tabulate rows.csv --by a --out rows.csv", "this is an input"),
        ("tabulate rows.csv --by a --out t.csv --details t.csv", "a file each"),
        ("tabulate rows.csv --by a --out t.csv --matrix", "two dimensions"),
        ("tabulate rows.csv --by a --out t.csv --dominance 2", "such as 2,85"),
        ("tabulate rows.csv --by a --out t.csv --value b", "rows.csv, row 2"),
    ],
)
def test_mistakes_write_nothing(run, tmp_path, line, cause):
    assert cause in run(line).output
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize("name", ["pseudonym", "User ID", "email"])
def test_the_threshold_counts_people_without_being_told(run, tmp_path, name):
    (tmp_path / "trips.csv").write_text(f"{name},origin\n" + "ann,Ayr\nbob,Ayr\ncat,Ayr\n" * 10)
    output = run("tabulate trips.csv --by origin --out t.csv").output
    assert "2 primary" in output and name in output
    assert tabulate(pl.read_csv("trips.csv"), ["origin"]).primary == 2


def test_pseudonyms_of_several_epochs_are_not_counted_as_people(run, tmp_path):
    (tmp_path / "trips.csv").write_text(
        "person,epoch,origin\n" + "".join(f"p{n},{n},Ayr\n" for n in range(8))
    )
    assert "several epochs" in run("tabulate trips.csv --by origin --out t.csv").output
    assert not (tmp_path / "t.csv").exists()
