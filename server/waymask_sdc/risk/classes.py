"""k, l, t and the size indices of a table, from its values alone.

This is also the check on every protected table, so it groups and measures in its own way, not the methods'.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask_sdc.microdata.columns import encode


@dataclass(frozen=True)
class AttributeRisk:
    """What the least diverse class tells about the sensitive column. Blanks add nothing to l."""

    column: str
    distinct_l: int
    entropy_l: float  # exp of the least entropy
    recursive_l: int
    recursive_c: float  # the table is recursive (c, recursive_l)-diverse for every c above this
    t: float  # earth mover's distance from the whole table: by rank for numbers, else total variation


@dataclass(frozen=True)
class ClassRisk:
    """A class is the rows that agree on every key; its size is the number of people in it."""

    rows: int
    people: int
    classes: int
    k: int
    uniques: int  # classes of one person
    mean_risk: float  # over rows, of 1 / the size of the row's class
    size_indices: dict[int, int]  # the number of classes of each size
    attribute: AttributeRisk | None = None


def class_risk(
    table: pl.DataFrame,
    keys: Sequence[str],
    people: pl.Series | None = None,
    sensitive: str | None = None,
    recursive_l: int = 2,
    ordered: bool = True,
) -> ClassRisk:
    """`ordered=False` takes a sensitive column of numbers as categories."""
    frame = table.select(keys).select(group=pl.struct(pl.all()))
    frame = frame.with_columns(person=pl.int_range(pl.len()) if people is None else people)
    sizes = frame.group_by("group").agg(size=pl.col("person").n_unique(), rows=pl.len())
    indices = dict(sizes["size"].value_counts().sort("size").iter_rows())
    attribute = None
    if sensitive is not None:
        column = encode(table[sensitive], categorical=not ordered)
        numbers = (
            None if column.numbers is None else pl.Series(column.numbers[column.codes], nan_to_null=True)
        )
        frame = frame.with_columns(value=table[sensitive] if numbers is None else numbers)
        attribute = _attribute_risk(frame, sensitive, recursive_l, numbers is not None)
    return ClassRisk(
        rows=table.height,
        people=frame["person"].n_unique(),
        classes=sizes.height,
        k=min(indices),
        uniques=indices.get(1, 0),
        mean_risk=math.fsum(sizes["rows"] / sizes["size"]) / table.height,
        size_indices=indices,
        attribute=attribute,
    )


def _attribute_risk(frame: pl.DataFrame, name: str, recursive_l: int, ordered: bool) -> AttributeRisk:
    numbered = frame.with_row_index().select("value", group=pl.first("index").over("group"))
    counts = numbered.group_by("group", "value").agg(count=pl.len().cast(pl.Float64))
    known = pl.col("count").filter(pl.col("value").is_not_null())
    diversity = counts.group_by("group").agg(
        distinct=known.len(),
        entropy=pl.when(known.len() > 0).then(known.entropy().exp()).otherwise(0),
        ratio=(known.max() / known.sort(descending=True).slice(recursive_l - 1).sum()).fill_null(math.inf),
    )
    distinct, entropy, ratio = diversity.select(pl.min("distinct", "entropy"), pl.max("ratio")).row(0)
    shares = counts.with_columns(
        share=pl.col("count") / pl.sum("count").over("group"),
        overall=pl.sum("count").over("value") / frame.height,
    )
    excess = (
        _rank_moves(shares) if ordered else shares.with_columns(moved=pl.col("share") - pl.col("overall"))
    )
    t = excess.group_by("group").agg(pl.col("moved").clip(0).sum()).select(pl.max("moved")).item()
    return AttributeRisk(name, distinct, entropy, recursive_l, ratio, t)


def _rank_moves(shares: pl.DataFrame) -> pl.DataFrame:
    """How far each value's share of a class moves, when quantile is matched to quantile of the whole."""
    shares = shares.sort("group", "value").with_columns(upto=pl.col("share").cum_sum().over("group"))
    whole = shares.unique("value").sort("value")["overall"].to_numpy()
    rank = shares["value"].fill_null(-math.inf).rank("dense").to_numpy() - 1.0
    quantiles = np.append(0, whole.cumsum())
    integrals = np.append(0, (whole * np.arange(len(whole))).cumsum())
    high = shares["upto"].to_numpy()
    low = high - shares["share"].to_numpy()
    turn = np.clip(quantiles[rank.astype(int)], low, high)
    at_low, at_turn, at_high = (np.interp(point, quantiles, integrals) for point in (low, turn, high))
    moved = rank * (2 * turn - low - high) + at_low + at_high - 2 * at_turn
    return shares.with_columns(moved=moved / max(len(whole) - 1, 1))
