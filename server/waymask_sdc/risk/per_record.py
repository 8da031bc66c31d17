"""The risk of each record."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import count_people, first_rows
from waymask_sdc.microdata.records import Roles, announce, prepare
from waymask_sdc.microdata.zeros import find_zeros
from waymask_sdc.risk.unsafe_sets import unsafe_sets


def suda(
    table: pl.DataFrame,
    keys: Sequence[str],
    k: int = 2,
    *,
    progress: Progress = silent,
    **roles: Unpack[Roles],
) -> pl.DataFrame:
    """For each row: `class_size`, `risk` (1 / that), `suda`, and `minimal_unsafe` and `maximal_safe` sets.

    A set is unsafe if fewer than k people share the row's values on it. Each minimal unsafe set of s out of
    d keys adds (d - s)! to the score.
    """
    records = prepare(table, keys, roles)
    records.require_people(k)
    sizes = count_people(records.classes, records.people)[records.classes]
    sets = unsafe_sets(records, k, progress)
    announce(records.notes)
    return pl.DataFrame({"class_size": sizes, "risk": 1 / sizes}).hstack(sets)


def uniqueness(
    table: pl.DataFrame,
    keys: Sequence[str],
    population: int,
    *,
    model: str = "log-linear",
    zeros: pl.DataFrame | None = None,
    infer_zeros: bool = False,
    **roles: Unpack[Roles],
) -> pl.DataFrame:
    """For each row: `cell_probability` p, and `population_unique`: (1 - p)^(N - n) for a unique, else 0.

    `model` is `log-linear` or `lancaster`. `zeros` lists impossible combinations; a blank is any value.
    """
    from waymask_sdc.risk.cells import CELL_MODELS, cell_probabilities

    if model not in CELL_MODELS:
        raise InputError(f"unknown model {model!r}; use {' or '.join(CELL_MODELS)}")
    records = prepare(table, keys, roles)
    if population < records.headcount:
        raise InputError(
            f"the population of {population:,} is less than the {records.headcount:,} people here"
        )
    rows, impossible = first_rows(records.units), find_zeros(records.keys, zeros, infer_zeros)
    chances = np.minimum(cell_probabilities(records.keys, rows, model, impossible), 1)[records.units]
    unseen = len(rows) * (population / records.headcount - 1)
    alone = count_people(records.classes, records.people)[records.classes] == 1
    announce(records.notes + impossible.notes)
    return pl.DataFrame({"cell_probability": chances, "population_unique": alone * (1 - chances) ** unseen})
