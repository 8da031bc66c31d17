"""Tables with margins, made safe to publish by suppressing cells."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_files import find_column
from waymask_sdc.microdata import identifiers
from waymask_sdc.microdata.columns import Floats, Mask
from waymask_sdc.tables.figures import Figures, Source, figures_of
from waymask_sdc.tables.intervals import propagate
from waymask_sdc.tables.layout import TOTAL, Layout, named
from waymask_sdc.tables.problem import Problem
from waymask_sdc.tables.rules import Rules
from waymask_sdc.tables.search import choose_pattern

MARK = "x"
LOSSES = ("cells", "value")


@dataclass(frozen=True)
class Tabulation:
    """`published` may be shown to anyone. `details`, which has the same rows, may not.

    `published` has a column for each dimension, where a margin reads "Total", and then the figure, which
    is null if suppressed. `details` has each cell's value, people, status (published, primary or
    secondary), the rule that it broke, and the range from `low` to `high` that it was proved to keep.
    At least `exposed_by_zeros` primary cells lose that range to a reader who knows which cells are empty.
    """

    published: pl.DataFrame
    details: pl.DataFrame
    layout: Layout
    known_zeros: bool
    exposed_by_zeros: int
    decimals: int
    person: str | None  # the column by which people were counted

    @property
    def primary(self) -> int:
        return int((self.details["status"] == "primary").sum())

    @property
    def secondary(self) -> int:
        return int((self.details["status"] == "secondary").sum())

    def guarantee(self) -> str:
        reader = "who knows which cells are empty" if self.known_zeros else "who knows just these tables"
        return (
            f"Checked: every primary cell keeps its range against a reader {reader}, "
            "and no lone contributor can work out another's cell."
        )

    def caution(self) -> str:
        text = "This is not differential privacy: other releases from the same rows can undo it."
        if self.known_zeros:
            return text
        harm = (
            f"breaks the range of at least {self.exposed_by_zeros:,}"
            if self.exposed_by_zeros
            else "may narrow"
        )
        reader = "A reader who knows or guesses which cells are empty"
        return f"{reader} {harm} primary cells; --known-zeros withstands that.\n{text}"

    def marked(self) -> pl.DataFrame:
        """`published` as text, with one mark for every suppressed cell."""
        figure = self.published[:, -1]
        text = figure.cast(pl.Decimal(38, self.decimals)) if self.decimals else figure
        return self.published.with_columns(text.cast(pl.String).fill_null(MARK))

    def matrix(self) -> pl.DataFrame:
        """`marked` as a grid, for one table of two dimensions."""
        if [len(table) for table in self.layout.tables] != [2]:
            raise InputError("only a single table of two dimensions can be laid out as a matrix")
        (down, rows), (_, columns) = self.layout.labels.items()
        marked, width = self.marked()[:, -1], len(columns) + 1
        corner = f"{down} (rows)" if down in columns else down
        grid = [marked.gather_every(width, at).alias(name) for at, name in enumerate([*columns, TOTAL])]
        return pl.DataFrame([pl.Series(corner, [*rows, TOTAL]), *grid])

    def explained(self) -> pl.DataFrame:
        """`details` beside the cells' names. It must not be published."""
        return named(self.published[:, :-1], self.details)


def tabulate(
    rows: pl.DataFrame,
    *tables: Sequence[str],
    value: str | None = None,
    person: str | None = None,
    count: str | None = None,
    rules: Rules | None = None,
    known_zeros: bool = False,
    loss: str = "cells",
    source: Source = None,
    progress: Progress = silent,
) -> Tabulation:
    """Count `rows`, or sum their `value`, by each of `tables`: a list of one to three columns.

    `person` says whose a row is. By default a column named like a person's id is taken; without one, or
    with "", a row is one person. With `count`, a row stands for that many.
    With `known_zeros`, protection holds against a reader who knows which cells are empty. `loss` is what
    to keep small: the number of suppressed "cells", or their "value". `source` is the file that `rows`
    was read from, for error messages.
    """
    rules = rules or Rules()
    columns = [[find_column(rows.columns, name, source) for name in _names(table)] for table in tables]
    value, person, count = (
        name and find_column(rows.columns, name, source) for name in (value, person, count)
    )
    if person is None:
        person = identifiers.person_by_name(rows, [*filter(None, (value, count)), *itertools.chain(*columns)])
    _check(rows, columns, value, person, count, loss, source)
    identifiers.require_one_epoch(rows, person, source)
    figures = figures_of(rows, columns, value, person, count, rules.ranks, source)
    if figures.largest is None:
        ranges = rules.ranges_of_counts(figures.people)
    else:
        ranges = rules.ranges_of_sums(figures.values, figures.people, figures.largest)
    problem = _problem(figures, ranges, rules, value is None, known_zeros, loss)
    hidden = choose_pattern(problem, progress)

    layout, unit = figures.layout, 10**figures.decimals
    amounts = pl.DataFrame(
        {
            "value": figures.values,
            "low": figures.values - problem.below,
            "high": figures.values + problem.above,
        }
    ).select(pl.all() / unit if figures.decimals else pl.all().cast(pl.Int64))
    primary = pl.Series(problem.above > 0)
    rule = pl.Series(list(ranges)).gather(np.argmax(np.array(list(ranges.values())) > 0, axis=0))
    details = amounts.select(
        "value",
        people=pl.Series(figures.people.astype(np.int64)),
        status=pl.Series(["published", "secondary", "primary"]).gather(hidden * (1 + (problem.above > 0))),
        rule=pl.when(primary).then(rule),
        low=pl.when(primary).then("low"),
        high=pl.when(primary).then("high"),
    )
    order, exposed = layout.reading_order(), _exposed_by_zeros(figures, problem, hidden)
    name = value or count or ("count" if "count" not in layout.labels else "count of rows")
    figure = amounts["value"].set(pl.Series(hidden), None).alias(name)
    published = layout.names_of(order).with_columns(figure[order])
    return Tabulation(
        published, details[order], layout, known_zeros, exposed, figures.decimals, person or None
    )


