import numpy as np
import polars as pl
import pytest
from hypothesis import given

import waymask_sdc as sdc
from microdata import KEYS, census, least_people, rows_by_class, small_tables
from waymask_sdc.protection import suppression

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


def least_matching(table, keys, people):
    rows = table.select(keys).rows()
    return min(
        len(
            {
                who
                for other, who in zip(rows, people, strict=True)
                if all(a is None or b is None or a == b for a, b in zip(row, other, strict=True))
            }
        )
        for row in rows
    )


@pytest.mark.parametrize("wildcards", [False, True])
@given(case=small_tables())
def test_k_holds_and_no_blank_gives_its_value_away(wildcards, case):
    (table, k), keys = case, ["n", "c", "b"]
    output = sdc.suppress(table, keys, k, wildcards=wildcards, person="who").table
    assert (least_matching if wildcards else least_people)(output, keys, table["who"]) >= k
    for rows in rows_by_class(output, keys):
        for key in keys:
            shown, true = output[key][rows[0]], set(table[key][rows])
            assert true == {shown} or (shown is None and len(true) > 1)


def test_wildcards_blank_less_and_protect_less():
    strict, loose = (sdc.suppress(census(), KEYS, 3, wildcards=wildcards) for wildcards in (False, True))
    assert loose.loss["cells_blanked"] < strict.loss["cells_blanked"] < 1.25 * 600
    assert strict.loss["cells_blanked"] == sum(strict.table.null_count().row(0))
    assert (strict.after.k, loose.after.k) == (3, 1)


def one_woman(seed=0):
    return pl.DataFrame({"sex": ["f"] + ["m"] * 19, "pay": np.random.default_rng(seed).permutation(20)})


def test_cover_is_not_taken_by_position_and_is_the_same_each_run():
    def blanked(seed):
        return sdc.suppress(one_woman(seed), ["sex"], 3).table["sex"].is_null().arg_true().to_list()

    assert len(blanked(0)) == 3
    assert blanked(0) == blanked(0)
    assert len({row for seed in range(15) for row in blanked(seed)}) > 12


@pytest.mark.parametrize(
    ("rows", "wildcards", "promise"),
    [
        ([0], True, "gives its value away"),
        ([0, 1], False, "at least 3 people"),
        ([], True, "matches at least 3"),
    ],
)
def test_broken_choices_are_caught(rows, wildcards, promise, monkeypatch):
    monkeypatch.setattr(suppression, "choose_blanks", lambda *_: np.isin(np.arange(20), rows)[None])
    with pytest.raises(sdc.GuaranteeError, match=promise):
        sdc.suppress(one_woman(), ["sex"], 3, wildcards=wildcards)
