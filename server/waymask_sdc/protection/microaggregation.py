"""Microaggregation: k-anonymity for numbers, by releasing the means of small groups of similar rows."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Floats, Ints, members, renumber
from waymask_sdc.microdata.records import Roles
from waymask_sdc.protection import mdav, verify
from waymask_sdc.protection.amounts import prepare_amounts, squares_lost, standardise, with_numbers
from waymask_sdc.protection.release import Outcome, Release, release, risk_of

METHODS = ("refined", "mdav")
_MDAV_ROWS = 5000
_SEARCH_GROUPS = 400  # the most that are refined together
_BLANK_DISTANCE = 3.0  # between a blank and a number, in standard deviations


def microaggregate(
    table: pl.DataFrame,
    k: int,
    columns: Sequence[str] | None = None,
    *,
    method: str = "refined",
    progress: Progress = silent,
    **roles: Unpack[Roles],
) -> Release:
    """Replace `columns` (by default the numeric ones but ids) by the means of groups of k people or more.

    `mdav` is MDAV; `refined` goes on from there by local search. A cell is blank where most of its group was.
    """
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; use {' or '.join(METHODS)}")
    records, values = prepare_amounts(table, columns, roles)
    records.require_people(k)
    blank = np.isnan(values)
    points = np.hstack([standardise(values, values), _BLANK_DISTANCE * blank[:, blank.any(axis=0)]])
    rounds = int(np.clip(2_000_000 // len(points), 24, 160)) if method == "refined" else 0
    groups = _group(points, records.owners, k, rounds, progress)
    known = mdav.centroids(~blank * 1.0, groups)
    means = mdav.centroids(np.nan_to_num(values), groups) / np.where(known >= 0.5, known, np.nan)
    output = with_numbers(records, means[groups])
    after = risk_of(output, records)
    verify.k_anonymous(after, k)
    name = "Microaggregation by MDAV" + (" and local search" if rounds else "")
    guarantee = f"At least {k} people share each combination of the aggregated columns."
    return release(records, Outcome(output, name, guarantee, *squares_lost(records, output)), after=after)


def _group(points: Floats, people: Ints, k: int, rounds: int, progress: Progress) -> Ints:
    groups, done, rng = np.zeros(len(points), np.int64), 0, np.random.default_rng(0)
    for block in mdav.blocks(points, people, k, _MDAV_ROWS):
        first = mdav.mdav(points[block], people[block], k)
        rows_of, centres = members(first), mdav.centroids(points[block], first)
        for part in mdav.blocks(centres, np.arange(len(centres)), 1, _SEARCH_GROUPS):
            inside = np.concatenate([rows_of[group] for group in part])
            rows = block[inside]
            groups[rows] = done + mdav.refine(
                points[rows], people[rows], renumber(first[inside]), k, rounds, rng
            )
            done += len(rows)
            progress(done, len(points))
    return renumber(groups)
