"""Turns classes of rows into the ranges and sets that are released, and measures what that loses."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from waymask_sdc.microdata.columns import (
    Column,
    Floats,
    Ints,
    Mask,
    class_ids,
    count_people,
    extremes,
    first_rows,
)
from waymask_sdc.protection.verify import BLANK


def generalise(table: pl.DataFrame, keys: Sequence[Column], classes: Ints) -> pl.DataFrame:
    """Numbers become `[17, 25]` and categories `a|b`. What a class agrees on stays as it is."""
    return table.with_columns(_labels(key, classes)[classes].alias(key.name) for key in keys)


def _labels(key: Column, classes: Ints) -> pl.Series:
    held = first_rows(class_ids([classes, key.codes], len(classes)))
    frame = pl.DataFrame({"class": classes[held], "text": key.values.cast(pl.String)[key.codes[held]]})
    text, known = pl.col("text"), pl.col("text").drop_nulls()
    by_class = frame.group_by("class", maintain_order=True)
    if key.numbers is None:
        labels = by_class.agg(label=known.str.join("|"), known=known.len(), blank=text.has_nulls())
    else:
        labels = by_class.agg(low=known.first(), high=known.last(), known=known.len(), blank=text.has_nulls())
        span = pl.format("[{}, {}]", "low", "high")
        labels = labels.with_columns(label=pl.when(pl.col("known") > 1).then(span).otherwise("low"))
    label = pl.when("blank").then(pl.col("label") + f"|{BLANK}").otherwise("label")
    return labels.select(pl.when(pl.col("known") > 0).then(label)).to_series()


def certainty_penalties(key: Column, classes: Ints) -> Floats:
    """Each class's range over the whole range; for categories, its values over all values, or 0 for one."""
    if key.numbers is None:
        distinct = count_people(classes, key.codes)
        return distinct * (distinct > 1) / key.size
    low, high = extremes(classes, key.codes, classes.max() + 1)
    return np.minimum(key.positions[high] - key.positions[low], 1)


def certainty_loss(
    keys: Sequence[Column], classes: Ints, withheld: Mask | None = None
) -> tuple[dict[str, float], dict[str, pl.DataFrame]]:
    """The normalised certainty penalty (NCP) of the table, and of each key. `withheld` is (keys, rows)."""
    by_key = [
        float(np.maximum(certainty_penalties(key, classes)[classes], lost).mean())
        for key, lost in zip(keys, [0] * len(keys) if withheld is None else withheld, strict=True)
    ]
    details = pl.DataFrame({"key": [key.name for key in keys], "ncp": by_key})
    return {"ncp": float(np.mean(by_key))}, {"Loss by key": details}
