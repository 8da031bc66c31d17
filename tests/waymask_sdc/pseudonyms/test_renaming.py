import hashlib
import hmac

import numpy as np
import polars as pl
import pytest

from purchases import purchases
from waymask.errors import InputError
from waymask_sdc import DisclosureWarning
from waymask_sdc.pseudonyms import Blur, pseudonymize, renaming

KEY = bytes(range(32))
MONTH = pl.col("date").dt.month()


def run(table=None, *arguments, **options):
    return pseudonymize(purchases() if table is None else table, "customer", "date", *arguments, **options)


def restored(result):
    people = pl.col("customer").replace_strict(dict(result.mapping["pseudonym", "person"].rows()))
    return result.table.with_columns(people)


def test_the_map_gives_back_every_row():
    table, result = purchases(), run()
    assert restored(result).sort(table.columns).equals(table.sort(table.columns))
    assert result.table["customer"].n_unique() == table.select("customer", MONTH).n_unique()


def test_a_key_gives_the_same_pseudonyms_to_a_later_table():
    whole, part = run(key=KEY), run(purchases()[500:].reverse(), key=KEY)
    assert set(part.mapping.rows()) < set(whole.mapping.rows())
    assert whole.mapping["pseudonym"][0] == "p" + hmac.new(KEY, b"19723 19753 c0", "sha256").hexdigest()[:20]


def test_an_id_saved_as_a_float_is_the_same_person():
    tables = [purchases().with_columns(pl.col("customer").str.slice(1).cast(kind)) for kind in (int, float)]
    assert run(tables[0], key=KEY).table.equals(run(tables[1], key=KEY).table)


def leaks():
    """Pseudonyms that anyone can compute again, that outlive a period, or that keep the people's order."""
    first, second = run(), run()
    order = restored(first).filter(MONTH == 1)["customer"].unique(maintain_order=True)
    return {
        "repeatable": bool(set(first.mapping["pseudonym"]) & set(second.mapping["pseudonym"])),
        "lasting": first.mapping["pseudonym"].is_duplicated().any(),
        "ordered": np.corrcoef(order.rank(), np.arange(len(order)))[0, 1] > 0.9,
    }


def test_pseudonyms_and_their_order_say_nothing():
    assert not any(leaks().values())


@pytest.mark.parametrize(
    ("leak", "broken"),
    [
        (
            "repeatable",
            lambda key, person, first, last: hashlib.sha256(f"{person}{first}".encode()).hexdigest(),
        ),
        ("lasting", lambda key, person, first, last: hmac.new(key, person.encode(), "sha256").hexdigest()),
        ("ordered", lambda key, person, first, last: f"{person} {first} {key.hex()}"),
    ],
)
def test_a_broken_pseudonym_is_caught(monkeypatch, leak, broken):
    monkeypatch.setattr(renaming, "_pseudonym", broken)
    assert [name for name, found in leaks().items() if found] == [leak]


@pytest.mark.parametrize(
    "column",
    [
        (pl.col("customer") + "@example.org").alias("contact"),
        pl.col("customer").hash().alias("loyalty"),
        pl.struct("customer", pl.col("item") % 2).hash().alias("card"),
        pl.format("scans/{}-{}.pdf", "customer", "date").alias("scan"),
        pl.int_range(pl.len()).alias("line"),
        pl.struct("customer", "date").hash().alias("InvoiceNo"),
    ],
)
def test_a_column_that_would_undo_the_pseudonyms_is_left_out(column):
    table = purchases().with_columns(column, item_id="item")
    with pytest.warns(DisclosureWarning, match="is left out"):
        assert run(table).table.columns == [*purchases().columns, "item_id"]
    assert run(table, "never", keep=[table.columns[4]]).table.columns == table.columns


def test_steady_columns_that_together_join_pseudonyms_are_named():
    number = pl.col("customer").str.slice(1).cast(int)
    with pytest.warns(DisclosureWarning, match="40 of 40 people keep values of born, town"):
        run(purchases().with_columns(born=number % 5, town=number // 5))


def test_a_blank_person_stays_blank():
    result = run(purchases().with_columns(pl.col("customer").replace("c3", None)))
    assert result.table["customer"].null_count() == 48
    assert result.mapping["person"].n_unique() == 39


def test_dates_move_within_their_reach_and_their_period():
    table = purchases().with_columns(was="date")
    result = run(table, blur=Blur(shift_days=5))
    moves = (result.table["date"] - result.table["was"]).dt.total_days()
    assert (moves.min(), moves.max()) == (-5, 5)
    assert result.table.select((pl.col("was").dt.month() == MONTH).all()).item()
    assert (
        result.table.select("customer", "was", "date").n_unique()
        == table.select("customer", "date").n_unique()
    )
    assert result.utility.date_shift_days == pytest.approx(moves.abs().mean())


def test_amounts_move_by_at_most_the_noise():
    result = run(purchases().with_columns(price=pl.lit(10.01)), blur=Blur(amounts=["Price"], noise=0.1))
    prices = result.table["price"].to_numpy()
    assert 9 <= prices.min() < 9.1 < 10.9 < prices.max() <= 11.02
    assert (prices.round(2) == prices).all()
    shift = 1 - np.minimum(prices, 10.01) / np.maximum(prices, 10.01)
    assert result.utility.amount_shift == {"price": pytest.approx(shift.mean())}


def test_utility_on_a_worked_example():
    rows = [
        ("ann", "2024-01-01", "tea"),
        ("ann", "2024-01-02", "jam"),
        ("bob", "2024-01-01", "tea"),
        ("bob", "2024-02-01", "jam"),
        ("bob", "2024-02-02", "jam"),
    ]
    table = pl.DataFrame(rows, ["customer", "date", "item"], orient="row")
    assert run(table, "never", item="item").utility.item_similarity_kept == 1
    monthly = run(table, item="item")
    assert monthly.utility.item_similarity_kept == pytest.approx(0.5)  # one of two holders has both
    assert monthly.unique_rows == pytest.approx(0.6)
    rare = pl.DataFrame({"customer": "ann", "date": ["2024-01-03"] * 5, "item": "caviar"})
    utility = run(table.vstack(rare), item="item", blur=Blur(k=2)).utility
    assert (utility.rows_deleted, utility.top_items_kept) == pytest.approx((0.5, 2 / 3))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"key": b"secret"}, "at least 32"),
        ({"blur": Blur(k=2)}, "--item"),
        ({"blur": Blur(k=99), "item": "item"}, "no row would be left"),
        ({"drop": ["date"]}, "both used and dropped"),
        ({"item": "shop"}, "no column 'shop'"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        run(**options)
