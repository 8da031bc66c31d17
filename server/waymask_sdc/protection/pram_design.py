"""How a column was randomised, as a file for analysts, and their estimate of its true distribution."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import find_column, replacing
from waymask_sdc.microdata.columns import Column, Floats, Ints, Mask, class_ids, encode, first_rows
from waymask_sdc.microdata.records import check_table, resolve
from waymask_sdc.microdata.zeros import MOST_CELLS, Zeros, match_values

_VERSION = 1


@dataclass(frozen=True)
class PramDesign:
    column: str
    values: dict[str, list[str | None]]  # of the column, and of the columns that its zeros involve
    matrix: Floats  # (true value, released value); a move into a zero is not made
    zeros: Zeros
    secret: bool = False  # the matrix would give the true distribution away

    def moves(self, codes: Mapping[str, Ints], rows: int) -> tuple[Mask, Floats]:
        """(rows, values): which values are possible beside a row's other codes, and their chance to stay."""
        size = len(self.matrix)
        context = {name: column[:, None] for name, column in codes.items()}
        allowed = ~np.broadcast_to(self.zeros.forbid({**context, self.column: np.arange(size)}), (rows, size))
        return allowed, 1 - allowed @ self.changes.T

    @property
    def changes(self) -> Floats:
        return self.matrix - np.diag(self.matrix.diagonal())

    def require_publishable(self) -> None:
        if self.secret:
            raise InputError(
                "this matrix has the data's distribution as its stationary one, so publishing it would give "
                "that away; keep it secret, or use one that does not depend on the data"
            )

    def save(self, path: str | PathLike[str]) -> None:
        self.require_publishable()
        zeros = [{"columns": names, "cells": np.argwhere(mask).tolist()} for names, mask in self.zeros.masks]
        content = {"version": _VERSION, "column": self.column, "values": self.values}
        with replacing(path) as file:
            file.write(json.dumps({**content, "matrix": self.matrix.tolist(), "zeros": zeros}).encode())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "PramDesign":
        try:
            content = json.loads(Path(path).read_text("utf-8-sig"))
            if content["version"] > _VERSION:
                raise InputError("a newer Waymask wrote this; upgrade to read it", path)
            values = {
                name: pl.Series(listed, dtype=pl.String).to_list()
                for name, listed in content["values"].items()
            }
            matrix = checked_matrix(np.array(content["matrix"], float), len(values[content["column"]]))
            masks = [_mask(zero["columns"], zero["cells"], values) for zero in content["zeros"]]
        except InputError as error:
            raise InputError(error.cause, path) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError("this is not a matrix file as `waymask-sdc pram` writes it", path) from None
        return cls(content["column"], values, matrix, Zeros(masks, [], [], []))


def _mask(
    names: list[str], cells: list[list[int]], values: Mapping[str, list]
) -> tuple[tuple[str, ...], Mask]:
    shape = [len(values[name]) for name in names]
    if np.prod(shape, dtype=float) > MOST_CELLS:
        raise InputError(f"a structural zero spans over {MOST_CELLS:,} cells")
    mask = np.zeros(shape, bool)
    mask[tuple(np.transpose(cells))] = True
    return tuple(names), mask


def checked_matrix(matrix: Floats, size: int) -> Floats:
    if (
        matrix.shape != (size, size)
        or not (matrix >= 0).all()
        or not np.allclose(matrix.sum(axis=1), 1, atol=1e-3)
    ):
        raise InputError(f"the matrix must be {size} by {size}, with rows of probabilities that sum to 1")
    return matrix / matrix.sum(axis=1, keepdims=True)


def estimate_distribution(table: pl.DataFrame, design: PramDesign, by: Sequence[str] = ()) -> pl.DataFrame:
    """The true counts behind a randomised column, by EM: `observed` and `estimated`, within each `by`."""
    check_table(table)
    if np.linalg.matrix_rank(design.matrix) < len(design.matrix):
        raise InputError("this matrix is singular: different distributions would look the same after it")
    by = resolve(table, by)
    if {design.column, "observed", "estimated"} & set(by):
        raise InputError(f"cannot estimate by {design.column!r} itself, or by `observed` or `estimated`")
    codes = {name: _codes(table, name, values) for name, values in design.values.items()}
    seen, size = codes.pop(design.column), len(design.matrix)
    groups = class_ids([encode(table[name]).codes for name in by], table.height)
    contexts = class_ids([groups, *codes.values()], table.height)
    first = first_rows(contexts)
    allowed, stays = design.moves({name: column[first] for name, column in codes.items()}, len(first))
    kinds = class_ids(
        [groups[first], *allowed.T.astype(np.int64)], len(first)
    )  # contexts that allow the same
    counts = np.bincount(kinds[contexts] * size + seen, minlength=(kinds.max() + 1) * size).reshape(-1, size)
    example = first_rows(kinds)
    if counts[~allowed[example]].any():
        raise InputError(
            "the table has combinations that the matrix file calls impossible; is it the right one?"
        )
    estimates = _expectation_maximisation(counts, allowed[example], stays[example], design.changes)
    totals = np.zeros((2, groups.max() + 1, size))
    for total, parts in zip(totals, (counts, estimates), strict=True):
        np.add.at(total, groups[first[example]], parts)
    values = pl.Series(design.column, design.values[design.column] * totals.shape[1], pl.String)
    labels = [table[name][first_rows(groups).repeat(size)] for name in by]
    results = [
        pl.Series("observed", totals[0].ravel().astype(int)),
        pl.Series("estimated", totals[1].ravel()),
    ]
    return pl.DataFrame([*labels, values, *results])


def _codes(table: pl.DataFrame, name: str, values: list[str | None]) -> Ints:
    series = table[find_column(table.columns, name)]
    codes = match_values(
        series, Column(name, np.arange(len(values)), pl.Series(values, dtype=pl.String), None)
    )
    if (codes < 0).any():
        raise InputError(
            f"the matrix file does not know the value {series.filter(codes < 0)[0]!r} of {name!r}"
        )
    return codes


def _expectation_maximisation(counts: Ints, allowed: Mask, stays: Floats, changes: Floats) -> Floats:
    """The true counts of most likelihood. All but `changes` is (kinds of context, values)."""
    true = allowed * (counts.sum(axis=1) / allowed.sum(axis=1))[:, None]
    for _ in range(5000):
        ratio = counts / np.maximum(true @ changes * allowed + true * stays, 1e-300)
        previous, true = true, true * (ratio @ changes.T + ratio * stays)
        if np.abs(true - previous).max() < 1e-8 * counts.sum():
            break
    return true
