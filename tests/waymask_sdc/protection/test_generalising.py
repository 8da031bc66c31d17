"""Mondrian, global recoding and local recoding."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given

import waymask_sdc as sdc
from microdata import KEYS, attribute_measures, census, least_people, rows_by_class, small_tables
from waymask.errors import InputError
from waymask_sdc.protection import cuts, local_recoding, mondrian, recoding
from waymask_sdc.protection.diversity import Diversity

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


@pytest.mark.parametrize("method", [sdc.anonymize, sdc.recode, sdc.recode_locally])
@given(case=small_tables())
def test_every_class_has_k_people_and_rows_keep_their_order(method, case):
    table, k = case
    release = method(table, ["n", "c", "b"], k, person="who", keep=["s"])
    assert least_people(release.table, ["n", "c", "b"], table["who"]) == release.after.k >= k
    assert release.table["s"].equals(table["s"])


def test_the_stated_loss_is_the_certainty_penalty_of_the_output():
    table = census()
    release, total = sdc.anonymize(table, KEYS, 6), 0
    for rows in rows_by_class(release.table, KEYS):
        own = table[rows]
        assert release.table["age"][rows[0]] in (
            f"[{own['age'].min()}, {own['age'].max()}]",
            str(own["age"][0]),
        )
        total += len(rows) * np.ptp(own["age"].to_numpy()) / np.ptp(table["age"].to_numpy())
        for key in KEYS[1:]:
            assert set(release.table[key][rows[0]].split("|")) == set(own[key])
            total += len(rows) * (own[key].n_unique() > 1) * own[key].n_unique() / table[key].n_unique()
    assert release.loss["ncp"] == pytest.approx(total / 4 / 600)
    assert release.loss["ncp"] < 0.15


def test_cuts_fall_in_the_gaps_and_not_at_the_median():
    release = sdc.anonymize(pl.DataFrame({"x": [1, 2, 3, 100, 101, 102, 103, 104]}), ["x"], 3)
    assert release.table["x"].unique(maintain_order=True).to_list() == ["[1, 3]", "[100, 104]"]


def test_even_cuts_take_over_when_deep(monkeypatch):
    monkeypatch.setattr(cuts, "_GREEDY_DEPTH", 1)
    assert 5 <= sdc.anonymize(census(), KEYS, 5).after.k < 10


DIVERSE = [
    ({"sensitive": "illness", "l_diversity": 3}, lambda found: found[0] >= 3),
    ({"sensitive": "illness", "l_diversity": 3, "diversity": "entropy"}, lambda found: found[1] > 3 - 1e-9),
    (
        {"sensitive": "illness", "l_diversity": 2, "diversity": "recursive", "c": 1.5},
        lambda found: found[2] < 1.5,
    ),
    ({"sensitive": "illness", "t_closeness": 0.2}, lambda found: found[3] < 0.2 + 1e-9),
    ({"sensitive": "income", "t_closeness": 0.15}, lambda found: found[3] < 0.15 + 1e-9),
]


@pytest.mark.parametrize(("options", "holds"), DIVERSE)
def test_l_and_t_hold_and_a_method_that_ignores_them_is_caught(options, holds, monkeypatch):
    table, sensitive = census(), options["sensitive"]
    release = sdc.anonymize(table, KEYS, 3, **options)
    assert holds(attribute_measures(release.table, KEYS, sensitive, sensitive == "income"))
    assert release.after.classes > 20
    monkeypatch.setattr(Diversity, "is_met", lambda self, classes, *_: np.ones(classes.max() + 1, bool))
    with pytest.raises(sdc.GuaranteeError):
        sdc.anonymize(table, KEYS, 3, **options)


@given(small_tables())
def test_t_holds_with_blanks_and_repeated_people(case):
    table, k = case
    release = sdc.anonymize(table, ["n", "b"], k, sensitive="s", t_closeness=0.2, person="who")
    assert attribute_measures(release.table, ["n", "b"], "s", True)[3] <= 0.2 + 1e-9


def test_dates_are_ordered_for_t():
    table = census().with_columns(pl.col("income").cast(pl.Int32).cast(pl.Date))
    release = sdc.anonymize(table, KEYS, 3, sensitive="income", t_closeness=0.15)
    assert attribute_measures(release.table, KEYS, "income", True)[3] == pytest.approx(
        release.after.attribute.t
    )


def test_a_blank_is_not_a_second_value():
    table = pl.DataFrame({"x": range(8), "illness": ["gout", None] * 4})
    with pytest.raises(InputError, match="even the whole table"):
        sdc.anonymize(table, ["x"], 2, sensitive="illness", l_diversity=2)


def test_broken_methods_release_nothing(monkeypatch):
    table = census().with_columns(who=pl.int_range(pl.len()) % 10)
    monkeypatch.setattr(mondrian, "partition", lambda keys, k, *_: cuts.partition(keys, k))
    monkeypatch.setattr(recoding._Lattice, "too_rare", lambda self, node: np.zeros(len(self.rows), bool))
    monkeypatch.setattr(local_recoding, "generalise", lambda table, *_: table)
    for method in (sdc.anonymize, sdc.recode, sdc.recode_locally):
        with pytest.raises(sdc.GuaranteeError, match="at least 5 people"):
            method(table, KEYS, 5, person="who")


def test_a_false_label_is_caught(monkeypatch):
    monkeypatch.setattr(mondrian, "generalise", lambda table, *_: table.with_columns(age=pl.lit("[5, 70]")))
    with pytest.raises(sdc.GuaranteeError, match="covers"):
        sdc.anonymize(census(), ["age"], 5)


def hierarchies():
    ages, towns = pl.Series("age", range(100)), census()["town"].unique()
    return {
        "age": pl.DataFrame([ages, (ages // 5).alias("five"), (ages // 20).alias("twenty")]),
        "town": pl.DataFrame([towns, (towns.cast(pl.Int64) > 1).alias("far")]),
        "sex": pl.DataFrame({"sex": ["f", "m"]}),
    }


@pytest.mark.parametrize(("k", "share"), [(2, 0), (8, 0), (5, 0.05), (12, 0.2)])
def test_recoding_finds_the_least_loss_of_all_combinations(k, share):
    table, given = census(), hierarchies()
    ladders = [
        [table[key].replace_strict(levels[key], level) for level in levels]
        + [pl.zeros(600, eager=True).alias(key)]
        for key, levels in given.items()
    ]
    least = math.inf
    for columns in itertools.product(*ladders):
        recoded = pl.DataFrame(columns)
        rare = recoded.select(pl.len().over(recoded.columns) < k).to_series().to_numpy()
        if rare.mean() <= share:
            sizes = [
                [frame.select(pl.len().over(key)).to_series().to_numpy() for key in given]
                for frame in (table, recoded)
            ]
            least = min(least, np.log2(np.where(rare, 600, sizes[1]) / sizes[0]).sum() / 600)
    release = sdc.recode(table, list(given), k, hierarchies=given, max_removed=share)
    assert release.loss["bits_lost"] == pytest.approx(least)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ({"job": ["clerk"], "kind": ["a"]}, "lacks the value"),
        (
            {"job": ["baker", "clerk", "nurse", "pilot", "pupil"], "a": list("xxyyz"), "b": list("pqqqq")},
            "splits",
        ),
    ],
)
def test_a_bad_hierarchy_is_named(levels, message):
    with pytest.raises(InputError, match=message):
        sdc.recode(census(), KEYS, 3, hierarchies={"job": pl.DataFrame(levels)})


def test_matching_beats_pairing_the_nearest_first():
    release = sdc.recode_locally(pl.DataFrame({"x": [0, 10, 11, 21]}), ["x"])
    assert release.table["x"].to_list() == ["[0, 10]", "[0, 10]", "[11, 21]", "[11, 21]"]


def test_local_recoding_does_not_span_a_zero():
    table = pl.DataFrame(
        {"age": [17, 18, 5, 60], "job": ["pupil", "clerk", "pupil", "clerk"], "x": list("aabb")}
    )
    table = table.with_columns(y="x")
    zeros = pl.DataFrame({"age": [17], "job": ["clerk"]})
    free = sdc.recode_locally(table, table.columns, infer_zeros=False)
    careful = sdc.recode_locally(table, table.columns, zeros=zeros, infer_zeros=False)
    assert free.table["job"][0] == "clerk|pupil"
    assert careful.table["job"].equals(table["job"])


def stated(table, output, keys):
    """Every combination of the table's values that some row's labels include."""

    def values(key, label):
        if label is None or label == "*":
            return [None] * (label is None)
        if not label.startswith("["):
            return [None if value == "(blank)" else value for value in label.split("|")]
        low, high = map(int, label[1 : label.index("]")].split(", "))
        inside = [str(value) for value in set(table[key].drop_nulls()) if low <= value <= high]
        return inside + [None] * label.endswith("(blank)")

    rows = output[keys].unique().rows()
    return {cell for row in rows for cell in itertools.product(*map(values, keys, row))}


@pytest.mark.parametrize("k", [2, 5])
def test_no_label_or_range_includes_a_pair_that_never_occurs(k):
    table = census(150).with_columns(pl.col("age").replace(40, None))
    output = sdc.recode_locally(table, KEYS, k).table
    for pair in map(list, itertools.combinations(KEYS, 2)):
        assert stated(table, output, pair) <= set(table[pair].cast(pl.String).rows())
    assert least_people(output, KEYS) >= k


def test_a_class_with_no_safe_partner_withholds_a_key_and_leaving_it_in_is_caught(monkeypatch):
    table = pl.DataFrame({"sex": ["m", "f"], "ward": ["general", "maternity"], "town": ["Ayr", "Ayr"]})
    zeros = pl.DataFrame({"sex": ["m"], "ward": ["maternity"], "town": ["Ayr"]})
    for options in ({}, {"zeros": zeros, "infer_zeros": False}):
        release = sdc.recode_locally(table, table.columns, **options)
        assert release.table.unique().rows() == [("*", "general|maternity", "Ayr")]
        assert release.loss == {"ncp": pytest.approx(2 / 3), "cells_withheld": 2}
        with monkeypatch.context() as patch, pytest.raises(sdc.GuaranteeError):
            patch.setattr(local_recoding.Spans, "to_withhold", lambda self, prices: prices < 0)
            sdc.recode_locally(table, table.columns, **options)


def test_a_hierarchy_and_zeros_may_be_typed_in_another_case_and_order():
    levels = {"job": ["baker", "clerk", "nurse", "pilot", "pupil"], "a": list("xxyyz"), "b": list("ppppq")}
    plain = pl.DataFrame(levels)
    typed = plain.select("b", "a", Job=pl.col("job").str.to_uppercase())
    one, other = (sdc.recode(census(), ["job"], 40, hierarchies={"job": given}) for given in (plain, typed))
    assert one.table.equals(other.table) and set(one.table["job"]) == set("xyz")
    with pytest.raises(InputError, match="declared impossible"):
        sdc.recode_locally(census(), KEYS, zeros=pl.DataFrame({"job": ["CLERK"], "sex": ["F"]}))
