"""k-anonymity, l-diversity and t-closeness by cutting the table into classes and generalising each."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import encode
from waymask_sdc.microdata.records import Roles, prepare, resolve
from waymask_sdc.protection import verify
from waymask_sdc.protection.cuts import partition
from waymask_sdc.protection.diversity import Diversity
from waymask_sdc.protection.generalise import certainty_loss, generalise
from waymask_sdc.protection.release import Outcome, Release, release
from waymask_sdc.risk.classes import class_risk


def anonymize(
    table: pl.DataFrame,
    keys: Sequence[str],
    k: int,
    *,
    sensitive: str | None = None,
    l_diversity: int | None = None,
    diversity: str = "distinct",
    c: float = 3.0,
    t_closeness: float | None = None,
    progress: Progress = silent,
    **roles: Unpack[Roles],
) -> Release:
    """Generalise the keys until at least k people share each combination. Rows keep their order.

    `diversity` is `distinct`, `entropy` or `recursive` (with `c`). Time grows as rows × log rows × keys².
    """
    records = prepare(table, keys, roles, uses=[sensitive] if sensitive else [])
    records.require_people(k)
    sensitive = resolve(table, sensitive)[0] if sensitive else None
    ordered = sensitive not in resolve(table, roles.get("categorical", ()))
    wanted = None
    if l_diversity is not None or t_closeness is not None:
        if sensitive is None:
            raise InputError("l and t are about a sensitive column; name it")
        wanted = Diversity(
            encode(records.table[sensitive], not ordered), l_diversity, diversity, c, t_closeness
        )
        if not wanted.is_met(
            np.zeros(table.height, np.int64), np.arange(table.height), np.ones(table.height)
        )[0]:
            raise InputError(f"even the whole table is not {wanted}; ask for less")
    classes = partition(records.keys, k, records.people, wanted, progress)
    output = generalise(records.table, records.keys, classes)
    before, after = (
        class_risk(frame, records.key_names, records.person_ids, sensitive, l_diversity or 2, ordered)
        for frame in (records.table, output)
    )
    verify.k_anonymous(after, k)
    verify.truthful(records.table, output, records.key_names)
    guarantee = f"At least {k} people share each combination of the keys"
    if wanted:
        verify.diverse(after, wanted)
        guarantee += f", and each such class is {wanted}"
    outcome = Outcome(output, "Mondrian", f"{guarantee}.", *certainty_loss(records.keys, classes))
    return release(records, outcome, before, after)
