"""PRAM (Gouweleeuw, Kooiman, Willenborg, de Wolf, 1998): each value of a column changes by a known chance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Column, Floats, Ints, class_ids, first_rows, members, numbers_of
from waymask_sdc.microdata.records import Roles, prepare
from waymask_sdc.microdata.zeros import Zeros, find_zeros, match_values
from waymask_sdc.protection import verify
from waymask_sdc.protection.pram_design import PramDesign, checked_matrix
from waymask_sdc.protection.release import Outcome, Release, release, traced

MOST_VALUES = 1000
_NEAR_STATIONARY = 0.05  # in total variation


def pram(
    table: pl.DataFrame,
    column: str,
    keys: Sequence[str] = (),
    *,
    change: float = 0.2,
    matrix: pl.DataFrame | None = None,
    invariant: bool = False,
    zeros: pl.DataFrame | None = None,
    infer_zeros: bool = True,
    rng: np.random.Generator | None = None,
    **roles: Unpack[Roles],
) -> tuple[Release, PramDesign]:
    """Give each value the chance `change` of becoming another, all others alike; or follow `matrix`.

    `matrix` has the true values in its first column and a column for each released value. `invariant` keeps
    the expected distribution, with a matrix that must then stay secret. A move that would be a structural
    zero with the other `keys` is not made. A person's equal values share a toss. `rng` is for tests.
    """
    records = prepare(table, [column, *([keys] if isinstance(keys, str) else keys)], roles)
    key, *context = records.keys
    impossible = find_zeros(records.keys, zeros, infer_zeros, changing=[key.name])
    chances = _matrix(key, change, matrix, invariant)
    secret = invariant or _is_stationary(chances, key)
    followed = _design(records.keys, chances, impossible, secret)

    tosses, codes = class_ids([key.codes, records.owners], table.height), {c.name: c.codes for c in context}
    proposed = _propose(key, chances, tosses, np.random.default_rng(rng))
    released = np.where(impossible.forbid({**codes, key.name: proposed}), key.codes, proposed)
    output = records.table.with_columns(records.table[key.name][first_rows(key.codes)[released]])

    first = first_rows(records.classes)
    stays = followed.moves({name: column[first] for name, column in codes.items()}, len(first))[1]
    staying, changed = stays[records.classes, key.codes], output[key.name].ne_missing(records.table[key.name])
    verify.no_zeros(records.table, output, impossible)
    verify.changed_as_expected(changed, pl.Series(1 - staying), pl.Series(tosses))
    notes = list(impossible.notes)
    if fixed := int((staying > 1 - 1e-12).sum()):
        notes.append(f"{fixed:,} rows had no value that they could change to, so their {key.name} is true.")
    counts = {"before": np.bincount(key.codes), "after": np.bincount(released, minlength=key.size)}
    outcome = Outcome(
        output,
        "PRAM",
        f"{key.name} changed as often as its matrix says, and into no structural zero. No k is promised.",
        {
            "cells_changed": int(changed.sum()),
            "total_variation": float(np.abs(counts["after"] - counts["before"]).sum() / 2 / table.height),
        },
        {f"Rows by {key.name}": pl.DataFrame({"value": key.values.cast(pl.String), **counts})},
        traced(records, output),
        notes,
    )
    # Zeros inferred from the true rows would show which combinations had been changed away.
    evident = find_zeros([replace(key, codes=released), *context], zeros, infer_zeros, changing=[key.name])
    return release(records, outcome), _design(records.keys, chances, evident, secret)


def _design(keys: Sequence[Column], matrix: Floats, zeros: Zeros, secret: bool) -> PramDesign:
    """For the first of `keys`, with just the zeros that involve it."""
    column = keys[0].name
    masks = [(names, mask) for names, mask in zeros.masks if column in names]
    needed = {column}.union(*(names for names, _ in masks))
    values = {key.name: key.values.cast(pl.String).to_list() for key in keys if key.name in needed}
    return PramDesign(column, values, matrix, replace(zeros, masks=masks), secret)


def _matrix(key: Column, change: float, given: pl.DataFrame | None, invariant: bool) -> Floats:
    if not 2 <= key.size <= MOST_VALUES:
        raise InputError(f"PRAM needs from 2 to {MOST_VALUES} values, and {key.name!r} has {key.size:,}")
    if not 0 < change < 1:
        raise InputError("the chance of a change must be between 0 and 1")
    uniform = np.where(np.eye(key.size), 1 - change, change / (key.size - 1))
    matrix = uniform if given is None else _read_matrix(key, given)
    if not invariant:
        return matrix
    joint = np.bincount(key.codes)[:, None] * matrix
    return matrix @ (joint / np.maximum(joint.sum(axis=0), 1e-300)).T  # forwards, then back by Bayes' rule


def _read_matrix(key: Column, given: pl.DataFrame) -> Floats:
    header = pl.Series(given.columns[1:], dtype=pl.String)
    places = [
        match_values(labels.cast(pl.String).replace(verify.BLANK, None), key)
        for labels in (given[:, 0], header)
    ]
    if any(sorted(codes) != list(range(key.size)) for codes in places):
        shown = ", ".join(key.values.cast(pl.String).fill_null(verify.BLANK).head(20))
        raise InputError(f"the matrix needs one row and one column for each value of {key.name!r}: {shown}")
    matrix = np.empty((key.size, key.size))
    matrix[np.ix_(*places)] = numbers_of(given, given.columns[1:])
    return checked_matrix(matrix, key.size)


def _is_stationary(matrix: Floats, key: Column) -> bool:
    """Whether the matrix's stationary distribution is near the data's, even if its entries were rounded.

    A matrix that favours no value tells nothing of the data.
    """
    shares, limit = np.bincount(key.codes) / len(key.codes), (matrix + np.eye(key.size)) / 2
    if np.allclose(matrix.sum(axis=0), 1):
        return False
    for _ in range(14):
        limit = limit @ limit
    return bool(np.abs(shares @ limit - shares).sum() / 2 < _NEAR_STATIONARY)


def _propose(key: Column, matrix: Floats, tosses: Ints, rng: np.random.Generator) -> Ints:
    true = key.codes[first_rows(tosses)]
    drawn = np.empty_like(true)
    for chances, those in zip(matrix, members(true), strict=True):
        drawn[those] = rng.choice(key.size, len(those), p=chances)
    return drawn[tosses]
