"""Local suppression: k-anonymity by blanking single cells."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.records import Roles, prepare
from waymask_sdc.protection import verify
from waymask_sdc.protection.blanking import choose_blanks
from waymask_sdc.protection.release import Outcome, Release, release, risk_of

MOST_KEYS = 30


def suppress(
    table: pl.DataFrame,
    keys: Sequence[str],
    k: int,
    *,
    wildcards: bool = False,
    progress: Progress = silent,
    **roles: Unpack[Roles],
) -> Release:
    """Blank cells until k people share each row's keys, blanks and all.

    With `wildcards`, a blank matches any value, as in sdcMicro. That blanks far less and protects far less.
    """
    records = prepare(table, keys, roles)
    records.require_people(k)
    if len(records.keys) > MOST_KEYS:
        raise InputError(f"local suppression takes at most {MOST_KEYS} keys")
    names, blanks = records.key_names, choose_blanks(records, k, wildcards, progress)
    output = records.table.with_columns(
        pl.when(pl.Series(~blank)).then(records.table[name]).alias(name)
        for name, blank in zip(names, blanks, strict=True)
    )
    after, notes = risk_of(output, records), []
    verify.blanks_are_ambiguous(records.table, output, names)
    if wildcards:
        verify.k_anonymous_with_wildcards(output, names, records.person_ids, k)
        promise = f"Each row matches at least {k} people if a blank matches any value"
        notes.append(
            f"With wildcards a rare row can stay as it is: counting blanks as values, k is {after.k}."
        )
    else:
        verify.k_anonymous(after, k)
        promise = f"At least {k} people share each combination of the keys, blanks included"
    cells = [output[name].null_count() - records.table[name].null_count() for name in names]
    outcome = Outcome(
        output,
        "Local suppression",
        f"{promise}. Among rows that look alike, each new blank stands for at least two values.",
        {"cells_blanked": sum(cells), "share_of_cells": sum(cells) / blanks.size},
        {"Loss by key": pl.DataFrame({"key": names, "cells_blanked": cells})},
        notes=notes,
    )
    return release(records, outcome, after=after)
