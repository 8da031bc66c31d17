import itertools
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given

import waymask_sdc as sdc
from microdata import KEYS, census, small_tables
from waymask.errors import InputError
from waymask_sdc.risk import cells

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


@given(small_tables())
def test_sets_and_scores_match_brute_force(case):
    table, k = case
    keys, rows = ["n", "c", "b", "s"], table.to_dicts()
    subsets = [set(chosen) for size in range(5) for chosen in itertools.combinations(keys, size)]
    for row, found in zip(rows, sdc.suda(table, keys, k, person="who").to_dicts(), strict=True):
        unsafe = [
            chosen
            for chosen in subsets
            if len({other["who"] for other in rows if all(other[key] == row[key] for key in chosen)}) < k
        ]
        safe = [chosen for chosen in subsets if chosen not in unsafe]
        minimal = [chosen for chosen in unsafe if not any(other < chosen for other in unsafe)]
        maximal = [chosen for chosen in safe if not any(other > chosen for other in safe)]
        for name, expected in (("minimal_unsafe", minimal), ("maximal_safe", maximal)):
            assert sorted(found[name]) == sorted("+".join(sorted(s, key=keys.index)) for s in expected)
        assert found["suda"] == sum(math.factorial(4 - len(chosen)) for chosen in minimal)


def test_too_many_keys_are_refused():
    table = pl.DataFrame(np.eye(17))
    with pytest.raises(InputError, match="at most 16 keys"):
        sdc.suda(table, table.columns)


@pytest.mark.parametrize("model", cells.CELL_MODELS)
def test_uniqueness_predicts_the_population(model):
    population = census(6000).with_columns(alone=pl.len().over(KEYS) == 1)
    sample = population.head(1500).drop("income")
    found = sdc.uniqueness(sample, KEYS, 6000, model=model)["population_unique"]
    assert found.sum() == pytest.approx(sample["alone"].sum(), rel=0.25)
    assert found.filter(sample["alone"]).mean() > 5 * found.filter(~sample["alone"]).mean()


def cross(counts):
    rows = [(a, b) for a, line in enumerate(counts) for b, count in enumerate(line) for _ in range(count)]
    return pl.DataFrame(rows, ["a", "b"], orient="row")


def test_the_formula_under_independence():
    found = sdc.uniqueness(cross([[1, 2], [2, 4]]), ["a", "b"], 19)
    assert found.row(0) == pytest.approx((1 / 9, (8 / 9) ** 10))
    assert found["population_unique"][1] == 0


@pytest.mark.parametrize("listed", [400_000, 8])
@pytest.mark.parametrize("model", cells.CELL_MODELS)
def test_impossible_cells_get_no_probability(model, listed, monkeypatch):
    """With a low limit on the cells listed, the same answer must come from a sample of them."""
    table, zeros = cross([[0, 1, 2], [1, 3, 2], [1, 2, 3]]), pl.DataFrame({"a": [0], "b": [0]})
    monkeypatch.setattr(cells, "_MOST_CELLS_LISTED", listed)

    def total(**options):
        chances = sdc.uniqueness(table, ["a", "b"], 100, model=model, **options)["cell_probability"]
        return table.with_columns(chances).unique(["a", "b"])["cell_probability"].sum()

    assert total(zeros=zeros) == pytest.approx(1, abs=0.005)
    assert total(infer_zeros=True) == pytest.approx(1, abs=0.005)
    assert model == "lancaster" or total() < 0.98


def test_a_zero_that_occurs_is_refused():
    with pytest.raises(InputError, match="record 1 has it"):
        sdc.uniqueness(cross([[1, 2], [2, 4]]), ["a", "b"], 19, zeros=pl.DataFrame({"a": [0], "b": [0]}))
