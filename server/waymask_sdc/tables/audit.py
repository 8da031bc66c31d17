"""What a reader can prove about the suppressed cells of a published table, from that table alone."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_files import row_of
from waymask_sdc.microdata.columns import Floats, Mask
from waymask_sdc.tables.intervals import feasible_intervals
from waymask_sdc.tables.layout import TOTAL, Layout, named
from waymask_sdc.tables.listing import FIGURE, ROW, UNDER, Listing, listing_of
from waymask_sdc.tables.rules import Rules
from waymask_sdc.tables.solver import TOLERANCE


@dataclass(frozen=True)
class TableAudit:
    """`cells` names each suppressed cell, and each published count that is too small.

    `intervals` has the same rows: `low`, `high` (infinite if nothing bounds it), and a `finding` that is
    null for a safe cell. `unlisted` cells were missing from the table, and were taken to be empty.
    """

    cells: pl.DataFrame
    intervals: pl.DataFrame
    suppressed: int
    unlisted: int
    counts: bool

    @property
    def exposed(self) -> int:
        return self.intervals["finding"].count()

    def verdict(self) -> str:
        if self.exposed:
            findings = self.intervals["finding"].drop_nulls().value_counts().sort("finding").rows()
            return "Exposed: " + ", ".join(f"{cells:,} {finding}" for finding, cells in findings) + "."
        if self.counts:
            return "No suppressed cell can be worked out, or proved to be too small."
        return "No suppressed cell can be worked out exactly. Judge the narrow intervals by your own rules."

    def frame(self) -> pl.DataFrame:
        return named(self.cells, self.intervals)


def audit_table(
    *tables: pl.DataFrame | Listing,
    min_people: int = Rules.min_people,
    sums: bool = False,
    known_zeros: bool = False,
    rounding: float = 0,
    integer: bool = False,
    progress: Progress = silent,
) -> TableAudit:
    """The interval of every suppressed cell in `tables`, which share the dimensions that they name alike.

    Figures are counts of people, unless they are `sums` or have fractions. With `known_zeros`, the reader
    knows that no suppressed count is 0. Figures may have been rounded to multiples of `rounding`. Bounds
    are exact for real values; with `integer`, for whole ones, which past two dimensions can be narrower.
    """
    if not tables or not 0 <= rounding < math.inf or min_people < 1:
        raise InputError("give a table, a least number of people of 1 or more, and a rounding of 0 or more")
    listings = [table if isinstance(table, Listing) else listing_of(table) for table in tables]
    layout, figures, under, listed, unlisted = _place(listings)
    shown, suppressed = ~np.isnan(figures), listed & np.isnan(figures)
    counts = not sums and not (figures[shown] % 1).any()
    if (integer or known_zeros) and not counts:
        raise InputError("--integer and --known-zeros are for counts, and these figures are sums")
    figures[unlisted] = 0
    known, slack = shown | unlisted, shown * rounding / 2
    low = np.where(known, np.maximum(figures - slack, 0), suppressed * float(known_zeros))
    high = np.where(known, figures + slack, under - counts)
    if counts:
        low, high = np.ceil(low), np.floor(high)
    _check_sums(layout, low, high, listings[0], int(unlisted.sum()))
    unit = 1.0 if counts else max(figures[known].max(initial=0) / 1e6, 1e-6)
    low, high = feasible_intervals(layout, low / unit, high / unit, suppressed, integer, progress)
    exact = high - low <= TOLERANCE
    if counts:
        low, high = np.ceil(low - TOLERANCE) + 0.0, np.floor(high + TOLERANCE)
        exact = low == high
    small = counts & (high < min_people)
    order = layout.reading_order()
    order = order[(suppressed | (shown & small & (low > 0)))[order]]
    findings = np.select(
        [shown, exact, small], ["published", "worked out", f"proved under {min_people}"], default=""
    )
    intervals = pl.DataFrame(
        {
            "low": (low * unit).round(6)[order] + 0.0,
            "high": (high * unit).round(6)[order] + 0.0,
            "finding": pl.Series(findings[order].tolist(), dtype=pl.String).replace("", None),
        }
    )
    return TableAudit(layout.names_of(order), intervals, int(suppressed.sum()), int(unlisted.sum()), counts)


def _place(listings: list[Listing]) -> tuple[Layout, Floats, Floats, Mask, Mask]:
    """The layout; then by cell its figure, its "<n" bound, and whether it is listed or was left out."""
    names = list(dict.fromkeys(name for listing in listings for name in listing.dimensions))
    frames = [
        listing.cells.with_columns(
            pl.lit(TOTAL).alias(name) for name in names if name not in listing.dimensions
        )
        for listing in listings
    ]
    labels = {}
    for name in names:
        distinct = pl.concat(frame[name] for frame in frames).unique(maintain_order=True)
        labels[name] = distinct.filter(distinct != TOTAL).to_list()
    parts = []
    for listing, frame in zip(listings, frames, strict=True):
        kinds = frame.select((frame[name] != TOTAL) for name in names)
        for kind, rows in kinds.with_row_index(ROW).group_by(names, maintain_order=True):
            parts.append((listing.source, tuple(itertools.compress(names, kind)), frame[rows[ROW]]))
    layout = Layout(labels, [block for _, block, _ in parts])
    figures, under = np.full(layout.size, np.nan), np.full(layout.size, np.inf)
    listed, expected = np.zeros((2, layout.size), bool)
    for source, block, frame in parts:
        codes = {name: frame[name].cast(pl.Enum(labels[name])).to_physical().to_numpy() for name in block}
        cells, values = layout.cells_of(block, codes, frame.height), frame[FIGURE].to_numpy()
        if (clash := abs(figures[cells] - values) > 0).any():
            cause = f"an earlier table gives this cell as {figures[cells][clash][0]:.15g}"
            raise InputError(cause, source, row_of(source, frame[ROW][int(clash.argmax())]))
        figures[cells], listed[cells] = np.fmax(figures[cells], values), True
        under[cells] = np.fmin(under[cells], frame[UNDER].to_numpy())
        expected[layout.starts[block] :][: math.prod(layout.shape(block))] = True
    return layout, figures, under, listed, expected & ~listed


def _check_sums(layout: Layout, low: Floats, high: Floats, listing: Listing, unlisted: int) -> None:
    """Name a total that its own line cannot reach."""
    parts, totals = 1.0 * (layout.lines > 0), 1.0 * (layout.lines < 0)
    least, most, slack = parts @ low, parts @ high, 1e-12 * (totals @ low)
    wrong = (least > totals @ high + slack) | (most < totals @ low - slack)
    if wrong.any():
        line = int(wrong.argmax())
        name = ", ".join(layout.names_of(totals[[line]].indices).row(0))
        reach = (
            f"at least {least[line]:.15g}" if least[line] > (totals @ high)[line] else f"{most[line]:.15g}"
        )
        raise InputError(
            f"the parts of the cell {name} add up to {reach}, which does not fit it. If figures were "
            "rounded, pass --rounding; look too for subtotals and misspelt labels"
            + f"; {unlisted:,} cells that are not listed were taken to be 0"
            * bool(unlisted),
            listing.source,
        )
