"""Tables of events for the tests of pseudonyms."""

from itertools import product

import numpy as np
import polars as pl


def purchases(people=40, rows_each=48, seed=0):
    """Half a year of shoppers, sorted by shopper, who each favour eight items."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), rows_each)
    items = rng.integers(100, 160, size=(people, 8))[who, rng.integers(8, size=len(who))]
    return pl.DataFrame(
        {
            "customer": [f"c{number}" for number in who],
            "date": np.datetime64("2024-01-01") + rng.integers(182, size=len(who)).astype("timedelta64[D]"),
            "item": items,
            "price": rng.lognormal(2, 1, len(who)).round(2) + 0.0,
        }
    )


def clones(people=60):
    """People whose rows are all the same, in three months."""
    rows = [
        (f"c{who}", f"2024-0{month}-10", item, 2)
        for who, month, item in product(range(people), "123", ["tea", "jam"])
    ]
    return pl.DataFrame(rows, ["customer", "date", "item", "price"], orient="row")
