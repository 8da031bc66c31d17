from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment, minimize

from purchases import clones, purchases
from waymask.errors import InputError
from waymask_sdc.pseudonyms import (
    SHARES,
    Blur,
    evidence,
    fit_logistic,
    matching,
    measure_linkage,
    pseudonymize,
)
from waymask_sdc.pseudonyms.unicity import unicity


def measure(table, *arguments, **options):
    return measure_linkage(table, "customer", "date", *arguments, **options)


def attack_release(table, result, *arguments, **options):
    return measure(table, *arguments, released=result.table, mapping=result.mapping, **options)


def test_unchanged_rows_give_everyone_away_whatever_the_rotation():
    for rotation in ("never", "month", "day"):
        linkage = measure(purchases(), rotation)
        for joins in (True, False):
            best = linkage.strongest(1, joins)
            assert best.per_pseudonym == best.contest_rate == 1
    assert len(linkage.attacks) == len(SHARES) * (3 + 1 + 2)


def test_people_who_are_all_alike_are_linked_only_by_chance():
    """Fails if the order of the rows, or of the ids, reaches the attacker."""
    linkage = measure(clones())
    assert linkage.chance == pytest.approx(1 / 60)
    assert max(attack.per_pseudonym for attack in linkage.attacks) < 0.07
    assert linkage.followed < 0.07
    assert not linkage.singled_out[linkage.columns].any()


def test_the_attacker_holds_the_stated_share():
    table = pl.DataFrame({"customer": range(400), "date": "2024-01-01", "price": np.arange(400) * 1.5})
    assert [measure(table).strongest(share).per_pseudonym for share in SHARES] == list(SHARES)


def test_the_contest_counts_a_person_only_if_every_period_is_right():
    rows = [(who, f"2024-0{month}-01", f"{who.upper()}{month}") for who in "ab" for month in (1, 2)]
    table = pl.DataFrame(rows, ["customer", "date", "item"], orient="row")
    result = pseudonymize(table, "customer", "date")
    result.table[result.table["item"].index_of("A2"), "item"] = "other"
    linkage = measure(table, columns=["item"], released=result.table, mapping=result.mapping)
    best = linkage.strongest(1, joins=True)
    assert (best.per_pseudonym, best.contest_rate) == (0.75, 0.5)
    assert linkage.partly(best).all()


def test_similarity_sees_through_blurring_that_stops_the_joins():
    table = purchases().drop("item")
    result = pseudonymize(table, "customer", "date", blur=Blur(3, ["price"], 0.2))
    linkage = attack_release(table, result)
    assert linkage.strongest(1, joins=True).per_pseudonym < 0.3
    assert linkage.strongest(1, joins=False).per_pseudonym > 0.9


def test_habits_are_followed_across_a_rotation():
    assert measure(purchases(rows_each=120), columns=["item"]).followed > 0.9
    shuffled = purchases(rows_each=120).with_columns(pl.col("item").shuffle(0))
    assert measure(shuffled, columns=["item"]).followed < 0.1


def test_a_prefix_and_a_time_of_day_are_columns():
    table = purchases().with_columns(
        pl.col("date").cast(pl.String) + " 10:" + pl.col("item").cast(pl.String).str.tail(2)
    )
    linkage = measure(table, columns=["Date", "item:2"])
    assert linkage.columns == ("date", "time of day", "item:2")
    assert (
        measure(table, columns=["item:2"]).singled_out["item:2",][0]
        < 0.01
        < measure(table, columns=["item"]).singled_out["item",][0]
    )


def test_numbers_match_however_they_are_written():
    table = purchases()
    result = pseudonymize(table.with_columns(pl.format("{}0", "price")), "customer", "date")
    assert attack_release(table, result, columns=["price"]).strongest(1, joins=True).per_pseudonym == 1


