"""What every method returns, and the one place that decides which columns leave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from waymask.delimited import name_key
from waymask_sdc.microdata import identifiers
from waymask_sdc.microdata.columns import Column, encode_all
from waymask_sdc.microdata.records import Records, announce
from waymask_sdc.risk.classes import ClassRisk, class_risk


@dataclass(frozen=True)
class Release:
    table: pl.DataFrame
    method: str
    guarantee: str  # what was checked on `table`
    keys: list[str]
    person: str | None  # the column that k counts; None if it counts rows
    before: ClassRisk
    after: ClassRisk
    loss: Mapping[str, float]
    details: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # tables for the report, by caption
    linked: tuple[float, float] | None = None  # where values are falsified: rows traced, before and after
    unchanged: Sequence[str] = ()  # released, but neither keys nor protected
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    """A method's work: the table with all its columns still there."""

    table: pl.DataFrame
    method: str
    guarantee: str
    loss: Mapping[str, float]
    details: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    linked: tuple[float, float] | None = None
    notes: Sequence[str] = ()


def risk_of(table: pl.DataFrame, records: Records) -> ClassRisk:
    return class_risk(table, records.key_names, table[records.person.name] if records.person else None)


def traced(records: Records, output: pl.DataFrame) -> tuple[float, float]:
    """Before and after: the chance that an intruder who picks a row with someone's true keys picks theirs."""

    def chance(table: pl.DataFrame) -> float:
        true, shown = (frame[records.key_names].to_struct() for frame in (records.table, table))
        rows = pl.DataFrame({"true": true, "shown": shown, "person": records.owners})
        found = pl.col("true").eq_missing(pl.col("shown")) / pl.col("person").n_unique().over("shown")
        return rows.select(found.mean()).item()

    return chance(records.table), chance(output)


def release(
    records: Records, outcome: Outcome, before: ClassRisk | None = None, after: ClassRisk | None = None
) -> Release:
    """Measure the risk, take out the columns that name people or undo the work, and warn of others."""
    removed = _identifying(records)
    notes = [*records.notes, *outcome.notes]
    if removed:
        notes.append(f"Left out, as they identify people: {', '.join(removed)}. To release one, give --keep.")
    for name, keys in _telltales(records, outcome.table, removed).items():
        if name in records.keep:
            notes.append(f"{name!r} is released unchanged and gives away the true {keys}.")
        else:
            removed.append(name)
            notes.append(
                f"{name!r} is left out, as it gives away the true {keys}. Make it a key, or give --keep."
            )
    table = outcome.table.drop(*removed, *records.drop)
    return Release(
        table=table,
        method=outcome.method,
        guarantee=outcome.guarantee,
        keys=records.key_names,
        person=records.person_name,
        before=before or risk_of(records.table, records),
        after=after or risk_of(outcome.table, records),
        loss=outcome.loss,
        details=outcome.details,
        linked=outcome.linked,
        unchanged=[name for name in table.columns if name not in records.key_names],
        warnings=announce(notes + _leaks(records, table.columns)),
    )


def _identifying(records: Records) -> list[str]:
    """The person, anything that names them outright, and any other id that would tie their rows together."""
    names = [records.person.name] if records.person else []
    for column in records.others:
        ties_rows = records.people is not None and identifiers.names_people(column.name) and column.size > 2
        pseudonym = name_key(column.name) in identifiers.PSEUDONYMS  # it would link to the collector's export
        if ties_rows or pseudonym or identifiers.is_direct(records.table[column.name]):
            names.append(column.name)
    return [name for name in dict.fromkeys(names) if name not in records.keep + records.drop]


def _telltales(records: Records, output: pl.DataFrame, removed: list[str]) -> dict[str, str]:
    """The other columns that fix keys which the method changed, each with the names of those keys."""
    changed = [key for key in records.keys if _was_changed(records.table[key.name], output[key.name])]
    times = records.table.select(pl.selectors.date() | pl.selectors.datetime() | pl.selectors.time())
    found = {}
    for column in records.others + encode_all(
        times, [n for n in times.columns if n not in records.key_names]
    ):
        if column.name not in (*removed, *records.drop, records.person_name):
            fixed = [
                k.name for k in changed if identifiers.gives_away(column, k, records.owners, records.classes)
            ]
            found[column.name] = ", ".join(fixed)
    return {name: keys for name, keys in found.items() if keys}


def _was_changed(before: pl.Series, after: pl.Series) -> bool:
    before, after = before.cast(pl.String), after.cast(pl.String)
    if len(before) == len(after):
        return not before.equals(after)
    return not after.is_in(before.implode(), nulls_equal=True).all()


def _leaks(records: Records, released: list[str]) -> list[str]:
    notes = []
    for column in (column for column in records.others if column.name in released):
        if column.name == records.person_name and records.people is not None:
            notes.append(
                f"{column.name!r} ties each person's rows together, and together they may be unique."
            )
        elif identifiers.may_identify(records.table[column.name], column):
            notes.append(
                f"{column.name!r} looks like an identifier and is released unchanged: whoever knows it finds "
                f"the row. Give --drop {column.name} unless it means nothing outside."
            )
    if records.people is not None and _rows_are_grouped(records):
        notes.append("A person's rows stand next to each other, which ties them together. Give --shuffle.")
    elif key := next(filter(_is_sorted, records.keys), None):
        notes.append(
            f"The rows are sorted by {key.name!r}, so their order tells of its values. Give --shuffle."
        )
    return notes


def _is_sorted(key: Column) -> bool:
    steps = np.diff(key.codes)
    return key.size > 1 and len(steps) >= 20 and bool((steps >= 0).all() or (steps <= 0).all())


def _rows_are_grouped(records: Records) -> bool:
    by_chance = ((np.bincount(records.owners) / records.table.height) ** 2).sum()
    return bool(np.mean(np.diff(records.owners) == 0) > 2 * by_chance + 0.05)
