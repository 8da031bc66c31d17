"""Structural zeros: combinations of values that cannot occur.

They are declared as a table, a combination a row, in which a blank means "any value"; or they are inferred
from the empty cells of two-way margins. Columns of very many values are too sparse to infer from.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column
from waymask_sdc.microdata.columns import Column, Ints, Mask, as_numbers, codes_in

MOST_VALUES_TO_INFER_FROM = 100
MOST_CELLS = 100_000_000


@dataclass(frozen=True)
class Zeros:
    masks: list[tuple[tuple[str, ...], Mask]]  # the columns, and an axis for each: True where impossible
    declared: list[pl.DataFrame]  # without blanks, as text in the table's spelling
    inferred: list[tuple[str, str]]
    notes: list[str]

    def forbid(self, codes: Mapping[str, Ints]) -> Mask:
        """Which combinations are impossible. The arrays of codes broadcast against each other."""
        forbidden = np.zeros(np.broadcast_shapes(*(column.shape for column in codes.values())), bool)
        for names, mask in self.masks:
            forbidden |= mask[tuple(codes[name] for name in names)]
        return forbidden


def find_zeros(
    keys: Sequence[Column], declared: pl.DataFrame | None, infer: bool, changing: Sequence[str] = ()
) -> Zeros:
    """With `changing`, infer only between one of those columns and one of the others."""
    by_name = {key.name: key for key in keys}
    notes: list[str] = []
    rules = [] if declared is None else list(_rules(declared, by_name, notes))
    masks = [_declared_mask(rule, [by_name[name] for name in rule.columns]) for rule in rules]
    few = [key for key in keys if infer and key.size <= MOST_VALUES_TO_INFER_FROM]
    pairs = [
        (one.name, other.name)
        for one, other in itertools.combinations(few, 2)
        if not changing or (one.name in changing) != (other.name in changing)
    ]
    for names in pairs:
        empty = np.ones([by_name[name].size for name in names], bool)
        empty[tuple(by_name[name].codes for name in names)] = False
        masks.append((names, empty))
    return Zeros([(names, mask) for names, mask in masks if mask.any()], rules, pairs, notes)


def _rules(declared: pl.DataFrame, keys: Mapping[str, Column], notes: list[str]) -> Iterator[pl.DataFrame]:
    """The declared rows that can apply to this table, grouped by the columns that they fill."""
    known, spelt = np.ones(declared.height, bool), []
    for column in declared:
        try:
            key = keys[find_column(list(keys), column.name)]
        except InputError:
            raise InputError(
                f"the structural zeros name {column.name!r}, which is not among the keys"
            ) from None
        codes = match_values(column, key)
        absent = (codes < 0) & column.is_not_null().to_numpy()
        if absent.any():
            notes.append(
                f"The structural zeros name {column.filter(absent)[0]!r}, which no row has in {key.name!r}."
            )
        known &= ~absent
        spelt.append(key.values.cast(pl.String)[codes].set(column.is_null(), None))
    frame = pl.DataFrame(spelt).filter(known)
    for filled in frame.select(pl.all().is_not_null()).unique(maintain_order=True).iter_rows():
        if names := list(itertools.compress(frame.columns, filled)):
            same = (pl.nth(at).is_not_null() == value for at, value in enumerate(filled))
            yield frame.filter(same).select(names)


def match_values(series: pl.Series, key: Column) -> Ints:
    """The key's code for each value from another file, or -1, whatever its case or its form as a number."""
    for form in (as_numbers, _folded):
        given, own = form(series), form(key.values)
        if given is not None and own is not None and own.n_unique() == len(own):
            return codes_in(given, own)
    return codes_in(series.cast(pl.String), key.values.cast(pl.String))


def _folded(series: pl.Series) -> pl.Series:
    return series.cast(pl.String).str.normalize("NFKC").str.to_lowercase()


def _declared_mask(rule: pl.DataFrame, keys: list[Column]) -> tuple[tuple[str, ...], Mask]:
    if math.prod(key.size for key in keys) > MOST_CELLS:
        raise InputError(f"a structural zero spans over {MOST_CELLS:,} cells of {', '.join(rule.columns)}")
    mask = np.zeros([key.size for key in keys], bool)
    mask[tuple(codes_in(rule[key.name], key.values.cast(pl.String)) for key in keys)] = True
    present = np.flatnonzero(mask[tuple(key.codes for key in keys)])
    if len(present):
        values = ", ".join(f"{key.name} = {key.values[int(key.codes[present[0]])]}" for key in keys)
        raise InputError(f"{values} is declared impossible, but record {present[0] + 1} has it")
    return tuple(rule.columns), mask
