"""The ever coarser ways to write one key: from the user's hierarchy, or made from the data."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from waymask.delimited import name_key
from waymask.errors import InputError
from waymask_sdc.microdata.columns import Column, Ints, encode, renumber
from waymask_sdc.microdata.identifiers import fixes
from waymask_sdc.microdata.zeros import match_values
from waymask_sdc.protection.generalise import generalise
from waymask_sdc.protection.verify import ANY, OTHER

_MOST_GROUPS = 32


def levels_of(key: Column, hierarchy: pl.DataFrame | None) -> list[Column]:
    """A column for each level, with a row for each of the key's values: first the values, last `*`."""
    labels = _made(key) if hierarchy is None else _given(key, hierarchy)
    levels = [encode(key.values, categorical=True)]
    for number, label in enumerate([*labels, pl.repeat(ANY, key.size, eager=True)], 1):
        level = encode(label, categorical=True)
        if not fixes(levels[-1], level):
            raise InputError(
                f"level {number} of the hierarchy of {key.name!r} splits a group of the level below"
            )
        if level.size < levels[-1].size:
            levels.append(level)
    return levels


def _given(key: Column, hierarchy: pl.DataFrame) -> Iterator[pl.Series]:
    hierarchy = hierarchy.unique(maintain_order=True)
    values, *levels = sorted(hierarchy, key=lambda column: name_key(column.name) != name_key(key.name))
    codes = match_values(values, key)
    times = np.bincount(codes[codes >= 0], minlength=key.size)
    blank = key.values.is_null().to_numpy()
    for fault, wrong in (("lacks", (times == 0) & ~blank), ("has two rows for", times > 1)):
        if wrong.any():
            raise InputError(
                f"the hierarchy of {key.name!r} {fault} the value {key.values.filter(wrong)[0]!r}; "
                "it needs a header and then one row for each value"
            )
    row = pl.Series([None] * key.size, dtype=pl.Int64).scatter(codes[codes >= 0], np.flatnonzero(codes >= 0))
    levels.sort(key=pl.Series.n_unique, reverse=True)
    return (level.cast(pl.String).gather(row) for level in levels)


def _made(key: Column) -> Iterator[pl.Series]:
    """Numbers in 32, 16, ... 2 bands of equal frequency; of categories, ever fewer of the commonest."""
    counts, groups = np.bincount(key.codes), _MOST_GROUPS
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    while groups > 1:
        if key.numbers is None:
            yield (
                key.values.cast(pl.String).set(pl.Series(rank >= groups - 1), OTHER)
                if groups < key.size
                else key.values
            )
        else:
            yield _band_labels(key, (2 * counts.cumsum() - counts) * groups // (2 * counts.sum()))
        groups //= 2


def _band_labels(key: Column, bands: Ints) -> pl.Series:
    values = Column(key.name, np.arange(key.size), key.values, key.numbers)
    return generalise(key.values.to_frame(), [values], renumber(bands)).to_series()
