"""Microaggregation, top coding and noise."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

import waymask_sdc as sdc
from microdata import census, least_people, panel, rows_by_class, small_tables
from waymask.errors import InputError
from waymask_sdc.protection import microaggregation, numeric

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


def amounts(rows=200):
    rng = np.random.default_rng(0)
    return pl.DataFrame(rng.lognormal(size=(rows, 4)) @ rng.random((4, 4)), list("abcd"))


def textbook_mdav(points, k):
    left, groups = list(range(len(points))), []

    def around_farthest_from(origin):
        far = points[max(left, key=lambda row: np.linalg.norm(points[row] - origin))]
        left.sort(key=lambda row: np.linalg.norm(points[row] - far))
        groups.append([left.pop(0) for _ in range(k)])
        return far

    while len(left) >= 3 * k:
        around_farthest_from(around_farthest_from(points[left].mean(axis=0)))
    if len(left) >= 2 * k:
        around_farthest_from(points[left].mean(axis=0))
    return [*groups, left]


@pytest.mark.parametrize("rows", [60, 62, 64, 65])
def test_mdav_is_the_textbook_algorithm(rows):
    values = amounts(rows).to_numpy()
    output = sdc.microaggregate(amounts(rows), 3, method="mdav").table
    expected = textbook_mdav(values / values.std(axis=0), 3)
    assert sorted(rows_by_class(output, output.columns)) == sorted(map(sorted, expected))


def test_local_search_loses_less_and_keeps_the_means():
    table = amounts()
    plain, refined = (sdc.microaggregate(table, 3, method=method) for method in ("mdav", "refined"))
    change = (refined.table.to_numpy() - table.to_numpy()) / table.to_numpy().std(axis=0)
    assert refined.loss["sse_over_sst"] == pytest.approx((change**2).mean())
    assert refined.loss["sse_over_sst"] < 0.95 * plain.loss["sse_over_sst"]
    assert change.mean(axis=0) == pytest.approx(0, abs=1e-12)


@settings(max_examples=25)
@given(small_tables())
def test_groups_hold_k_people_despite_blanks_and_ties(case):
    table, k = case
    table = pl.concat([table.fill_null(1).head(1), table], how="vertical_relaxed")
    output = sdc.microaggregate(table, k, ["n", "s"], person="who").table
    assert least_people(output, ["n", "s"], table["who"]) >= k


def test_blocks_keep_k_people(monkeypatch):
    monkeypatch.setattr(microaggregation, "_MDAV_ROWS", 60)
    monkeypatch.setattr(microaggregation, "_SEARCH_GROUPS", 2)
    table = panel(60, 3)
    assert (
        least_people(sdc.microaggregate(table, 4, person="who").table, ["age", "income"], table["who"]) >= 4
    )


def test_the_default_columns_spare_ids_and_text():
    table = census(30).with_columns(id=pl.int_range(30), year=2020)
    release = sdc.microaggregate(table, 3)
    assert release.keys == ["age", "income", "year"]
    assert release.table.drop(release.keys).equals(table.drop(release.keys))


@pytest.mark.parametrize("cells", [["12", "?", "7.5", "9"], ["120", "$1,200", "$75", "$9.50"]])
def test_amounts_that_are_not_plain_numbers_are_not_passed_through(cells):
    with pytest.raises(InputError, match="'a' holds numbers, but record 2"):
        sdc.microaggregate(amounts(4).with_columns(a=pl.Series(cells)), 2)


def test_top_coding_counts_people():
    table = pl.DataFrame({"who": list("aaabcde"), "pay": [90, 80, 70, 60, 50, 40, None]})
    assert sdc.top_code(table, ["pay"], 3, person="who").table["pay"].to_list() == [50] * 5 + [40, None]
    both = sdc.top_code(table, ["pay"], 2, top=55, bottom=0, person="who")
    assert both.table["pay"].to_list() == [55] * 4 + [50, 50, None]


@pytest.mark.parametrize("correlated", [True, False])
def test_noise_has_its_scale_and_correlation(correlated):
    table = amounts(5000)
    release = sdc.add_noise(table, share=0.3, correlated=correlated, rng=np.random.default_rng(0))
    noise = release.table.to_numpy() - table.to_numpy()
    assert noise.std(axis=0) / table.to_numpy().std(axis=0) == pytest.approx(0.3, rel=0.05)
    assert np.corrcoef(noise.T) == pytest.approx(
        np.corrcoef(table.to_numpy().T) if correlated else np.eye(4), abs=0.05
    )
    assert release.linked[1] < release.linked[0] == 1


def test_noise_is_fresh_but_does_not_average_out_over_a_person():
    first, second = (sdc.add_noise(panel(), ["income"], person="who").table["income"] for _ in range(2))
    assert first.n_unique() <= 80
    assert not first.equals(second)


def test_broken_methods_release_nothing(monkeypatch):
    honest = numeric._draws
    monkeypatch.setattr(microaggregation, "_group", lambda points, *_: np.arange(len(points)) // 2)
    monkeypatch.setattr(numeric, "_reached_by", lambda column, *_: np.sort(column)[-2])
    monkeypatch.setattr(numeric, "_draws", lambda *given: 0.7 * honest(*given))
    for method in (lambda table: sdc.microaggregate(table, 3), sdc.top_code, sdc.add_noise):
        with pytest.raises(sdc.GuaranteeError):
            method(amounts(2000))
