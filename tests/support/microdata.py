"""Generated tables of people, and plain-Python measures to check the library against."""

import math
from collections import Counter, defaultdict

import numpy as np
import polars as pl
from hypothesis import strategies as st

KEYS = ["age", "sex", "town", "job"]


def census(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(5, 80, rows)
    job = np.where(
        age < 18, "pupil", rng.choice(["clerk", "nurse", "baker", "pilot"], rows, p=[0.5, 0.3, 0.15, 0.05])
    )
    return pl.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["f", "m"], rows),
            "town": [f"00{town}" for town in rng.geometric(0.4, rows)],
            "job": job,
            "illness": rng.choice(["none", "flu", "gout", "rare"], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "income": np.round(rng.lognormal(10, 0.5, rows) + 200 * age, 2),
        }
    )


def panel(people=80, rows_each=5):
    """Each person's keys repeat in all their rows."""
    return census(people).with_row_index("who")[np.arange(people).repeat(rows_each)]


@st.composite
def small_tables(draw):
    """Tables with blanks, ties, awkward labels and repeated people; and a k that they allow."""
    k = draw(st.integers(2, 4))
    rows = draw(st.integers(k, 40))

    def column(values, dtype):
        return pl.Series(draw(st.lists(st.sampled_from(values), min_size=rows, max_size=rows)), dtype=dtype)

    who = (
        pl.Series(range(rows))
        if draw(st.booleans())
        else column(range(12), pl.Int64).scatter(range(k), range(k))
    )
    columns = {
        "who": who,
        "n": column([-5, -1, 0, 3, 40, None], pl.Int64),
        "c": column(["007", "7", "a|b", "x, y", None], pl.String),
        "b": column([True, False], pl.Boolean),
        "s": column([1.5, 2.5, 9.0, 11.0, None], pl.Float64),
    }
    return pl.DataFrame(columns), k


def rows_by_class(table, keys):
    classes = defaultdict(list)
    for row, values in enumerate(table.select(keys).rows()):
        classes[values].append(row)
    return list(classes.values())


def least_people(table, keys, people=None):
    people = range(table.height) if people is None else list(people)
    return min(len({people[row] for row in rows}) for rows in rows_by_class(table, keys))


def attribute_measures(table, keys, sensitive, ordered, recursive_l=2):
    """The least distinct l and entropy l, and the greatest recursive ratio and earth mover's distance."""
    values = table[sensitive].to_list()
    domain, whole = sorted(set(values), key=lambda value: (value is not None, value)), Counter(values)
    found = []
    for rows in rows_by_class(table, keys):
        own = Counter(values[row] for row in rows)
        known = sorted((count for value, count in own.items() if value is not None), reverse=True)
        entropy = math.exp(-sum(count / sum(known) * math.log(count / sum(known)) for count in known))
        tail = sum(known[recursive_l - 1 :])
        gaps = np.array([own[value] / len(rows) - whole[value] / len(values) for value in domain])
        distance = (
            np.abs(gaps.cumsum()).sum() / max(len(domain) - 1, 1) if ordered else np.abs(gaps).sum() / 2
        )
        found.append((len(known), entropy * bool(known), known[0] / tail if tail else math.inf, distance))
    distinct, entropy, ratio, distance = zip(*found, strict=True)
    return min(distinct), min(entropy), max(ratio), max(distance)
