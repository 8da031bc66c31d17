"""Which sets of keys single a record out, and SUDA scores (Elliot, Manning, Ford, 2002).

A set of keys is unsafe for a record if fewer than k people share its values there. Every set is examined,
so time grows as 2^keys. A set is a bit mask of key positions.
"""

import math
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from waymask.errors import InputError
from waymask.progress import Progress
from waymask_sdc.microdata.columns import Ints, class_ids, count_people, first_rows
from waymask_sdc.microdata.records import Records

MOST_KEYS = 16
_MOST_BITS = 2**32
_MOST_SETS_LISTED = 100_000_000

Bits = NDArray[np.uint8]


def unsafe_sets(records: Records, k: int, progress: Progress) -> pl.DataFrame:
    """For each row: `suda`, `minimal_unsafe` and `maximal_safe`, with sets written as `age+sex`."""
    keys, classes = len(records.keys), int(records.classes.max()) + 1
    if keys > MOST_KEYS or 2**keys * classes > _MOST_BITS:
        most = min(MOST_KEYS, int(math.log2(_MOST_BITS / classes)))
        raise InputError(f"every set of keys is examined, so this table can have at most {most} keys")
    unsafe = _unsafe_bits(records, k, progress)
    flips = 1 << np.arange(keys)

    def minimal(subset: int) -> Bits:
        return unsafe[subset] & ~np.bitwise_or.reduce(unsafe[subset ^ flips[subset & flips > 0]])

    def maximal(subset: int) -> Bits:
        return ~unsafe[subset] & np.bitwise_and.reduce(unsafe[subset | flips[subset & flips == 0]])

    subsets = sorted(range(2**keys), key=int.bit_count)
    names = [
        "+".join(name for at, name in enumerate(records.key_names) if subset >> at & 1) for subset in subsets
    ]
    labels = pl.Series(names).cast(pl.Categorical)
    owners, sets = _listed(minimal, subsets, classes)
    worth = np.array([math.factorial(keys - subset.bit_count()) for subset in subsets], float)
    by_class = pl.DataFrame(
        {
            "suda": np.bincount(owners, worth[sets], classes).astype(np.int64),
            "minimal_unsafe": _as_lists(owners, sets, labels, classes),
            "maximal_safe": _as_lists(*_listed(maximal, subsets, classes), labels, classes),
        }
    )
    return by_class[records.classes]


def _unsafe_bits(records: Records, k: int, progress: Progress) -> Bits:
    """(sets, classes / 8). What is unsafe on a set stays so on larger ones, and is not looked at again."""
    rows, classes = first_rows(records.units), int(records.classes.max()) + 1
    unsafe = np.full((2 ** len(records.keys), (classes + 7) // 8), 255, np.uint8)
    pending, done = [(0, rows, np.zeros(len(rows), np.int64))], 0
    while pending:
        subset, rows, groups = pending.pop()
        if subset:
            groups = class_ids([groups, records.keys[subset.bit_length() - 1].codes[rows]], len(rows))
        safe = count_people(groups, None if records.people is None else records.people[rows])[groups] >= k
        rows, groups, done = rows[safe], groups[safe], done + 1
        unsafe[subset] = np.packbits(np.bincount(records.classes[rows], minlength=classes) == 0)
        if len(rows):
            pending += [
                (subset | 1 << at, rows, groups) for at in range(subset.bit_length(), len(records.keys))
            ]
        progress(done, len(unsafe))
    return unsafe


def _listed(bits_of: Callable[[int], Bits], subsets: list[int], classes: int) -> tuple[Ints, Ints]:
    """Each class and position in `subsets` whose bit is set."""
    found, total = [], 0
    for subset in subsets:
        found.append(np.flatnonzero(np.unpackbits(bits_of(subset), count=classes).view(bool)))
        if (total := total + len(found[-1])) > _MOST_SETS_LISTED:
            raise InputError(f"the records have over {_MOST_SETS_LISTED:,} sets to list; use fewer keys")
    return np.concatenate(found), np.repeat(np.arange(len(subsets)), list(map(len, found)))


def _as_lists(owners: Ints, sets: Ints, labels: pl.Series, classes: int) -> pl.Series:
    grouped = pl.DataFrame({"owner": owners, "sets": labels[sets]}).group_by("owner").agg("sets")
    every = pl.DataFrame({"owner": np.arange(classes)})
    return every.join(grouped, "owner", "left", maintain_order="left")["sets"].fill_null([])
