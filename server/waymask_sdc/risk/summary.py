"""The risk of a whole table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from waymask.errors import InputError
from waymask_sdc.microdata import identifiers
from waymask_sdc.microdata.records import Records, Roles, announce, prepare, resolve
from waymask_sdc.risk.classes import ClassRisk, class_risk
from waymask_sdc.risk.population import PopulationRisk, estimate_population


@dataclass(frozen=True)
class TableRisk:
    keys: list[str]
    person: str | None  # the column that k counts; None if it counts rows
    sample: ClassRisk
    population: PopulationRisk | None
    warnings: tuple[str, ...]


def measure_risk(
    table: pl.DataFrame,
    keys: Sequence[str],
    *,
    sensitive: str | None = None,
    recursive_l: int = 2,
    population: int | None = None,
    model: str | None = None,
    cells: int | None = None,
    **roles: Unpack[Roles],
) -> TableRisk:
    """k and the size indices; with `sensitive`, l and t; with `population` (people), its uniques.

    `cells` is the number of possible combinations; by default the product of the keys' numbers of values.
    """
    if recursive_l < 2:
        raise InputError("recursive l must be at least 2")
    records = prepare(table, keys, roles, uses=[sensitive] if sensitive else [])
    sensitive = resolve(table, sensitive)[0] if sensitive else None
    ordered = sensitive not in resolve(table, roles.get("categorical", ()))
    sample = class_risk(records.table, records.key_names, records.person_ids, sensitive, recursive_l, ordered)
    notes, estimate = list(records.notes), None
    if direct := [column.name for column in records.others if identifiers.is_direct(table[column.name])]:
        notes.append(f"These columns seem to name people outright, whatever k is: {', '.join(direct)}.")
    if identifiers.spans_epochs(table, records.counted_by):
        notes.append(f"The risk is understated: {identifiers.SEVERAL_EPOCHS}.")
    if population is not None:
        estimate = _estimate(records, sample, population, cells, model, notes)
    return TableRisk(records.key_names, records.person_name, sample, estimate, announce(notes))


def _estimate(
    records: Records,
    sample: ClassRisk,
    population: int,
    cells: int | None,
    model: str | None,
    notes: list[str],
) -> PopulationRisk:
    if population < sample.people:
        raise InputError(
            f"the population of {population:,} is smaller than the table's {sample.people:,} people"
        )
    if cells is not None and cells < sample.classes:
        raise InputError(f"{cells:,} cells cannot hold the table's {sample.classes:,} classes")
    held = sum(size * count for size, count in sample.size_indices.items())
    if held > sample.people:
        notes.append(
            "People have several combinations of the keys, so the population's figures count combinations "
            "that one person holds, and treat a person's combinations as independent."
        )
    possible = cells or min(math.prod(key.size for key in records.keys), 10**100)
    estimate = estimate_population(
        sample.size_indices, population * held // sample.people, float(possible), model
    )
    if estimate.doubts:
        notes.append(f"The estimate of population uniques is unreliable: {'; '.join(estimate.doubts)}.")
    return estimate
