"""Checks a method's guarantee on its output, by joins on the values, without the method's codes or groups.

A check that fails is a bug in the method. It raises, so that nothing is released.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import polars as pl

from waymask.errors import WaymaskError
from waymask_sdc.microdata.zeros import Zeros
from waymask_sdc.protection.diversity import Diversity
from waymask_sdc.risk.classes import ClassRisk

ANY, BLANK, OTHER = "*", "(blank)", "(other)"
_ROUNDING = 1e-9


class GuaranteeError(WaymaskError):
    """The output does not have the property that its method promises."""


def require(holds: object, promise: str) -> None:
    if not holds:
        raise GuaranteeError(
            f"the output fails its own check that {promise}; nothing is released. This is a bug"
        )


def k_anonymous(after: ClassRisk, k: int) -> None:
    require(after.k >= k, f"every class has at least {k} people")


def diverse(after: ClassRisk, wanted: Diversity) -> None:
    found = after.attribute
    assert found is not None
    holds = wanted.most_t is None or found.t <= wanted.most_t + _ROUNDING
    if wanted.least_l:
        holds &= {
            "distinct": found.distinct_l >= wanted.least_l,
            "entropy": found.entropy_l >= wanted.least_l * (1 - _ROUNDING),
            "recursive": found.recursive_l == wanted.least_l and found.recursive_c < wanted.c,
        }[wanted.kind]
    require(holds, f"every class is {wanted}")


def truthful(before: pl.DataFrame, after: pl.DataFrame, keys: Sequence[str]) -> None:
    """Every label, be it a value, a set `a|b`, a range `[1, 5]` or `*`, covers the value that it replaces."""
    value, label = pl.col("value").fill_null(BLANK), pl.col("label").fill_null(BLANK)
    listed = ("|" + label + "|").str.contains("|" + value + "|", literal=True)
    low, high = (label.str.extract(r"^\[(.*), (.*)\]", end) for end in (1, 2))
    number, low_number, high_number = (text.cast(pl.Float64, strict=False) for text in (value, low, high))
    inside = pl.coalesce(number.is_between(low_number, high_number), value.is_between(low, high), False)
    for key in keys:
        pairs = pl.DataFrame({"value": before[key].cast(pl.String), "label": after[key].cast(pl.String)})
        covered = pairs.unique().select((listed | inside | (label == ANY)).all()).item()
        require(covered, f"{key} covers the true values")


def _numbered(table: pl.DataFrame, keys: Sequence[str], prefix: str = "key") -> pl.DataFrame:
    """The keys under names that cannot clash with ours."""
    return pl.DataFrame({f"{prefix}{at}": table[key] for at, key in enumerate(keys)})


def blanks_are_ambiguous(before: pl.DataFrame, after: pl.DataFrame, keys: Sequence[str]) -> None:
    """Cells are only blanked, and among rows that look alike each blank stands for two values or more."""
    shown, true = _numbered(after, keys), _numbered(before, keys, "true")
    classes = shown.hstack(true).group_by(shown.columns).agg(pl.all().unique())
    for name, key, values in zip(keys, shown.columns, true.columns, strict=True):
        intact = (pl.col(values).list.len() == 1) & pl.col(values).list.first().eq_missing(pl.col(key))
        hidden = pl.col(key).is_null() & (pl.col(values).list.len() > 1)
        require(classes.select((intact | hidden).all()).item(), f"no blank in {name} gives its value away")


def k_anonymous_with_wildcards(
    after: pl.DataFrame, keys: Sequence[str], people: pl.Series | None, k: int
) -> None:
    """Each row agrees with the rows of k people wherever neither is blank."""
    rows = _numbered(after, keys)
    names = rows.columns
    rows = rows.with_columns(person=pl.int_range(pl.len()) if people is None else people, always=0)
    classes = rows.group_by(*names, "always").agg(pl.col("person").unique().head(k)).with_row_index()
    patterns = classes.with_columns(shown=pl.concat_list(pl.col(names).is_not_null())).partition_by("shown")
    patterns.sort(key=len, reverse=True)
    for pattern in patterns:
        short = pattern.filter(pl.col("person").list.len() < k)
        for other in patterns:
            if short.is_empty():
                break
            common = ["always", *itertools.compress(names, pattern["shown"][0] & other["shown"][0])]
            matching = other.lazy().join(short.lazy(), common, "semi").explode("person")
            found = matching.group_by(common).agg(more=pl.col("person").unique().head(k))
            merged = pl.coalesce(pl.col("person").list.set_union("more"), "person")
            joined = short.lazy().join(found, common, "left").with_columns(person=merged).drop("more")
            short = joined.filter(pl.col("person").list.len() < k).collect()
        require(short.is_empty(), f"every row matches at least {k} people")


def no_zeros(before: pl.DataFrame, after: pl.DataFrame, zeros: Zeros) -> None:
    _avoids(before, zeros, after.select)


def spans_no_zero(before: pl.DataFrame, after: pl.DataFrame, zeros: Zeros) -> None:
    """No choice among the true values behind a class's labels is a zero. `*` states nothing."""

    def combinations(names: Sequence[str]) -> pl.DataFrame:
        labels = _numbered(after, names)
        rows = labels.unique().filter(pl.all_horizontal(pl.all().ne_missing(ANY)))
        for label, true in zip(labels, _numbered(before, names, "true"), strict=True):
            behind = pl.DataFrame([label, true]).unique()
            rows = rows.join(behind, label.name, nulls_equal=True).drop(label.name).unique()
        return rows.rename(dict(zip(rows.columns, names, strict=True)))

    _avoids(before, zeros, combinations)


