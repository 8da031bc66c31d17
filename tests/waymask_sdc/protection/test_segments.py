import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import entropy

import waymask_sdc as sdc
from waymask_sdc.protection import plsa, segments

pytestmark = pytest.mark.filterwarnings("ignore::waymask_sdc.DisclosureWarning")


def visits(people=60):
    """Three tastes of five places each; age says nothing of taste."""
    rng, who = np.random.default_rng(0), np.arange(people).repeat(20)
    place = who % 3 * 5 + rng.integers(0, 5, len(who))
    return pl.DataFrame({"who": who, "place": place, "age": rng.integers(20, 70, people)[who]})


def test_em_never_lowers_the_likelihood():
    counts = np.random.default_rng(0).poisson(1, (20, 12)).astype(float)
    fits = (
        plsa.fit_plsa(sparse.csr_array(counts), 3, steps, np.random.default_rng(0)) for steps in range(1, 15)
    )
    likelihoods = [(counts * np.log(mixture @ profiles.T)).sum() for mixture, profiles in fits]
    assert (np.diff(likelihoods) > 0).all()


def test_planted_tastes_are_found_and_the_loss_is_as_defined():
    result = sdc.segment(visits(), "who", "place", 10, segments=3)
    assert result.membership.select("segment", pl.col("person") % 3).n_unique() == 3
    joined = visits().join(result.membership, left_on="who", right_on="person")
    own, pooled = (
        sum(
            part["who"].n_unique() * entropy(part["place"].unique_counts(), base=2)
            for part in joined.partition_by(by)
        )
        for by in ("who", "segment")
    )
    assert (result.risk, result.entropy_bits, result.loss_bits) == pytest.approx((1 / 20, own, pooled - own))
    assert result.table["visits"].sum() == 1200


@pytest.mark.parametrize("k", [2, 7, 31])
def test_every_segment_has_k_people(k):
    sizes = sdc.segment(visits(), "who", "place", k).membership["segment"].unique_counts()
    assert len(sizes) == 60 // k
    assert sizes.min() >= k


def test_visits_group_better_than_attributes_at_equal_k_and_equal_segments():
    _, ours, attributes, matched = sdc.segment(
        visits(), "who", "place", 5, attributes=["age"]
    ).comparison.to_dicts()
    assert attributes["k"] >= 5
    assert matched["segments"] == attributes["segments"]
    assert max(ours["loss_bits"], matched["loss_bits"]) < attributes["loss_bits"] / 2


def test_a_small_segment_is_caught(monkeypatch):
    monkeypatch.setattr(segments, "find_segments", lambda *_: (np.arange(60) < 4).astype(int))
    with pytest.raises(sdc.GuaranteeError):
        sdc.segment(visits(), "who", "place", 5)


def with_private_places():
    """Everyone also goes seven times to a place of their own; two people share one more."""
    own = pl.DataFrame({"who": np.arange(60).repeat(7)}).with_columns(place=100 + pl.col("who"))
    return pl.concat([visits()[["who", "place"]], own, pl.DataFrame({"who": [0, 3], "place": [99, 99]})])


def test_no_row_shows_the_visits_of_fewer_than_three_members():
    table = with_private_places()
    result = sdc.segment(table, "who", "place", 5)
    placed = table.cast({"place": pl.String}).join(result.membership, left_on="who", right_on="person")
    for segment, _, place, total in result.table.rows():
        own, named = placed.filter(segment=segment), result.table.filter(segment=segment)["place"].to_list()
        behind = own.filter(~pl.col("place").is_in(named)) if place == "(other)" else own.filter(place=place)
        assert (behind.height, behind["who"].n_unique() >= 3) == (total, True)
    assert result.unnamed_share == pytest.approx(422 / 1622)


def test_unnamed_places_that_are_one_members_are_left_out():
    table = pl.DataFrame(
        {"who": [1, 2, 3, 3, 1], "place": ["shop"] * 3 + ["clinic"] * 2, "n": [1, 1, 1, 9, 0]}
    )
    result = sdc.segment(table, "who", "place", 3, count="n", visitors=2)
    assert result.table.rows() == [(1, 3, "shop", 3)]


def test_a_row_of_one_member_is_caught(monkeypatch):
    honest = segments._profiles
    monkeypatch.setattr(segments, "_profiles", lambda *given: honest(*given[:-1], 1))
    with pytest.raises(sdc.GuaranteeError, match="each row"):
        sdc.segment(with_private_places(), "who", "place", 5)