def test_a_release_that_does_not_fit_is_refused():
    table = purchases()
    result = pseudonymize(table, "customer", "date")
    for rotation in ("never", "week"):
        with pytest.raises(InputError, match="do not fit a rotation"):
            attack_release(table, result, rotation)
    with pytest.raises(InputError, match="the map lacks"):
        measure(table, released=result.table, mapping=result.mapping[1:])
    with pytest.raises(InputError, match="give both"):
        measure(table, released=result.table)
    with pytest.raises(InputError, match="no person in common"):
        attack_release(table.with_columns(pl.col("customer") + "x"), result)


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 12))
def test_the_assignment_is_optimal(seed, rows, columns):
    rng = np.random.default_rng(seed)
    scores = rng.random((rows, columns)) * (rng.random((rows, columns)) < 0.5)
    guesses = matching._best_matching(sparse.csr_array(scores))
    matched = np.flatnonzero(guesses >= 0)
    assert len(set(guesses[matched])) == len(matched)
    best = scores[linear_sum_assignment(scores, maximize=True)].sum()
    assert scores[matched, guesses[matched]].sum() == pytest.approx(best, abs=1e-4)


def test_blocks_do_not_change_the_result(monkeypatch):
    whole = measure(purchases(), columns=["date", "item"])
    monkeypatch.setattr(matching, "_WORK_A_BLOCK", 500)
    split = measure(purchases(), columns=["date", "item"])
    assert [one.linked.tolist() for one in whole.attacks] == [one.linked.tolist() for one in split.attacks]


def test_a_large_crowd_with_only_common_values_is_not_called_safe(monkeypatch):
    monkeypatch.setattr(matching, "_MOST_WORK", 1000)
    monkeypatch.setattr(evidence, "MOST_TARGETS", 50)
    who, day = np.divmod(np.arange(200 * 60), 60)
    zones = np.random.default_rng(0).integers(3, size=len(who))
    linkage = measure(
        pl.DataFrame(
            {
                "customer": who,
                "date": np.datetime64("2024-01-01") + day.astype("timedelta64[D]"),
                "zone": zones,
            }
        )
    )
    assert (linkage.crowd, len(linkage.owners), linkage.chance) == (200, 100, pytest.approx(1 / 200))
    assert linkage.strongest(0.5, joins=True).contest_rate > 0.95
    assert linkage.strongest(0.5, joins=False).contest_rate > 0.95


def test_unicity_agrees_with_enumeration():
    rng = np.random.default_rng(1)
    sets = [set(rng.choice(9, rng.integers(2, 7), replace=False)) for _ in range(12)]
    holders, points = np.array([(holder, point) for holder, own in enumerate(sets) for point in own]).T

    def exact(own, count):
        draws = combinations(own, min(count, len(own)))
        return np.mean([sum(set(known) <= other for other in sets) == 1 for known in draws])

    expected = [np.mean([exact(own, count) for own in sets]) for count in range(1, 11)]
    assert unicity(holders, points, rng) == pytest.approx(expected, abs=0.03)


def test_the_regression_gives_the_odds_ratio_of_a_two_by_two_table():
    counts, found = np.repeat([1, 1, 2, 2], [30, 10, 15, 20]), np.repeat([True, False] * 2, [30, 10, 15, 20])
    fit = fit_logistic(counts, found)
    assert fit.odds_ratio == pytest.approx(0.25)
    assert fit.slope_error == pytest.approx(np.sqrt(1 / 30 + 1 / 10 + 1 / 15 + 1 / 20))
    thrice = fit_logistic(np.tile(counts, 3), np.tile(found, 3), np.tile(np.arange(75), 3))
    assert thrice.interval == pytest.approx(fit.interval)


def test_the_regression_maximises_the_likelihood():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 13, 3000)
    found = rng.random(3000) < 1 / (1 + np.exp(-2) / 0.63**counts)
    best = minimize(lambda w: np.logaddexp(0, np.where(found, -1, 1) * (w[0] + w[1] * counts)).mean(), [0, 0])
    fit = fit_logistic(counts, found)
    assert (fit.intercept, fit.slope) == pytest.approx(best.x, abs=1e-3)
    assert fit.interval[0] < 0.63 < fit.interval[1]


@pytest.mark.parametrize("found", [[1, 1, 1, 1], [1, 1, 0, 0], [1, 1, 1, 0]])
def test_there_is_no_fit_where_the_outcomes_are_separated(found):
    assert fit_logistic(np.tile([1, 1, 2, 2], 9), np.tile(found, 9) == 1) is None


def test_there_is_no_fit_on_a_handful_of_misses():
    assert fit_logistic(np.arange(100) % 7, np.arange(100) > 3) is None
