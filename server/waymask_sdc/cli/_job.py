"""One run of a command on records: its files, and what it prints."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress
from waymask_files import column_names, find_column, numbers, read_table, refuse_overwrite, write_table
from waymask_sdc.microdata.records import Roles
from waymask_sdc.reports import figures, write_report

if TYPE_CHECKING:
    from waymask_sdc.protection.release import Release

_SHARED = ("out", "person", "one_row_each", "categorical", "drop", "keep", "shuffle", "report", "as_json")
_PARQUET = (".parquet", ".pq")


class Job:
    def __init__(self, path: Path, options: dict[str, Any], progress: Progress) -> None:
        self.path, self.progress, self.options = path, progress, options
        self.own_options = {name: value for name, value in options.items() if name not in _SHARED}
        self._outputs = [
            file for name, file in options.items() if file and (name == "report" or name.endswith("out"))
        ]
        if len({file.resolve() for file in self._outputs}) < len(self._outputs):
            raise InputError("two outputs have the same name")
        if options.get("person") and options.get("one_row_each"):
            raise InputError("give --person or --one-row-each, not both")
        self._lines: list[str] = []
        self._warnings: Sequence[str] = ()

    @property
    def roles(self) -> Roles:
        given = self.options.get
        person: Any = False if given("one_row_each") else given("person")
        return Roles(
            person=person,
            categorical=given("categorical", ()),
            keep=given("keep", ()),
            drop=given("drop", ()),
        )

    def guard(self, source: Path) -> Path:
        """An input, which no output may replace."""
        for output in self._outputs:
            refuse_overwrite(output, source)
        return source

    def read(self, typed: Iterable[str | None] | None = ()) -> pl.DataFrame:
        """The table. But for the `typed` columns (None: all), CSV cells stay as they are written."""
        files = [self.guard(self.path), self.options.get("out") or self.path]
        if typed is None or any(file.suffix.lower() in _PARQUET for file in files):
            return read_table(self.path)
        names = column_names(self.path)
        wanted = {find_column(names, name, self.path) for name in typed if name}
        return read_table(self.path, text=[name for name in names if name not in wanted])

    def read_amounts(self, columns: Sequence[str]) -> pl.DataFrame:
        table = self.read(columns or None)
        names = [find_column(table.columns, name, self.path) for name in columns]
        texts = [name for name in names if table[name].dtype == pl.String]
        return table.with_columns(numbers(table, name, self.path, allow_empty=True) for name in texts)

    def read_other(self, path: Path | None) -> pl.DataFrame | None:
        return read_table(self.guard(path), text=True) if path else None

    def release(self, release: "Release") -> None:
        table = release.table
        if self.options["shuffle"]:
            table = table[np.random.default_rng().permutation(table.height)]
        self.write(table)
        lines = [
            f"{release.method}. Checked: {release.guarantee}",
            *aligned([["", "Before", "After"], *figures.before_and_after(release)]),
            *aligned(figures.loss_figures(release).items()),
            "",
            *([f"Not covered by the check: {', '.join(release.unchanged)}."] if release.unchanged else []),
            figures.counting(release.person),
            figures.NOT_PRIVATE,
        ]
        data = {
            name: getattr(release, name)
            for name in ("method", "guarantee", "keys", "person", "loss", "linked", "unchanged")
        }
        data |= {
            "before": asdict(release.before),
            "after": asdict(release.after),
            "differentially_private": False,
        }
        warnings = [
            text for text in release.warnings if not (self.options["shuffle"] and "--shuffle" in text)
        ]
        self.finish(release, lines, data, warnings)

    def write(self, table: pl.DataFrame) -> None:
        write_table(table, self.options["out"])

    def finish(
        self, result: object, lines: list[str], data: Mapping[str, Any], warnings: Sequence[str]
    ) -> None:
        """Write the report, and settle what is printed once the progress line is gone."""
        if self.options["report"]:
            write_report(result, self.options["report"], self.path.name)
        if self.options["as_json"]:
            self._lines = [json.dumps(_finite({**data, "warnings": warnings}), indent=2)]
        else:
            self._lines = lines + [f"Wrote {file}" for file in self._outputs]
        self._warnings = warnings

    def show(self) -> None:
        click.echo("\n".join(self._lines).strip("\n"))
        for warning in self._warnings:
            click.echo(f"Warning: {warning}", err=True)


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    """A blank line, and then a table with its figures flush right."""
    rows = list(rows)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["", *("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)]


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, Mapping):
        return {name: _finite(item) for name, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
