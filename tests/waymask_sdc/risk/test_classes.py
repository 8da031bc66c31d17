import polars as pl
import pytest
from hypothesis import given

import waymask_sdc as sdc
from microdata import attribute_measures, least_people, small_tables

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


@given(small_tables())
def test_k_l_and_t_match_their_definitions(case):
    table, recursive_l = case
    for sensitive, ordered in (("s", True), ("c", False)):
        risk = sdc.measure_risk(
            table, ["b"], sensitive=sensitive, recursive_l=recursive_l, person="who"
        ).sample
        found = risk.attribute
        assert risk.k == least_people(table, ["b"], table["who"])
        expected = attribute_measures(table, ["b"], sensitive, ordered, recursive_l)
        assert (found.distinct_l, found.entropy_l, found.recursive_c, found.t) == pytest.approx(
            expected, abs=1e-9
        )


def test_the_worked_example_of_t_closeness():
    """Li, Li and Venkatasubramanian (2007): salaries of 3, 4 and 5 are 0.375 from 3 to 11."""
    table = pl.DataFrame({"zip": list("aaabbbccc"), "salary": [3, 4, 5, 6, 11, 8, 7, 9, 10]})
    assert sdc.measure_risk(table, ["zip"], sensitive="salary").sample.attribute.t == pytest.approx(0.375)


def test_size_indices_and_mean_risk():
    risk = sdc.measure_risk(pl.DataFrame({"x": ["a", "b", "c", "c", None, None, None, None]}), ["x"]).sample
    assert (risk.size_indices, risk.uniques, risk.mean_risk) == ({1: 2, 2: 1, 4: 1}, 2, 0.5)
