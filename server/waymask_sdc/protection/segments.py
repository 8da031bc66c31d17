"""Group anonymisation: visits are released only as the totals of segments of at least k people.

A place that few of a segment's members visit would show their own visits, so it is not named.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Column, Floats, Ints, codes_in, encode_all, numbers_of
from waymask_sdc.microdata.records import Records, announce, prepare, resolve
from waymask_sdc.protection import verify
from waymask_sdc.protection.cuts import partition
from waymask_sdc.protection.plsa import entropy_bits, find_segments

_VISITORS = 3  # of two, each could subtract their own visits


@dataclass(frozen=True)
class Segmentation:
    table: pl.DataFrame  # for release: segment, people, place, visits
    membership: pl.DataFrame  # not for release: person, segment
    guarantee: str
    risk: float  # R: 1 / the people in the smallest segment
    entropy_bits: float  # H: the sum over people of the entropy of their own visits
    loss_bits: float  # H' - H, where H' takes each person's segment's visits instead
    unnamed_share: float  # of all visits: those whose place the table does not name
    comparison: pl.DataFrame  # method, segments, k, risk, loss_bits; each person alone, then this result
    warnings: Sequence[str]


def segment(
    visits: pl.DataFrame,
    person: str,
    place: str,
    k: int,
    *,
    segments: int | None = None,
    visitors: int | None = None,
    count: str | None = None,
    attributes: Sequence[str] = (),
    people: pl.DataFrame | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Group people by pLSA on their visits, into `segments` groups; by default as many as k allows.

    A row is one visit, or `count` of them. With `attributes` (columns of `people`, or else of `visits`), the
    result is compared with generalising those, at the same k and at the same number of segments. A segment's
    places with fewer than `visitors` visitors (by default 3, or k if less) are added up as `(other)`.
    """
    if not person:
        raise InputError("name the column that says whose visit a row is")
    records = prepare(
        visits, [place], {"person": person, "categorical": [place]}, uses=[count] if count else []
    )
    records.require_people(k)
    assert records.person is not None
    most = records.headcount // k
    if segments is not None and not 1 <= segments <= most:
        raise InputError(f"{records.headcount:,} people make from 1 to {most:,} segments of {k}")
    visitors = min(k, _VISITORS) if visitors is None else visitors
    if not 2 <= visitors <= k:
        raise InputError(f"the fewest visitors of a named place must be from 2 to k, not {visitors}")
    counts = _counts(records, count)
    matrix = sparse.csr_array((counts, (records.person.codes, records.keys[0].codes)))
    matrix.eliminate_zeros()
    if (np.diff(matrix.indptr) == 0).any():
        raise InputError("some people have no visit at all; leave their rows out")
    traits = (
        _attributes(records.person, visits if people is None else people, attributes) if attributes else []
    )
    found = find_segments(matrix, segments or most, k, progress)
    ways = {"Each person alone": np.arange(records.headcount), "pLSA": found}
    if traits:
        ways["Attributes, at equal k"] = by_traits = partition(traits, k)
        ways["pLSA, at as many segments as those"] = find_segments(
            matrix, int(by_traits.max()) + 1, k, progress
        )
    comparison = _compare(matrix, ways)
    membership = pl.DataFrame({"person": records.person.values, "segment": found + 1})
    table = _profiles(matrix, found, records.keys[0], visitors)
    places = records.table[records.key_names[0]].cast(pl.String)
    made = pl.DataFrame({"person": records.person_ids, "place": places}).filter(counts > 0)
    verify.segments_hold(made, membership, table, k, visitors)
    named = table.filter(pl.col("place").ne_missing(verify.OTHER))["visits"].sum()
    return Segmentation(
        table=table,
        membership=membership,
        guarantee=f"Each segment has at least {k} people, and each row adds up the visits of at least "
        f"{visitors} of them.",
        risk=comparison["risk"][1],
        entropy_bits=entropy_bits(matrix, ways["Each person alone"]),
        loss_bits=comparison["loss_bits"][1],
        unnamed_share=float(1 - named / counts.sum()),
        comparison=comparison,
        warnings=announce(records.notes),
    )


def _counts(records: Records, count: str | None) -> Floats:
    if count is None:
        return np.ones(records.table.height)
    counts = numbers_of(records.table, resolve(records.table, count))[:, 0]
    if not (counts >= 0).all():
        raise InputError(
            f"column {count!r} must not be blank or negative, as in record {np.argmin(counts >= 0) + 1}"
        )
    return counts


def _attributes(person: Column, people: pl.DataFrame, names: Sequence[str]) -> list[Column]:
    """The attributes, with a row for each person in the order of their codes."""
    who, *names = resolve(people, [person.name, *resolve(people, names)])
    distinct = people[[who, *names]].unique()
    if distinct[who].is_duplicated().any():
        raise InputError(f"a person's {', '.join(names)} must be the same in all their rows")
    rows = codes_in(person.values.cast(pl.String), distinct[who].cast(pl.String))
    if (rows < 0).any():
        raise InputError(f"the table of people lacks {person.values.filter(rows < 0)[0]!r}")
    return encode_all(distinct[rows], names)


def _compare(matrix: sparse.csr_array, ways: dict[str, Ints]) -> pl.DataFrame:
    own = entropy_bits(matrix, np.arange(matrix.shape[0]))
    rows = []
    for method, segments in ways.items():
        sizes = np.bincount(segments)
        rows.append(
            (
                method,
                len(sizes),
                int(sizes.min()),
                float(1 / sizes.min()),
                entropy_bits(matrix, segments) - own,
            )
        )
    return pl.DataFrame(rows, ["method", "segments", "k", "risk", "loss_bits"], orient="row")


def _profiles(matrix: sparse.csr_array, segments: Ints, place: Column, visitors: int) -> pl.DataFrame:
    entries = matrix.tocoo()
    visits = pl.DataFrame(
        {
            "segment": segments[entries.row] + 1,
            "people": np.bincount(segments)[segments[entries.row]],
            "place": place.values.cast(pl.String)[entries.col],
            "person": entries.row,
            "visits": entries.data if (entries.data % 1).any() else entries.data.astype(np.int64),
        }
    )
    enough = pl.col("person").n_unique().over("segment", "place") >= visitors
    visits = visits.with_columns(pl.when(enough).then("place").otherwise(pl.lit(verify.OTHER)))
    totals = visits.filter(enough).group_by("segment", "people", "place").agg(pl.sum("visits"))
    return totals.sort("segment", "visits", "place", descending=[False, True, False])