def _exposed_by_zeros(figures: Figures, problem: Problem, hidden: Mask) -> int:
    """Counts those that single rows and columns give away."""
    values, unknown = figures.values, hidden & (figures.people > 0)
    floors = problem.whole & (np.arange(values.size) < figures.layout.published)
    low, high = propagate(
        figures.layout.lines, np.where(unknown, floors, values), np.where(unknown, np.inf, values)
    )
    return int(((high < values + problem.above) | (low > values - problem.below)).sum())


def _names(table: Sequence[str]) -> Sequence[str]:
    if isinstance(table, str):
        raise InputError(f"give each table as a list of columns, such as [{table!r}]")
    return table


def _check(
    rows: pl.DataFrame,
    tables: list[list[str]],
    value: str | None,
    person: str | None,
    count: str | None,
    loss: str,
    source: Source,
) -> None:
    if not tables or not all(tables):
        raise InputError("name the columns to tabulate by")
    if rows.is_empty():
        raise InputError("there are no rows", source)
    if value and count:
        raise InputError("a sum needs each person's own value, so it cannot be made from counted rows")
    if loss not in LOSSES:
        raise InputError(f"the loss is {' or '.join(LOSSES)}, not {loss!r}")
    for table in tables:
        uses = [*table, *filter(None, (value, person, count))]
        if twice := [name for name in uses if uses.count(name) > 1]:
            raise InputError(f"the column {twice[0]!r} is used twice")


def _problem(
    figures: Figures, ranges: dict[str, Floats], rules: Rules, counts: bool, known_zeros: bool, loss: str
) -> Problem:
    layout, values = figures.layout, figures.values
    occupied, published = figures.people > 0, np.arange(layout.size) < layout.published
    above = below = np.max(list(ranges.values()), axis=0) * published
    floor = np.zeros(layout.size)
    if counts:
        # A category is listed only if somebody is in it, so its own total is known to be 1 or more.
        totalled = layout.codes == [len(labels) for labels in layout.labels.values()]
        floor = 1.0 * (occupied & published & (known_zeros | ((~totalled).sum(1) <= 1)))
        below = np.minimum(below, values - figures.groups)
        above = np.where(above > 0, np.maximum(above, rules.min_people - values), 0)
    movable = occupied
    if not known_zeros:
        in_empty_total = (layout.lines > 0).T @ ((layout.lines < 0) @ (1.0 * ~occupied)) > 0
        evident = in_empty_total | _empty_diagonals(layout, occupied)
        movable = occupied | (published & ~evident & layout.inner)
    # Ties go to small cells, and last to empty ones, which a reader may know to be impossible.
    size = np.log1p(values) / np.log1p(values.max() or 1)
    cost = 1 + 0.1 * size if loss == "cells" else 1 + values / (np.median(values[occupied]) / 10 or 1)
    head_counts = figures.largest is None
    return Problem(
        layout,
        above,
        below=np.zeros(layout.size) if head_counts else np.minimum(below, values),
        above_for_insiders=np.minimum(above, 1) if head_counts else above,
        room=values - floor,
        movable=movable,
        owner=figures.owner,
        cost=np.where(occupied, cost, 1.1 if loss == "cells" else 11),
        whole=counts,
    )


def _empty_diagonals(layout: Layout, occupied: Mask) -> Mask:
    """Where two dimensions share labels and never agree, as origin and destination, anyone can see why."""
    found = np.zeros(layout.size, bool)
    for (one, rows), (other, columns) in itertools.combinations(enumerate(layout.labels.values()), 2):
        position = {label: at for at, label in enumerate(columns)}
        twins = np.array([*(position.get(label, -1) for label in rows), -1])
        diagonal = twins[layout.codes[:, one]] == layout.codes[:, other]
        if not occupied[diagonal].any():
            found |= diagonal
    return found
