"""The offline audit: whose values a log of answered queries has fixed."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column, numbers, read_table, row_of
from waymask_sdc.microdata.columns import Floats, Ints, Mask
from waymask_sdc.queries.columns import fields_of, members_of, public_columns
from waymask_sdc.queries.frozen import MAX_ANSWERS, MAX_ANSWERS_TIMES_PEOPLE
from waymask_sdc.queries.language import parse
from waymask_sdc.queries.maxima import fixed_by_maxima
from waymask_sdc.queries.sums import fixed_by_sums
from waymask_sdc.tables.figures import Source


@dataclass(frozen=True)
class LogAudit:
    """`fixed` has a row for each value disclosed: its `row` of the table, from 0, `column` and `value`.

    The `mixed` columns had both sums and maxima. Those were audited apart; together they may fix more.
    """

    fixed: pl.DataFrame
    mixed: tuple[str, ...]
    queries: int


def audit_log(
    rows: pl.DataFrame,
    queries: Iterable[str] | Path,
    bounds: tuple[float, float] | None = None,
    source: Source = None,
) -> LogAudit:
    """Audit `queries`, all answered truthfully from `rows`, or the queries in a file.

    Analysts know that values lie within `bounds`. By default they know that a column with no negative value
    cannot have one.
    """
    log = queries if isinstance(queries, Path) else None
    texts, row_at = _read(queries)
    if len(texts) > min(MAX_ANSWERS, MAX_ANSWERS_TIMES_PEOPLE // max(rows.height, 1)):
        raise InputError(f"{len(texts):,} queries over {rows.height:,} people are too many to audit", log)
    public = public_columns(rows, rows.columns)
    fields = fields_of(public)
    asked: dict[str, dict[str, list[Mask]]] = {}
    choosing: dict[str, int] = {}
    for number, text in enumerate(texts):
        try:
            query = parse(text, fields)
            if query.statistic != "count":
                kinds = asked.setdefault(find_column(rows.columns, query.column or ""), {})
                kinds.setdefault(query.statistic.replace("mean", "sum"), []).append(
                    members_of(public, query.condition)
                )
        except InputError as error:
            raise InputError(error.cause, log, row_at(number)) from None
        choosing = dict.fromkeys(query.fields, number) | choosing
    found = [pl.DataFrame(schema={"row": pl.Int64, "column": pl.String, "value": pl.Float64})]
    for name, kinds in asked.items():
        if name in choosing:
            cause = f"it chooses people by {name}, which is also asked about; only public sets can be audited"
            raise InputError(cause, log, row_at(choosing[name]))
        low, high = bounds or (None, None)
        values = numbers(rows, name, source, minimum=low, maximum=high).to_numpy()
        people = _fixed(kinds, values, *(bounds or (0 if values.min() >= 0 else -math.inf, math.inf)))
        found.append(
            pl.DataFrame(
                {"row": people, "column": [name] * people.size, "value": values[people]}, found[0].schema
            )
        )
    mixed = tuple(name for name, kinds in asked.items() if len(kinds) > 1)
    return LogAudit(pl.concat(found), mixed, len(texts))


def _read(queries: Iterable[str] | Path) -> tuple[list[str], Callable[[int], int]]:
    """The queries and the row of each: a table's column "query", or lines that do not start with #."""
    if isinstance(queries, Path) and queries.suffix.lower() in (".csv", ".tsv", ".parquet"):
        column = read_table(queries, ["query"], text=True)["query"]
        return column.fill_null("").to_list(), functools.partial(row_of, queries)
    lines = queries.read_text("utf-8-sig", "replace").split("\n") if isinstance(queries, Path) else queries
    kept = {row: line for row, line in enumerate(map(str.strip, lines), 1) if line[:1] not in ("", "#")}
    return list(kept.values()), list(kept).__getitem__


def _fixed(kinds: dict[str, list[Mask]], values: Floats, low: float, high: float) -> Ints:
    people = np.zeros(0, np.int64)
    if sets := [members for members in kinds.get("max", []) if members.any()]:
        people = fixed_by_maxima(sets, [values[members].max() for members in sets], low)
    if "sum" in kinds:
        people = np.union1d(people, fixed_by_sums(kinds["sum"], values == low, values == high))
    return people
