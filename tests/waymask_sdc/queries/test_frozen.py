import sqlite3
import subprocess
import sys
from contextlib import closing
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from waymask.errors import InputError
from waymask_sdc.queries import FrozenTable, HistoryError, Prior, audit_log, freeze
from waymask_sdc.queries.frozen import FILE

PEOPLE = pl.DataFrame(
    {
        "age": [30, 40, 50, 51, 52, 60],
        "home town": ["Ayr", "St Ives", "Ayr", None, "O'Neil", "Ayr"],
        "salary": [0.1, 0.2, 31.5, 40, 50, 60],
        "bonus": [5, 1, 9, 2, 3, 4],
    }
)


def frozen(folder, rows=PEOPLE):
    freeze(rows, folder, ["age", "home town"], sums=["salary"], maxima=["bonus"])
    return FrozenTable(folder)


@pytest.fixture
def table(tmp_path):
    with frozen(tmp_path) as table:
        yield table


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("count", "6"),
        ("COUNT(*) WHERE Age BETWEEN 40 AND 51;", "3"),
        ("count where home_town in (ayr, 'O''Neil')", "4"),
        ('count where "home town" not in (Ayr)', "2"),
        ("count where not home-town = Ayr", "3"),
        ("count where age<40 or age>50 and home_town<>Ayr", "2"),
        ("count where (age<40 or age>50) and home_town==Ayr", "2"),
        ("sum(salary) where age <= 40", "0.3"),
        ("sum(salary) where age > 50", "150"),
        ("avg(salary) where age > 50", "50"),
        ("max(bonus)", "9"),
    ],
)
def test_answers_are_exact(table, text, answer):
    assert f"{table.ask(text).answer:f}" == answer


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("count where salary > 10", "'salary' is not a public column"),
        ("min(salary)", "expected 'count'"),
        ("sum", "needs a column"),
        ("sum(age)", "one of the columns salary, bonus"),
        ("count where age > old", "holds numbers"),
        ("count where age > 1e999", "holds numbers"),
        ("count where home_town = Oz", "never 'Oz'"),
        ("count where home_town > Ayr", "holds categories"),
        ("count where age = 1; drop table history", "not one"),
        ("count where home_town = 'Ayr", "expected a value"),
        ("count where age = \ud800", "cannot be printed"),
        pytest.param("count where " + "(" * 5000, "nests at most", id="deep"),
        pytest.param("count where " + "age = 1 or " * 5000, "characters", id="long"),
        ("", "the end of the query"),
    ],
)
def test_mistakes_are_named(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table.ask(text)


def test_a_refused_query_enters_no_history(table):
    assert table.ask("sum(salary) where age >= 50").answer == Decimal("181.5")
    assert table.ask("mean(salary) where age >= 51").refusal
    assert table.ask("sum(salary) where age >= 52").answer == 110
    assert table.ask("sum(salary) where age > 49").answer == Decimal("181.5")
    assert table.history()["query"].to_list() == [f"sum(salary) where age >= {age}" for age in (50, 52)]


def test_sums_and_maxima_do_not_mix(table, tmp_path):
    assert "only sum and mean" in table.ask("max(salary)").refusal
    assert "only max" in table.ask("sum(bonus)").refusal
    with pytest.raises(InputError, match="declared twice"):
        freeze(PEOPLE, tmp_path / "both", ["age"], sums=["salary"], maxima=["Salary"])


@pytest.mark.parametrize("simulatable", [True, False])
def test_two_tables_with_the_same_past_answers_get_the_same_decision(tmp_path, simulatable):
    """The highest bonus is the same. In one table it belongs to the person whom the second query drops."""
    first, second = "max(bonus) where age >= 50", "max(bonus) where age >= 51"
    decisions = []
    for name, bonus in (("one", [5, 1, 9, 2, 3, 4]), ("other", [5, 1, 2, 9, 3, 4])):
        rows = PEOPLE.with_columns(bonus=pl.Series(bonus))
        with frozen(tmp_path / name, rows) as table:
            assert table.ask(first).answer == 9
            peeking = audit_log(rows, [first, second]).fixed.height
            decisions.append(table.ask(second) if simulatable else peeking)
    assert (decisions[0] == decisions[1]) == simulatable


def test_processes_share_one_history(table, tmp_path):
    assert table.ask("sum(salary) where age <= 40").answer
    ask = "import sys; from waymask_sdc.cli import main; main(sys.argv[1:])"
    other = subprocess.run(
        [sys.executable, "-c", ask, "query", tmp_path, "sum(salary) where age >= 50"], capture_output=True
    )
    assert other.stdout == b"181.5\n"
    assert table.ask("sum(salary) where age >= 51").refusal


def test_no_answer_is_given_unless_it_is_recorded(table, tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON history BEGIN SELECT RAISE(ABORT, 'full'); END"
        )
        with pytest.raises(HistoryError, match="nothing was answered"):
            table.ask("sum(salary) where age >= 50")
        database.execute("DROP TRIGGER full")
    assert table.ask("sum(salary) where age >= 51").answer == 150


def test_a_history_is_private_and_never_replaced(table, tmp_path):
    assert (tmp_path / FILE).stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="forget its history"):
        frozen(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [FILE]


def test_a_newer_format_is_refused(table, tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="version 2"):
        FrozenTable(tmp_path)


@pytest.mark.parametrize("kind", ["sums", "maxima"])
def test_a_column_with_zeros_cannot_have_the_plain_audit(tmp_path, kind):
    rows = PEOPLE.with_columns(debt=pl.Series([0, 0, 3, 4, 5, 6]))
    query = f"{kind[:3]}(debt) where age <= 40"
    assert audit_log(rows, [query]).fixed["row"].to_list() == [0, 1]
    with pytest.raises(InputError, match="2 people have the debt 0"):
        freeze(rows, tmp_path, ["age"], unbounded=True, **{kind: ["debt"]})


def test_ties_at_another_end_need_the_owners_word(tmp_path):
    rows = PEOPLE.with_columns(score=pl.Series([1, 2, 3, 4, 5, 5]))
    with pytest.raises(InputError, match="--unbounded"):
        freeze(rows, tmp_path, ["age"], sums=["score"])
    freeze(rows, tmp_path, ["age"], sums=["score"], unbounded=True)


def test_a_bounded_column_keeps_its_spent_risk_and_needs_a_fitting_prior(tmp_path):
    rows = pl.DataFrame({"id": range(400), "ill": np.arange(400) % 4 == 0}).cast(pl.Int64)
    with pytest.raises(InputError, match=r"a share of 0\.5, and the data 0\.[27]5"):
        freeze(rows, tmp_path, ["id"], bounded={"ill": Prior({0: 0.5, 1: 0.5})})
    freeze(rows, tmp_path, ["id"], bounded={"ill": Prior({0: 0.75, 1: 0.25})})
    with FrozenTable(tmp_path) as table:
        assert table.ask("sum(ill) where id < 40").answer == 10
    with FrozenTable(tmp_path) as table:
        assert "left to spend" in table.ask("sum(ill) where id >= 360").refusal
        assert table.ask("sum(ill) where id >= 200").answer == 50


def test_a_person_with_two_rows_is_refused(tmp_path):
    with pytest.raises(InputError, match="row 3: home town 'Ayr' has a second row"):
        freeze(PEOPLE, tmp_path, ["age"], sums=["salary"], person="home town")


def test_a_repeated_person_is_found_without_being_named(tmp_path):
    rows = pl.DataFrame({"employee_id": [1, 1, 2, 3], "age": [30, 30, 40, 50], "pay": [5, 6, 7, 8]})
    with pytest.raises(InputError, match="second row"):
        freeze(rows, tmp_path, ["age"], sums=["pay"])
