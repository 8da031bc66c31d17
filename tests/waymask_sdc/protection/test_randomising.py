"""PRAM, swapping and subsampling."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given

import waymask_sdc as sdc
from microdata import KEYS, census, panel, small_tables
from waymask.errors import InputError
from waymask_sdc.microdata.zeros import Zeros
from waymask_sdc.protection import pram, subsampling

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


def seeded():
    return np.random.default_rng(0)


def shares(column):
    return column.value_counts(normalize=True).sort(column.name)["proportion"].to_numpy()


def test_pram_follows_a_given_matrix():
    table = census(8000)
    matrix = pl.DataFrame({"true": ["m", "f"], "f": [0.3, 0.9], "m": [0.7, 0.1]})
    changed = sdc.pram(table, "sex", matrix=matrix, rng=seeded())[0].table["sex"] != table["sex"]
    assert [changed.filter(table["sex"] == sex).mean() for sex in "fm"] == pytest.approx([0.1, 0.3], abs=0.02)


@pytest.mark.parametrize("keys", [[], ["age"]])
def test_em_recovers_the_distribution_from_the_saved_matrix(keys, tmp_path):
    table = census(20_000)
    release, design = sdc.pram(table, "job", keys, change=0.4, rng=seeded())
    design.save(tmp_path / "matrix.json")
    found = sdc.estimate_distribution(release.table, sdc.PramDesign.load(tmp_path / "matrix.json"))
    assert np.abs(found["observed"].to_numpy() / 20_000 - shares(table["job"])).max() > 0.08
    assert found["estimated"].to_numpy() / 20_000 == pytest.approx(shares(table["job"]), abs=0.015)
    assert (release.table.filter(pl.col("age") < 18)["job"] == "pupil").all() == bool(keys)


def test_a_matrix_that_betrays_the_distribution_is_not_published(tmp_path):
    table = census(8000)
    release, invariant = sdc.pram(table, "illness", invariant=True, rng=seeded())
    assert shares(release.table["illness"]) == pytest.approx(shares(table["illness"]), abs=0.015)
    values = invariant.values["illness"]
    by_hand = pl.DataFrame(invariant.matrix, values).insert_column(0, pl.Series("true", values))
    for design in (invariant, sdc.pram(table, "illness", matrix=by_hand)[1]):
        with pytest.raises(InputError, match="stationary"):
            design.save(tmp_path / "matrix.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"), [(json.dumps({"version": 2}), "newer"), ("[1", "not a matrix file")]
)
def test_a_foreign_matrix_file_is_refused(text, message, tmp_path):
    (tmp_path / "matrix.json").write_text(text)
    with pytest.raises(InputError, match=message):
        sdc.PramDesign.load(tmp_path / "matrix.json")


def test_a_majority_vote_over_a_persons_rows_learns_nothing():
    table = panel()
    output = sdc.pram(table, "job", person="who", keep=["who"], change=0.5)[0].table
    assert output.n_unique(["who", "job"]) == 80
    assert not output["job"].equals(table["job"])


def test_swapping_changes_rows_at_risk_and_keeps_the_margin():
    table = census()
    release = sdc.swap(table, KEYS, ["town"], infer_zeros=False, rng=seeded())
    unique = table.select(pl.len().over(KEYS) == 1).to_series()
    assert (release.table["town"] != table["town"]).filter(unique).all()
    assert release.table["town"].sort().equals(table["town"].sort())
    assert release.table.drop("town").equals(table.drop("town"))
    assert release.linked[1] < release.linked[0] / 2


def no_child_works():
    jobs = pl.DataFrame({"job": ["clerk", "nurse", "baker", "pilot"]})
    return (
        pl.DataFrame({"age": range(5, 18)}).join(jobs, how="cross").with_columns(sex=pl.lit(None, pl.String))
    )


METHODS = [
    lambda **options: sdc.swap(census(), KEYS, ["job"], rng=seeded(), **options),
    lambda **options: sdc.pram(census(), "job", KEYS, rng=seeded(), **options)[0],
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"zeros": no_child_works(), "infer_zeros": False}])
def test_no_zero_arises_and_a_method_that_ignores_them_is_caught(method, options, monkeypatch):
    def children_at_work(release):
        return release.table.filter(pl.col("age") < 18, pl.col("job") != "pupil").height

    assert children_at_work(method(**options)) == 0 < children_at_work(method(infer_zeros=False))
    honest = Zeros.forbid
    monkeypatch.setattr(Zeros, "forbid", lambda *given: honest(*given) & False)
    with pytest.raises(sdc.GuaranteeError):
        method(**options)


@given(small_tables())
def test_swapping_makes_no_new_pair_of_values(case):
    table, k = case
    output = sdc.swap(table, ["n", "b"], ["c"], k, person="who", rng=seeded()).table
    assert all(set(output[["c", key]].rows()) <= set(table[["c", key]].rows()) for key in ("n", "b"))


def test_subsampling_evens_out_the_rates_and_keeps_people_whole():
    table = panel(300, 2).with_columns(weight=pl.when(pl.col("who") < 100).then(50).otherwise(10))
    output = sdc.subsample(table, KEYS, weights="weight", person="who", keep=["who"]).table
    assert ((output["who"] < 100).sum(), (output["who"] >= 100).sum()) == (200, 80)
    assert output["who"].n_unique() == 140
    assert output["weight"].to_list() == pytest.approx([50] * 280)
    with pytest.raises(InputError, match=r"at most 0\.02"):
        sdc.subsample(table, KEYS, 0.05, weights="weight")


def test_broken_draws_release_nothing(monkeypatch):
    honest = pram._propose
    monkeypatch.setattr(
        pram, "_propose", lambda key, matrix, *rest: honest(key, 0.7 * matrix + 0.3 * np.eye(key.size), *rest)
    )
    monkeypatch.setattr(subsampling, "_draw", lambda chances, rng: rng.random(len(chances)) < 1.3 * chances)
    with pytest.raises(sdc.GuaranteeError):
        sdc.pram(census(8000), "job", change=0.4, rng=seeded())
    with pytest.raises(sdc.GuaranteeError):
        sdc.subsample(census(), KEYS, 0.5, rng=seeded())


def test_a_rounded_invariant_matrix_is_not_published_either():
    table = census(8000)
    invariant = sdc.pram(table, "illness", change=0.05, invariant=True)[1]
    rounded, values = invariant.changes.round(2), invariant.values["illness"]
    rounded += np.diag(1 - rounded.sum(axis=1))
    by_hand = pl.DataFrame(rounded, values).insert_column(0, pl.Series("true", values))
    assert sdc.pram(table, "illness", matrix=by_hand)[1].secret


def test_the_matrix_file_does_not_show_which_combinations_were_changed_away(tmp_path):
    table = census(300)
    release, design = sdc.pram(table, "job", ["age"], change=0.5, rng=seeded())
    design.save(tmp_path / "matrix.json")
    file = json.loads((tmp_path / "matrix.json").read_text())
    jobs, ages = file["values"]["job"], list(map(int, file["values"]["age"]))
    zeros = {(jobs[job], ages[age]) for job, age in file["zeros"][0]["cells"]}
    released = set(release.table[["job", "age"]].rows())
    assert set(table[["job", "age"]].rows()) - released
    assert {(job, age) for job in jobs for age in ages} - zeros == released
