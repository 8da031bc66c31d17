"""Subsampling, so that an intruder cannot count on a person being in the table.

Where groups were sampled at different rates, each person is kept with a chance inverse to their rate. All
then have one rate, and the weights no longer tell where a person was drawn.
"""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Floats, Mask, count_people, first_rows, numbers_of
from waymask_sdc.microdata.records import Records, Roles, prepare, resolve
from waymask_sdc.protection import verify
from waymask_sdc.protection.release import Outcome, Release, release


def subsample(
    table: pl.DataFrame,
    keys: Sequence[str],
    rate: float | None = None,
    *,
    rates: str | None = None,
    weights: str | None = None,
    rng: np.random.Generator | None = None,
    **roles: Unpack[Roles],
) -> Release:
    """Keep whole people, so that the result samples the population at `rate` (by default the lowest).

    The column `rates`, or `weights` (1 / rate), says how each was sampled; without one, the table is the
    population. `keys` only measure the risk. `rng` is for tests.
    """
    if (rates and weights) or not (rates or weights or rate):
        raise InputError("give the rate to sample at, or one column of sampling rates or weights, or both")
    design = resolve(table, rates or weights or ())
    records = prepare(table, keys, roles, uses=design)
    row_rates = _row_rates(records, design[0], bool(weights)) if design else np.ones(table.height)
    rate = float(row_rates.min()) if rate is None else rate
    if not 0 < rate <= row_rates.min() * (1 + 1e-9):
        raise InputError(f"the rate must be above 0 and at most {row_rates.min():g}, the table's lowest")
    chances = np.minimum(rate / row_rates[first_rows(records.owners)], 1)
    kept = _draw(chances, np.random.default_rng(rng))[records.owners]
    if not kept.any():
        raise InputError("at this rate nobody is left")
    verify.sampled_evenly(pl.DataFrame({"person": records.owners, "rate": row_rates, "kept": kept}), rate)
    output = records.table.filter(kept).with_columns(
        pl.lit(1 / rate if weights else rate).alias(name) for name in design
    )
    risks = 1 / count_people(records.classes, records.people)[records.classes]
    outcome = Outcome(
        output,
        "Subsampling",
        f"Whole people are kept, and every group is now sampled at the rate {rate:g}. No k is promised.",
        {"rows_removed": table.height - output.height, "share_of_rows": float(1 - kept.mean())},
        linked=(float(risks.mean()), float((risks * kept).mean())),
    )
    return release(records, outcome)


def _row_rates(records: Records, name: str, inverse: bool) -> Floats:
    given = numbers_of(records.table, [name])[:, 0]
    wrong = np.flatnonzero(~(given >= 1) if inverse else ~((given > 0) & (given <= 1)))
    if len(wrong):
        allowed = "weights of at least 1" if inverse else "rates above 0 and at most 1"
        raise InputError(
            f"column {name!r} must hold {allowed}; record {wrong[0] + 1} has {given[wrong[0]]:g}"
        )
    if (given[first_rows(records.owners)][records.owners] != given).any():
        raise InputError(f"column {name!r} differs between the rows of one person")
    return 1 / given if inverse else given


def _draw(chances: Floats, rng: np.random.Generator) -> Mask:
    """Systematic sampling in random order within each rate, so each rate keeps its share to within one."""
    order = np.lexsort((rng.random(len(chances)), chances))
    kept = np.zeros(len(chances), bool)
    kept[order] = np.diff(np.floor(rng.random() + chances[order].cumsum()), prepend=0) > 0
    return kept
