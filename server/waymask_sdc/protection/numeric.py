"""Top coding and added noise."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Floats, Ints
from waymask_sdc.microdata.records import Records, Roles
from waymask_sdc.protection import verify
from waymask_sdc.protection.amounts import prepare_amounts, spreads, squares_lost, standardise, with_numbers
from waymask_sdc.protection.release import Outcome, Release, release, risk_of

_ROWS_TO_LINK = 1000


def top_code(
    table: pl.DataFrame,
    columns: Sequence[str] | None = None,
    k: int = 10,
    *,
    top: float | None = None,
    bottom: float | None = None,
    **roles: Unpack[Roles],
) -> Release:
    """Cap each column at the highest value that k people reach, or at `top` if that is lower.

    With `bottom`, do the same from below.
    """
    records, values = prepare_amounts(table, columns, roles)
    records.require_people(k)
    if not np.isfinite([top or 0, bottom or 0]).all():
        raise InputError("the top and bottom must be finite numbers")
    output, caps, notes = records.table, [], []
    for name, column in zip(records.key_names, values.T, strict=True):
        high = min(_reached_by(column, records.owners, k), np.inf if top is None else top)
        low = -np.inf if bottom is None else max(-_reached_by(-column, records.owners, k), bottom)
        if high == -np.inf or low > high:
            raise InputError(f"column {name!r} has too few people, or too narrow a range, for these limits")
        if top not in (None, high) or bottom not in (None, low):
            notes.append(f"The limits of {name!r} were moved inwards, until {k} people are at each.")
        capped = pl.Series(name, np.clip(column, low, high), nan_to_null=True)
        whole = (
            (capped % 1 == 0).all() and not table[name].dtype.is_float() and np.nanmax(abs(column)) < 2**53
        )
        output = output.with_columns(capped.cast(pl.Int64) if whole else capped)
        caps.append(
            (name, None if bottom is None else low, high, int(((column > high) | (column < low)).sum()))
        )
        verify.extremes_are_shared(output[name], records.person_ids, k, top, bottom)
    loss, _ = squares_lost(records, output)
    limits = pl.DataFrame(caps, ["column", "bottom", "top", "cells_changed"], orient="row")
    loss["cells_changed"] = int(limits["cells_changed"].sum())
    ends = "highest value" if bottom is None else "highest value, and its lowest"
    guarantee = f"At least {k} people have each column's {ends}. Other values are as they were."
    return release(records, Outcome(output, "Top coding", guarantee, loss, {"Limits": limits}, notes=notes))


def _reached_by(column: Floats, people: Ints, k: int) -> float:
    highest = np.full(people.max() + 1, -np.inf)
    np.fmax.at(highest, people, column)
    return float(np.partition(highest, -k)[-k])


def add_noise(
    table: pl.DataFrame,
    columns: Sequence[str] | None = None,
    share: float = 0.25,
    *,
    correlated: bool = True,
    rng: np.random.Generator | None = None,
    **roles: Unpack[Roles],
) -> Release:
    """Add normal noise of `share` standard deviations to each column; `correlated` like the data (Kim, 1986).

    All rows of a person get the same draw, so that averaging them does not remove it. `rng` is for tests.
    """
    if not 0 < share <= 100:
        raise InputError("the noise must be above 0 and at most 100 standard deviations")
    records, values = prepare_amounts(table, columns, roles)
    scale = share * spreads(values)
    if not scale.any():
        raise InputError("these columns never vary, so noise in proportion to their spread would be none")
    draws = _draws(standardise(values, values), records.headcount, correlated, np.random.default_rng(rng))
    decimals = 2 - np.floor(np.log10(np.where(scale > 0, scale, 1e-6))).astype(int)
    noisy = values + scale * draws[records.owners]
    output = with_numbers(records, np.column_stack(list(map(np.round, noisy.T, decimals))))
    verify.noise_has_scale(records.table, output, records.key_names, records.person_ids, share)
    before = risk_of(records.table, records)
    outcome = Outcome(
        output,
        "Added noise",
        f"Each column carries noise of {share:g} standard deviations. No k is promised.",
        *squares_lost(records, output),
        linked=(before.mean_risk, _nearest_is_own(records, values, noisy)),
    )
    return release(records, outcome, before)


def _draws(points: Floats, people: int, correlated: bool, rng: np.random.Generator) -> Floats:
    """(people, columns), each column of variance 1."""
    if not correlated:
        return rng.standard_normal((people, points.shape[1]))
    unit = points / np.maximum(np.linalg.norm(points, axis=0), 1e-300)
    return rng.multivariate_normal(np.zeros(unit.shape[1]), unit.T @ unit, people, method="eigh")


def _nearest_is_own(records: Records, values: Floats, noisy: Floats) -> float:
    """How often the released row nearest to a row's true values is its person's, on a sample of rows."""
    true, released = standardise(values, values), standardise(noisy, values)
    rows = np.random.default_rng(0).permutation(len(true))[:_ROWS_TO_LINK]
    norms = (released**2).sum(axis=1)
    batches = np.array_split(rows, -(-len(rows) // 20))
    nearest = np.concatenate([(norms - 2 * true[batch] @ released.T).argmin(axis=1) for batch in batches])
    return float(np.mean(records.owners[nearest] == records.owners[rows]))
