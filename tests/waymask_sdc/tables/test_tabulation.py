import itertools

import numpy as np
import polars as pl
import pytest

from reader import Reader, random_rows, rows_of
from waymask.errors import InputError, WaymaskError
from waymask_sdc.tables import Rules, finder, problem, proofs, search, tabulate, tabulation

RULES = Rules(min_people=4)
SHAPES = {
    "one way": ([["a"]], 25, {"a": 6}),
    "two ways": ([["a", "b"]], 110, {"a": 5, "b": 4}),
    "three ways": ([["a", "b", "c"]], 130, {"a": 3, "b": 3, "c": 2}),
    "linked": ([["a", "b"], ["a", "c"]], 70, {"a": 4, "b": 3, "c": 3}),
    "ring": ([["a", "b"], ["b", "c"], ["a", "c"]], 50, {"a": 3, "b": 3, "c": 3}),
}


def breaches(result, rows, person=None, whole=True, known_zeros=False):
    """The primary cells whose range an outsider can narrow, or that a lone contributor can work out."""
    reader, details = Reader(result.published, whole), result.details
    values, people = details["value"].to_numpy(), details["people"].to_numpy()
    known = dict.fromkeys(np.flatnonzero(people == 0), 0) if known_zeros else {}
    floors = int(known_zeros and whole)
    alone = {}
    for cell in np.flatnonzero(people == 1):
        names = {k: v for k, v in result.published[:, :-1].row(cell, named=True).items() if v != "Total"}
        alone.setdefault(rows.with_row_index().filter(True, **names)[person or "index"][0], []).append(cell)
    found = []
    for cell in np.flatnonzero(details["status"] == "primary").tolist():
        low, high = reader.interval(cell, known, floors)
        if low > details["low"][cell] + 1e-4 or high < details["high"][cell] - 1e-4:
            found.append((cell, "outsider"))
        for cells in alone.values():
            own = known | {other: values[other] for other in cells}
            if cell not in cells and reader.extreme(cell, -1, own, floors) < values[cell] + 1e-3:
                found.append((cell, "insider"))
    return found


@pytest.mark.parametrize("large", [False, True], ids=["programs", "prisms"])
@pytest.mark.parametrize(
    "options",
    [{}, {"known_zeros": True}, {"person": "who"}, {"value": "amount", "person": "who", "loss": "value"}],
    ids=["counts", "known zeros", "trips", "sums"],
)
@pytest.mark.parametrize("shape", SHAPES)
def test_an_independent_reader_narrows_no_primary_cell(shape, options, large, monkeypatch):
    if large:
        monkeypatch.setattr(finder, "MOST_CELLS_FOR_PROGRAMS", 0)
    tables, count, sizes = SHAPES[shape]
    rows = random_rows(3 + large, count, **sizes)
    result = tabulate(rows, *tables, rules=RULES, **options)
    assert result.primary
    assert not breaches(result, rows, options.get("person"), "value" not in options, "known_zeros" in options)


def test_the_reader_catches_a_pattern_without_secondary_cells(monkeypatch):
    monkeypatch.setattr(tabulation, "choose_pattern", lambda problem, _: problem.given)
    rows = rows_of([[2, 9], [9, 9]])
    assert breaches(tabulate(rows, ["a", "b"], rules=RULES), rows) == [(0, "outsider")]


def test_lone_contributors_in_a_row_need_a_third_cell(monkeypatch):
    rows, rules = rows_of([[1, 1, 20], [9, 9, 30], [9, 9, 30]]), Rules(min_people=2)
    result = tabulate(rows, ["a", "b"], rules=rules)
    assert result.published["count"][:3].null_count() == 3
    assert not breaches(result, rows)
    monkeypatch.setattr(problem.Problem, "insiders_in", lambda *_: frozenset())
    assert breaches(tabulate(rows, ["a", "b"], rules=rules), rows) == [(0, "insider"), (1, "insider")]


def test_a_reader_who_knows_the_empty_cells_is_reported_or_withstood():
    rows = rows_of([[1, 1, 1, 1, 30], [9, 9, 9, 9, 30], [9, 9, 9, 9, 30]])
    default = tabulate(rows, ["a", "b"], rules=RULES)
    assert default.exposed_by_zeros == 4
    assert "at least 4 primary cells" in default.caution()
    assert breaches(default, rows, known_zeros=True)
    strict = tabulate(rows, ["a", "b"], rules=RULES, known_zeros=True)
    assert strict.exposed_by_zeros == 0
    assert not breaches(strict, rows, known_zeros=True)


def test_an_empty_cell_may_be_suppressed_so_a_mark_does_not_prove_a_person():
    counts = [[2, 9], [9, 0]]
    secondary = tabulate(rows_of(counts), ["a", "b"], rules=RULES, loss="value").details.filter(
        status="secondary"
    )
    assert sorted(secondary["value"]) == [0, 9, 9]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_smaller_pattern_protects_a_small_table(seed):
    counts = np.random.default_rng(seed).choice([2, 3, 5, 9, 20], (3, 3))
    result = tabulate(rows_of(counts), ["a", "b"], rules=RULES)
    status, truth = result.details["status"].to_numpy(), result.details["value"]
    primary = np.flatnonzero(status == "primary").tolist()
    assert result.secondary
    for fewer in itertools.combinations(np.flatnonzero(status != "primary"), result.secondary - 1):
        reader = Reader(result.published.with_columns(count=truth.clone().scatter([*primary, *fewer], None)))
        assert any(reader.extreme(cell, -1) < 4 for cell in primary)


