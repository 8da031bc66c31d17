"""The sections of each report."""

from collections.abc import Mapping, Sequence
from functools import singledispatch

import numpy as np
import polars as pl

from waymask_files.plots import BLUE, ORANGE, figure
from waymask_files.report import Block, KeyFigure, KeyFigures, Notice, Paragraph, Plot, Section, Table
from waymask_sdc.protection.release import Release
from waymask_sdc.protection.segments import Segmentation
from waymask_sdc.reports import figures
from waymask_sdc.risk.classes import ClassRisk
from waymask_sdc.risk.population import PopulationRisk
from waymask_sdc.risk.summary import TableRisk

Page = tuple[str, list[Section]]

_SIZE_BANDS = {"1": 1, "2": 2, "3–4": 3, "5–9": 5, "10–19": 10, "20–49": 20, "50+": 50}
_MOST_ROWS, _MOST_BARS = 100, 12
_FOR_THE_HOLDER = Notice("This report describes the original data. Keep it; do not release it.", "warning")


@singledispatch
def page_of(result: object) -> Page:
    raise TypeError(f"there is no report for a {type(result).__name__}")


@page_of.register
def _release_page(release: Release) -> Page:
    risk: list[Block] = [Table(["", "Before", "After"], figures.before_and_after(release))]
    if not release.linked:
        risk.append(_sizes_plot({"Before": release.before, "After": release.after}))
    loss = [_table(frame, caption) for caption, frame in release.details.items()]
    columns = [
        Paragraph(f"Keys: {', '.join(release.keys)}. {figures.counting(release.person)}"),
        Paragraph(
            f"Also released, and not covered by the check: {', '.join(release.unchanged) or 'nothing'}."
        ),
    ]
    return release.method, [
        Section("What was checked", _promises(release.guarantee, release.warnings)),
        Section("Risk", risk),
        Section("Loss", [_key_figures(figures.loss_figures(release)), *loss]),
        Section("Columns", columns),
    ]


@page_of.register
def _risk_page(risk: TableRisk) -> Page:
    indices = pl.DataFrame(
        list(risk.sample.size_indices.items()), ["people_in_the_class", "classes"], orient="row"
    )
    table: list[Block] = [
        _FOR_THE_HOLDER,
        Paragraph(f"A class is the rows that agree on {', '.join(risk.keys)}."),
        Paragraph(figures.counting(risk.person)),
        *(Notice(warning, "warning") for warning in risk.warnings),
        _key_figures(figures.class_figures(risk.sample)),
        _sizes_plot({"": risk.sample}),
    ]
    population = [_population_section(risk.population)] if risk.population else []
    return "Re-identification risk", [
        Section("In this table", table),
        *population,
        Section("Size indices", [_table(indices, "The number of classes of each size.", most=20)]),
    ]


def _population_section(risk: PopulationRisk) -> Section:
    return Section(
        "In the population",
        [
            Paragraph(
                f"The table is taken as a simple random sample of {risk.sampling_fraction:.2%} of "
                f"{risk.population:,}. The interval allows for sampling error, and for the gap to the "
                "nonparametric estimate."
            ),
            Table(["", "Estimate"], list(figures.population_figures(risk).items())),
            _table(
                pl.DataFrame(risk.models), "The models, best first. Likelihoods are given the sample size."
            ),
            *(Notice(f"The {model} model failed: {cause}.") for model, cause in risk.failed_models.items()),
        ],
    )


@page_of.register
def _segments_page(result: Segmentation) -> Page:
    ways = result.comparison[1:]
    blocks: list[Block] = [
        Paragraph(
            "R is 1 / the people in the smallest segment. H sums over people the entropy of their own "
            "visits, and H' that of their segment's."
        ),
        _key_figures(figures.segment_figures(result)),
        _table(result.comparison, "Before, after, and the alternatives."),
    ]
    if ways.height > 1:
        blocks.append(_bars(ways["method"], ways["loss_bits"], "Loss H' - H, bits"))
    checked = Section("What was checked", _promises(result.guarantee, result.warnings))
    return "Group anonymisation by pLSA", [checked, Section("Risk and loss", blocks)]


@page_of.register
def _records_page(scores: pl.DataFrame) -> Page:
    sets = scores["minimal_unsafe"].explode().drop_nulls().rename("set").value_counts(name="rows")
    sets = sets.cast({"set": pl.String}).sort("rows", "set", descending=[True, False])
    keys = sets.select(key=pl.col("set").str.split("+"), rows="rows").explode("key").group_by("key").sum()
    keys = keys.sort("rows", "key", descending=[True, False]).head(_MOST_BARS)
    blocks: list[Block] = [
        _FOR_THE_HOLDER,
        Paragraph("A minimal unsafe set is a set of keys that singles a row out, though no part of it does."),
        _key_figures(figures.record_figures(scores)),
    ]
    if sets.height:
        blocks.append(_bars(keys["key"], keys["rows"], "Minimal unsafe sets that include the key"))
        blocks.append(_table(sets, "The commonest minimal unsafe sets.", most=15))
    return "Risk of each record", [Section("What singles rows out", blocks)]


def _promises(guarantee: str, warnings: Sequence[str]) -> list[Block]:
    return [
        _FOR_THE_HOLDER,
        Notice(guarantee, "good"),
        *(Notice(text, "warning") for text in warnings),
        Notice(figures.NOT_PRIVATE),
    ]


def _key_figures(values: Mapping[str, str]) -> KeyFigures:
    return KeyFigures([KeyFigure(name, value) for name, value in values.items()])


def _table(frame: pl.DataFrame, caption: str, most: int = _MOST_ROWS) -> Table:
    cut = f" The first {most} of {frame.height:,} rows." if frame.height > most else ""
    return Table(*figures.worded(frame.head(most)), caption + cut)


def _sizes_plot(risks: Mapping[str, ClassRisk]) -> Plot:
    width = 0.8 / len(risks)
    with figure(7, 2.8) as plot:
        axes = plot.subplots()
        for at, ((name, risk), colour) in enumerate(zip(risks.items(), (ORANGE, BLUE), strict=False)):
            sizes, counts = np.array(list(risk.size_indices.items())).T
            people = np.bincount(
                np.digitize(sizes, list(_SIZE_BANDS.values())) - 1, sizes * counts, len(_SIZE_BANDS)
            )
            places = np.arange(len(people)) + (at + 0.5) * width - 0.4
            bars = axes.bar(places, people / people.sum(), width, label=name, color=colour)
            axes.bar_label(
                bars, fmt=lambda share: f"{share:.0%}" if share >= 0.005 else "<1%" if share else ""
            )
        axes.set_xticks(range(len(_SIZE_BANDS)), list(_SIZE_BANDS))
        axes.set(xlabel="People in the class", yticks=[])
        axes.spines["left"].set_visible(False)
        if len(risks) > 1:
            plot.legend(loc="outside upper right", ncols=2)
    return Plot(plot, "The share of people in classes of each size.")


def _bars(names: pl.Series, values: pl.Series, caption: str) -> Plot:
    with figure(7, 0.6 + 0.32 * len(names)) as plot:
        axes = plot.subplots()
        axes.bar_label(axes.barh(names.str.head(40).to_list(), values.to_list()), fmt="{:,.0f}", padding=3)
        axes.set(xticks=[], xmargin=0.12)
        axes.invert_yaxis()
        axes.spines["bottom"].set_visible(False)
    return Plot(plot, f"{caption}.")
