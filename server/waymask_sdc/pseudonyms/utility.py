"""What rotation and blurring cost an analyst, by the kinds of measure of the PWSCUP 2017 contest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from waymask_files import find_column, numbers
from waymask_sdc.microdata.columns import Floats, Ints, count_people
from waymask_sdc.pseudonyms.histories import Histories
from waymask_sdc.pseudonyms.periods import FilePath, Rotation

TOP_ITEMS = 100
COMPARED_ITEMS = 1000


@dataclass(frozen=True)
class Utility:
    item_similarity_kept: float | None  # None without a column of items
    top_items_kept: float | None
    date_shift_days: float  # the mean, over the rows kept
    amount_shift: dict[str, float]  # for each blurred column, the mean of 1 - smaller / larger
    rows_deleted: float


def measure_utility(
    original: Histories,
    changed: Histories,
    rows: Ints,
    rotation: Rotation,
    item: str | None,
    amounts: Sequence[str],
    path: FilePath | None = None,
) -> Utility:
    """`rows` holds the original row of each changed one."""
    similarity, top = None, None
    if item:
        items = original.codes(item)
        before, after = (original.codes(original.person), items), (changed.holders(rotation), items[rows])
        similarity, top = _item_utility(before, after)
    shifts = {}
    for name in (find_column(original.others, name, path) for name in amounts):
        old = numbers(original.table, name, path, allow_empty=True).to_numpy()[rows]
        shifts[name] = _ratio_shift(old, changed.table[name].to_numpy())
    date_shift = float(np.abs(changed.days - original.days[rows]).mean())
    return Utility(similarity, top, date_shift, shifts, 1 - len(rows) / original.table.height)


def _item_utility(before: tuple[Ints, Ints], after: tuple[Ints, Ints]) -> tuple[float, float]:
    """Each side is its rows' holders and items. An item ranks by its number of holders."""
    size = int(before[1].max()) + 1
    counts = [count_people(items, holders) for holders, items in (before, after)]
    ranked = [np.argsort(-count, kind="stable")[: np.count_nonzero(count)] for count in counts]
    top = np.isin(ranked[0][:TOP_ITEMS], ranked[1][:TOP_ITEMS]).mean()
    old, new = (_cosines(*side, size, ranked[0][:COMPARED_ITEMS]) for side in (before, after))
    larger = np.maximum(old, new).sum()
    return float(np.minimum(old, new).sum() / larger) if larger else 1.0, float(top)


def _cosines(holders: Ints, items: Ints, size: int, compared: Ints) -> Floats:
    """For each pair of the compared items, how far the same holders have both: (compared, compared)."""
    has = sparse.csc_array((np.ones(len(items)), (holders, items)), (holders.max() + 1, size))
    has = has[:, compared].sign()
    together = (has.T @ has).toarray()
    norms = np.sqrt(np.maximum(together.diagonal(), 1))
    return np.triu(together / np.outer(norms, norms), 1)


def _ratio_shift(old: Floats, new: Floats) -> float:
    larger = np.maximum(np.abs(old), np.abs(new))
    shifts = np.abs(old - new)[larger > 0] / larger[larger > 0]
    return float(shifts.sum() / max(np.count_nonzero(~np.isnan(old)), 1))