def test_loss_by_value_takes_more_and_smaller_cells():
    rows = rows_of([[2, 5, 900], [900, 5, 5], [5, 900, 5]])
    losses = {
        loss: tabulate(rows, ["a", "b"], rules=RULES, loss=loss).details.filter(status="secondary")["value"]
        for loss in ("cells", "value")
    }
    assert (len(losses["cells"]), losses["value"].to_list()) == (3, [5] * 5)


def test_the_pattern_does_not_depend_on_the_order_of_rows():
    rows = random_rows(1, 300, a=5, b=4, c=3)
    first, second = (
        tabulate(r, ["a", "b", "c"]) for r in (rows, rows.sample(fraction=1, shuffle=True, seed=1))
    )
    assert first.published.equals(second.published)


def test_one_mark_hides_which_cells_are_primary():
    result = tabulate(rows_of([[2, 9], [9, 9]]), ["a", "b"], rules=RULES)
    assert result.marked()["count"].to_list() == ["x", "x", "11", "x", "x", "18", "11", "18", "29"]
    assert result.matrix().rows()[0] == ("a0", "x", "x", "11")


def test_the_threshold_counts_people_not_trips():
    rows = pl.DataFrame({"a": ["one"] * 50 + ["many"] * 9, "who": [0] * 50 + list(range(1, 10))})
    assert tabulate(rows, ["a"]).primary == 0
    details = tabulate(rows, ["a"], person="who", rules=Rules(p_percent=0)).details
    assert details.row(1) == (50, 1, "primary", "too few people", 35, 65)


@pytest.mark.parametrize(
    ("amounts", "rules", "expected"),
    [
        ([100, 50, 4, 3, 2], Rules(), ("p%", 158, 160)),
        ([100, 50, 4, 3, 3], Rules(), (None, None, None)),
        ([50, 40, 4, 3, 3], Rules(p_percent=0, dominance=(2, 75)), ("dominance", 80, 120)),
        ([50, 25, 9, 8, 8], Rules(p_percent=0, dominance=(2, 75)), (None, None, None)),
        ([0, 0, 0, 0, 0], Rules(), ("all zero", 0, 1)),
    ],
)
def test_rules_for_sums(amounts, rules, expected):
    rows = pl.DataFrame({"a": ["first"] * 5 + ["second"] * 20, "amount": amounts + [90] * 20})
    assert tabulate(rows, ["a"], value="amount", rules=rules).details.row(0)[3:] == expected


def test_one_persons_rows_are_one_contribution():
    rows = pl.DataFrame({"a": "cell", "who": [0] * 100 + [1, 2, 3, 4, 5], "amount": 1.0})
    assert tabulate(rows, ["a"], value="amount", person="who").details["rule"][0] == "p%"


def test_decimal_sums_are_exact():
    rows = pl.DataFrame({"a": ["p"] * 6 + ["q"] * 6, "amount": [0.1] * 6 + [0.29] * 6})
    assert tabulate(rows, ["a"], value="amount").marked()["amount"].to_list() == ["0.60", "1.74", "2.34"]


def test_counted_rows_give_the_same_table():
    rows = random_rows(2, 200, a=5, b=5)
    counted = rows.group_by("a", "b").len("count")
    assert tabulate(counted, ["a", "b"], count="count").published.equals(tabulate(rows, ["a", "b"]).published)


@pytest.mark.parametrize("fault", [lambda c: c * 0.5, lambda c: c * 9, lambda c: abs(c)])
def test_a_false_witness_stops_the_work(fault, monkeypatch):
    def verify(problem, hidden, found):
        spoilt = {demand: [w._replace(changes=fault(w.changes)) for w in ws] for demand, ws in found.items()}
        proofs.verify(problem, hidden, spoilt)

    monkeypatch.setattr(search, "verify", verify)
    with pytest.raises(WaymaskError, match="failed its own check"):
        tabulate(rows_of([[2, 9], [9, 9]]), ["a", "b"], rules=RULES)


@pytest.mark.parametrize(
    ("tables", "options", "cause"),
    [
        ([["a", "b", "c", "d"]], {}, "1 to 3 dimensions"),
        ([["a", "A"]], {}, "used twice"),
        (["a"], {}, "as a list"),
        ([["e"]], {}, "no column 'e'"),
        ([["d"]], {}, "row 2: d is 'TOTAL'"),
        ([["a"]], {"value": "b"}, "row 2: b is '-1', but must be at least 0"),
        ([["a"]], {"person": "c"}, "row 1: c is empty"),
        ([["a"]], {"value": "b", "count": "c"}, "counted rows"),
    ],
)
def test_mistakes_are_named(tables, options, cause):
    rows = pl.DataFrame({"a": ["x", "y"], "b": [1, -1], "c": [None, 1], "d": ["all", "TOTAL"]})
    if len(tables[0]) == 4:
        rows = rows.head(1)
    with pytest.raises(InputError, match=cause):
        tabulate(rows, *tables, **options)


def test_too_many_cells_are_refused():
    with pytest.raises(InputError, match="more than 2,000,000 cells"):
        tabulate(pl.DataFrame({"a": range(2000), "b": range(2000)}), ["a", "b"])


def test_the_empty_diagonal_of_trips_between_zones_gives_no_cover():
    unrelated = rows_of([[0, 2, 20], [20, 0, 20], [20, 20, 0]])
    zones = unrelated.with_columns(pl.col("b").str.replace("b", "a"))
    for rows, empty_cover in ((unrelated, True), (zones, False)):
        result = tabulate(rows, ["a", "b"], rules=RULES, loss="value")
        assert (0 in result.details.filter(status="secondary")["value"]) == empty_cover
        assert not breaches(result, rows)