def _avoids(before: pl.DataFrame, zeros: Zeros, released: Callable[[Sequence[str]], pl.DataFrame]) -> None:
    for rule in zeros.declared:
        found = released(rule.columns).cast(pl.String).join(rule, rule.columns, "semi")
        require(found.is_empty(), f"no declared zero of {', '.join(rule.columns)} occurs")
    for pair in zeros.inferred:
        new = released(pair).join(before.select(pair), pair, "anti", nulls_equal=True)
        require(new.is_empty(), f"no new combination of {' and '.join(pair)} occurs")


def same_rows(before: pl.DataFrame, after: pl.DataFrame, promise: str) -> None:
    """The two hold the same rows, in any order."""
    require(before.sort(before.columns).equals(after.sort(after.columns)), promise)


def recoded_globally(before: pl.DataFrame, after: pl.DataFrame, keys: Sequence[str]) -> None:
    for key in keys:
        pairs = pl.DataFrame({"value": before[key], "label": after[key]})
        require(pairs.n_unique() == before[key].n_unique(), f"equal values of {key} are recoded alike")


def extremes_are_shared(
    column: pl.Series, people: pl.Series | None, k: int, top: float | None, bottom: float | None
) -> None:
    rows = pl.DataFrame({"value": column}).with_columns(
        person=pl.int_range(pl.len()) if people is None else people
    )
    ends = rows.drop_nulls("value").group_by("value").agg(pl.col("person").n_unique()).sort("value")
    (lowest, at_lowest), (highest, at_highest) = ends.row(0), ends.row(-1)
    holds = at_highest >= k and (top is None or highest <= top)
    require(
        holds and (bottom is None or (at_lowest >= k and lowest >= bottom)), f"{k} people share each limit"
    )


def noise_has_scale(
    before: pl.DataFrame, after: pl.DataFrame, columns: Sequence[str], people: pl.Series | None, share: float
) -> None:
    """A chi-squared test that honest noise fails once in 10^12 times."""
    from scipy.special import chdtri

    for name in columns:
        true = before[name].cast(pl.Float64)
        if true.min() == true.max():
            continue
        noise = ((after[name] - true) / true.std(ddof=0) / share).to_frame("noise")
        noise = noise.with_columns(person=pl.int_range(pl.len()) if people is None else people)
        draws = noise.drop_nulls("noise").unique("person")["noise"]
        least, most = chdtri(len(draws), [1 - 5e-13, 5e-13])
        require(
            0.99 * least - 1e-3 <= (draws**2).sum() <= 1.01 * most, f"{name} has noise of the stated size"
        )


def sampled_evenly(rows: pl.DataFrame, rate: float) -> None:
    """`rows` has each row's `person`, former `rate`, and whether it was `kept`."""
    people = rows.unique()
    require(people.height == people["person"].n_unique(), "people are kept whole")
    off = people.group_by("rate").agg(off=pl.sum("kept") - (rate / pl.col("rate")).sum())
    require(off.select(pl.col("off").abs().max()).item() <= 1 + 1e-6, f"each group is sampled at {rate:g}")


def changed_as_expected(changed: pl.Series, chances: pl.Series, tosses: pl.Series) -> None:
    """Hoeffding's bound, which an honest run breaks once in 10^12 times. Rows of one toss change together."""
    together = tosses.value_counts(name="rows")["rows"].cast(pl.Float64)
    allowed = math.sqrt(float((together**2).sum()) * math.log(2e12) / 2)
    require(
        abs(float(changed.sum()) - float(chances.sum())) <= allowed,
        "values change as often as the matrix says",
    )


def segments_hold(
    visits: pl.DataFrame, membership: pl.DataFrame, released: pl.DataFrame, k: int, visitors: int
) -> None:
    """Each segment has the k or more people that it claims, and each row adds up `visitors` of them."""
    placed = visits.join(membership, "person", nulls_equal=True)
    sizes = placed.group_by("segment").agg(people=pl.col("person").n_unique().cast(pl.Int64))
    require(placed.height == visits.height and (sizes["people"] >= k).all(), f"each segment has {k} people")
    same_rows(sizes, released[sizes.columns].unique(), "each segment has the size that it states")
    cell = ["segment", "place"]
    named = placed.join(released, cell, "semi", nulls_equal=True)
    unnamed = placed.join(released, cell, "anti", nulls_equal=True).with_columns(place=pl.lit(OTHER))
    behind = pl.concat([named, unnamed]).group_by(cell).agg(pl.col("person").n_unique())
    enough = released.join(behind.filter(pl.col("person") >= visitors), cell, "semi", nulls_equal=True)
    require(enough.height == released.height, f"each row adds up the visits of {visitors} people")
