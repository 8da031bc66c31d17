import itertools

import numpy as np
import polars as pl
import pytest

from reader import Reader, random_rows
from waymask.errors import InputError
from waymask_sdc.tables import Rules, audit_table, listing_of, tabulate

NO_RULES = Rules(min_people=1, p_percent=0)


def suppressed_at_random(seed, tables, share, value=None, **sizes):
    table = tabulate(random_rows(seed, 60, **sizes), *tables, value=value, rules=NO_RULES).published
    hide = pl.Series(np.random.default_rng(seed).random(table.height) < share)
    return table.with_columns(table[:, -1].set(hide, None))


def grid(*rows):
    return listing_of(
        pl.DataFrame([row.split() for row in rows[1:]], rows[0].split(), orient="row"), matrix=True
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("value", [None, "amount"])
@pytest.mark.parametrize(
    "tables",
    [[["a", "b"]], [["a", "b", "c"]], [["a", "b"], ["b", "c"]], [["a", "b"], ["b", "c"], ["a", "c"]]],
)
def test_intervals_match_an_independent_reader(tables, value, seed):
    table = suppressed_at_random(seed, tables, 0.45 + 0.15 * seed, value, a=3, b=3, c=2)
    audit = audit_table(table, min_people=1, integer=value is None and seed > 0)
    reader = Reader(table, whole=value is None)
    expected = [reader.interval(cell) for cell in table[:, -1].is_null().arg_true()]
    assert audit.cells.equals(table.filter(table[:, -1].is_null())[:, :-1])
    np.testing.assert_allclose(audit.intervals.select("low", "high").to_numpy(), expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_intervals_match_enumeration(seed):
    rng = np.random.default_rng(seed)
    counts, hidden = rng.integers(3, size=(3, 3)), rng.permutation(9)[:6]
    fills = np.array(list(itertools.product(range(7), repeat=6)))
    tables = np.tile(counts.ravel(), (len(fills), 1))
    tables[:, hidden] = fills
    tables = tables.reshape(-1, 3, 3)
    fitting = tables[(tables.sum(1) == counts.sum(0)).all(1) & (tables.sum(2) == counts.sum(1)).all(1)]
    shown = counts.astype(str)
    shown.flat[hidden] = "x"
    lines = [f"r{row} {' '.join(shown[row])} {counts[row].sum()}" for row in range(3)]
    audit = audit_table(
        grid("r p q s Total", *lines, f"Total {' '.join(map(str, counts.sum(0)))} {counts.sum()}"),
        min_people=1,
    )
    cells = fitting.reshape(-1, 9)[:, np.sort(hidden)]
    assert audit.intervals.select("low", "high").rows() == list(zip(cells.min(0), cells.max(0), strict=True))


def test_findings():
    audit = audit_table(grid("r p q s Total", "a x x 2 5", "b x x x 40", "Total 20 16 9 45"))
    assert audit.frame().rows() == [
        ("a", "p", 0, 3, "proved under 5"),
        ("a", "q", 0, 3, "proved under 5"),
        ("a", "s", 2, 2, "published"),
        ("b", "p", 17, 20, None),
        ("b", "q", 13, 16, None),
        ("b", "s", 7, 7, "worked out"),
    ]


def test_a_mark_that_gives_the_rule_away_is_used():
    audit = audit_table(grid("r p q Total", "a <5 x 30", "b x x 30", "Total 30 30 60"))
    assert audit.frame().row(0) == ("a", "p", 0, 4, "proved under 5")
    assert audit.frame().row(1) == ("a", "q", 26, 30, None)


def test_known_zeros_narrow_the_intervals():
    table = grid("r p q Total", "a x x 5", "b x x 30", "Total 15 20 35")
    assert audit_table(table).exposed == 0
    assert audit_table(table, known_zeros=True).intervals.row(0) == (1, 4, "proved under 5")


def test_tables_that_are_safe_apart_may_not_be_together():
    by_sex = grid("age f m Total", "young x x x", "old x x x", "Total 20 22 42")
    by_age = pl.DataFrame({"age": ["young", "old", "Total"], "n": [None, 40, 42]})
    assert audit_table(by_sex).exposed == 0
    assert audit_table(by_sex, by_age).frame().row(0) == ("young", "f", 0, 2, "proved under 5")


def test_rounded_figures():
    table = grid("r p q Total", "a x 10 25", "b 10 10 25", "Total 25 20 45")
    with pytest.raises(InputError, match=r"b, Total add up to 20.*--rounding"):
        audit_table(table)
    assert audit_table(table, rounding=5).intervals.row(0)[:2] == (12, 16)


def test_cells_that_are_not_listed_are_empty_and_missing_margins_unknown():
    table = pl.DataFrame(
        {"a": [*"ppq", "p", "q"], "b": [*"uvu", "Total", "Total"], "n": [None, 6, None, 9, 8]}
    )
    audit = audit_table(table)
    assert (audit.unlisted, audit.intervals["high"].to_list()) == (1, [3, 8])


@pytest.mark.parametrize(
    ("labels", "figures", "cause"),
    [
        (["p", "p", "Total"], ["1", "x", "3"], "row 2: the cell p is listed twice"),
        (["p", None, "Total"], ["1", "x", "3"], "row 2: a is empty"),
        (["p", "q", "All"], ["1", "x", "3"], "--total"),
        (["p", "q", "Total"], ["1", "-", "3"], "row 2: n is '-'.*--mark"),
        (["p", "q", "Total"], ["9", "x", "3"], "add up to at least 9"),
    ],
)
def test_mistakes_are_named(labels, figures, cause):
    with pytest.raises(InputError, match=cause):
        audit_table(pl.DataFrame({"a": labels, "n": figures}))
