"""The reports on pseudonyms. Importing this teaches `waymask_sdc.write_report` their results."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from waymask_files.plots import figure
from waymask_files.report import KeyFigure, KeyFigures, Notice, Paragraph, Plot, Section, Table
from waymask_sdc.microdata.columns import Floats
from waymask_sdc.pseudonyms import wording
from waymask_sdc.pseudonyms.linkage import SHARES, Linkage
from waymask_sdc.pseudonyms.renaming import Pseudonymized
from waymask_sdc.pseudonyms.wording import rate
from waymask_sdc.reports.pages import Page, page_of

_MOST_CURVES, _MOST_JOINS = 5, 30


@page_of.register
def _release_page(result: Pseudonymized) -> Page:
    notices = [Notice(text, "warning") for text in (wording.NOT_ANONYMOUS, *result.warnings)]
    values = Paragraph(f"Values: {result.blur or 'unchanged'}. To measure the risk, run waymask-sdc linkage.")
    return "Pseudonyms", [
        Section("The release", [*notices, key_figures(wording.release_figures(result)), values])
    ]


@page_of.register
def _linkage_page(linkage: Linkage) -> Page:
    header, *rows = wording.attack_rows(linkage)
    return "Linkage risk", [
        Section(
            "Pseudonyms linked to people",
            [
                Notice(f"{wording.NOT_ANONYMOUS} {wording.ONLY_A_FLOOR}", "warning"),
                key_figures(wording.linkage_figures(linkage)),
                Paragraph(f"{wording.setting(linkage)} {wording.TWO_RATES}"),
                Table(header, rows, "The strongest attack of each kind."),
            ],
        ),
        Section("Every attack", [attacks_table(linkage)]),
        Section("Known points", [unicity_plot(_telling_points(linkage)), points_table(linkage)]),
    ]


def key_figures(figures: Mapping[str, str]) -> KeyFigures:
    """What a value has in brackets becomes its note."""
    parts = {name: value.removesuffix(")").partition(" (") for name, value in figures.items()}
    return KeyFigures([KeyFigure(name, value, note) for name, (value, _, note) in parts.items()])


def attacks_table(linkage: Linkage, caption: str = "") -> Table:
    rows = {"Similarity": [linkage.strongest(share, joins=False) for share in SHARES]}
    for one in (one for one in linkage.attacks if one.columns):
        rows.setdefault(f"Join on {', '.join(one.columns)}", []).append(one)
    ranked = sorted(rows, key=lambda name: -sum(one.per_pseudonym for one in rows[name]))[:_MOST_JOINS]
    cut = f" The strongest {_MOST_JOINS} of {len(rows)}." * (len(rows) > _MOST_JOINS)
    return Table(
        ["Attack", *(f"Holds {share:.0%}" for share in SHARES)],
        [
            [name, *(f"{one.per_pseudonym:.0%} / {one.contest_rate:.0%}" for one in rows[name])]
            for name in ranked
        ],
        f"{caption} The rate per pseudonym / the contest's rate.{cut}".strip(),
    )


def points_table(linkage: Linkage, caption: str = "") -> Table:
    counts = (1, 2, 4, 8)
    return Table(
        ["A point is", *(f"{count} known" for count in counts), "Needed for 95%"],
        [
            [", ".join(names), *(rate(shares[count - 1]) for count in counts), wording.needed(shares)]
            for names, shares in sorted(linkage.singled_out.items(), key=lambda item: -item[1].sum())
        ],
        f"{caption} The share of pseudonyms that so many of their released points single out.".strip(),
    )


def unicity_plot(curves: Mapping[str, Floats], legend_title: str = "A point is") -> Plot:
    with figure(7, 3.2) as plot:
        axes = plot.subplots()
        for name, shares in curves.items():
            axes.plot(np.arange(len(shares)) + 1, shares, marker="o", markersize=4, label=f" {name}"[:45])
        axes.set(xlabel="Known points", xticks=np.arange(len(shares)) + 1)
        share_axis(axes, "Pseudonyms singled out")
        plot.legend(title=legend_title, loc="outside right upper", alignment="left")
    return Plot(plot, "How often no other pseudonym of the period has all the known points.")


def share_axis(axes: Axes, title: str) -> None:
    axes.set(title=title, ylim=(0, 1.04))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")


def _telling_points(linkage: Linkage) -> dict[str, Floats]:
    """A few kinds of point, from the most telling to the least."""
    ranked = sorted(linkage.singled_out.items(), key=lambda item: -item[1].sum())
    chosen = [ranked[at] for at in np.linspace(0, len(ranked) - 1, _MOST_CURVES).round().astype(int)]
    return {", ".join(names): shares for names, shares in chosen}
