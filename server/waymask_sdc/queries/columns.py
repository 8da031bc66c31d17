"""The columns of a frozen table: public ones choose people, and each secret one has one kind of audit."""

import decimal
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask_files import numbers, row_of, whole_numbers
from waymask_sdc.microdata.columns import Floats, Mask, as_numbers
from waymask_sdc.queries.auditor import Auditor
from waymask_sdc.queries.bounded import BoundedSumAuditor, Prior
from waymask_sdc.queries.language import Fields
from waymask_sdc.queries.maxima import MaxAuditor
from waymask_sdc.queries.sums import SumAuditor
from waymask_sdc.tables.figures import Source

LEAST_FIT = 1e-4
_EXACT = decimal.Context(prec=1000)


@dataclass(frozen=True)
class Secret:
    """How a column is audited: by "sum" (which gives means too) or by "max". Only sums take a prior."""

    statistic: str
    prior: Prior | None = None

    @property
    def statistics(self) -> tuple[str, ...]:
        return ("sum", "mean") if self.statistic == "sum" else ("max",)

    def auditor(self, people: int) -> Auditor:
        if self.prior:
            return BoundedSumAuditor(people, self.prior)
        return SumAuditor(people) if self.statistic == "sum" else MaxAuditor(people)


def public_columns(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Each column as floats if it holds only numbers, and otherwise as text."""
    try:
        text = [rows[name] if rows[name].dtype.is_numeric() else rows[name].cast(pl.String) for name in names]
    except pl.exceptions.PolarsError:
        raise InputError("a public column must hold text or numbers") from None
    return pl.DataFrame(
        column.cast(pl.String) if (figures := as_numbers(column)) is None else figures for column in text
    )


def fields_of(public: pl.DataFrame) -> Fields:
    return {
        column.name: frozenset(column.drop_nulls().unique()) if column.dtype == pl.String else None
        for column in public
    }


def members_of(public: pl.DataFrame, condition: pl.Expr) -> Mask:
    return np.broadcast_to(public.select(condition).to_series().to_numpy(), public.height)


def exact_answer(statistic: str, values: Floats) -> Decimal:
    """Sums are of the decimals as written: a float's rounding errors would tell of the single values."""
    if statistic == "max":
        return Decimal(repr(float(values.max()))).normalize(_EXACT)
    with decimal.localcontext(_EXACT):
        return sum(map(Decimal, map(repr, values.tolist())), Decimal()).normalize() + 0


def secret_values(rows: pl.DataFrame, name: str, secret: Secret, unbounded: bool, source: Source) -> Floats:
    """The column's values, if its kind of audit can protect them."""
    if secret.prior:
        values = whole_numbers(rows, name, source).to_numpy()
        _check_fit(name, values, secret.prior, source)
        return values.astype(float)
    values = numbers(rows, name, source, minimum=-1e100, maximum=1e100).to_numpy() + 0.0
    # Just one person on a known bound is harmless: a change that keeps the answers can go either way.
    for end in (values.min(), values.max()) if secret.statistic == "sum" else (values.min(),):
        if (tied := int((values == end).sum())) > 1 and (end == 0 or not unbounded):
            raise InputError(
                f"{tied:,} people have the {name} {end:.15g}, at the end of its range, so one exact answer "
                "could disclose them all. Declare it with --bounded, or publish it with noise"
                + ". If no analyst could know that values stop there, pass --unbounded"
                * bool(end),
                source,
            )
    return values


def _check_fit(name: str, values: np.ndarray, prior: Prior, source: Source) -> None:
    """Refuse a prior that the data plainly were not drawn from: the guarantee would say nothing."""
    from scipy.special import bdtr, bdtrc

    if (outside := ~np.isin(values, list(prior.shares))).any():
        row = int(outside.argmax())
        raise InputError(
            f"{name} is {values[row]}, which its prior does not have", source, row_of(source, row)
        )
    seen, shares = np.bincount(values - prior.low, minlength=prior.probabilities.size), prior.probabilities
    tails = np.minimum(bdtr(seen, values.size, shares), bdtrc(seen - 1, values.size, shares))
    if 2 * tails.min() * len(prior.shares) < LEAST_FIT:
        worst = int(tails.argmin())
        raise InputError(
            f"the prior gives {name} = {worst + prior.low} a share of {shares[worst]:.2g}, and the data "
            f"{seen[worst] / values.size:.2g}. Give the shares that an analyst would expect",
            source,
        )
