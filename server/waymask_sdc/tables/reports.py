"""HTML reports for the owner of a table. They show what was suppressed, so they must not be published."""

import math

import numpy as np
import polars as pl
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from waymask_files.plots import BLUE, GRID, ORANGE, RED, figure
from waymask_files.report import Block, KeyFigure, KeyFigures, Notice, Paragraph, Plot, Section, Table
from waymask_sdc.tables.audit import TableAudit
from waymask_sdc.tables.layout import TOTAL
from waymask_sdc.tables.tabulation import Tabulation

MOST_LABELS = 45
MOST_LAYERS = 8
MOST_ROWS = 60
_COLOURS = {"empty": "#ffffff", "published": GRID, "secondary": BLUE, "primary": ORANGE}


def tabulation_report(result: Tabulation) -> list[Section]:
    details = result.details
    inner = np.zeros(result.layout.size, bool)
    inner[result.layout.grids[0][(slice(-1),) * len(result.layout.tables[0])]] = True
    first = details.filter(inner[result.layout.reading_order()])
    values = first["value"].to_numpy()
    hidden_share = values[(first["status"] != "published").to_numpy()].sum() / (values.sum() or 1)
    summary: list[Block] = [
        Notice("This report shows suppressed cells. Publish the table, never this page.", "warning"),
        KeyFigures(
            [
                KeyFigure("Cells", details.height, "margins included"),
                KeyFigure("Primary", result.primary, "sensitive in themselves"),
                KeyFigure("Secondary", result.secondary, "suppressed to protect those"),
                KeyFigure("Out of sight", f"{hidden_share:.1%}", "of the total is in suppressed cells"),
            ]
        ),
        Notice(result.guarantee(), "good"),
        Notice(result.caution(), "warning" if result.exposed_by_zeros else "info"),
    ]
    cells = result.explained().with_columns(rule=pl.col("rule").fill_null(""))
    secondary = cells.filter(status="secondary").drop("status", "rule", "low", "high")
    primary = cells.filter(status="primary").drop("status")
    sections = [Section("Result", summary), Section("The pattern", _patterns(result))]
    for heading, rows, caption in (
        ("Secondary cells", secondary.sort("value", descending=True, maintain_order=True), "Largest first."),
        ("Primary cells", primary, "The table is consistent with values from low to high, at the least."),
    ):
        if rows.height:
            sections.append(Section(heading, [Table.of(rows, caption, MOST_ROWS)]))
    return sections


def _patterns(result: Tabulation) -> list[Block]:
    layout, details = result.layout, result.details
    kind = np.zeros(layout.size, int)
    status = details["status"].set((details["status"] == "published") & (details["people"] == 0), "empty")
    kind[layout.reading_order()] = status.cast(pl.Enum(list(_COLOURS))).to_physical().to_numpy()
    blocks: list[Block] = []
    for table, grid in zip(layout.tables, layout.grids, strict=False):
        axes = sorted(range(grid.ndim), key=lambda axis: -grid.shape[axis])
        names, grid = [table[axis] for axis in axes], grid.transpose(axes)
        labels = [[*layout.labels[name], TOTAL] for name in names]
        if grid.ndim < 3:
            blocks.append(_pattern(kind[grid].reshape(len(grid), -1), labels, " by ".join(names)))
            continue
        for layer in range(grid.shape[2])[-MOST_LAYERS:]:
            caption = f"{names[0]} by {names[1]}, for {names[2]}: {labels[2][layer]}"
            blocks.append(_pattern(kind[grid[..., layer]], labels[:2], caption))
        if grid.shape[2] > MOST_LAYERS:
            blocks.append(Paragraph(f"These are the last {MOST_LAYERS} of {grid.shape[2]} layers."))
    return blocks


def _pattern(kinds: np.ndarray, labels: list[list[str]], caption: str) -> Plot:
    """`kinds`, shape (rows, columns), are positions in `_COLOURS`."""
    with figure(7, 1.9 + 0.16 * min(len(kinds), MOST_LABELS)) as drawing:
        axes = drawing.subplots()
        lined = max(kinds.shape) <= 2 * MOST_LABELS
        colours = ListedColormap(list(_COLOURS.values()))
        axes.pcolormesh(kinds, cmap=colours, vmin=0, vmax=3, ec="white", lw=0.5 * lined, rasterized=not lined)
        axes.invert_yaxis()
        axes.set_xticks([])
        for axis, names in zip((axes.yaxis, axes.xaxis), labels, strict=False):
            at = np.arange(len(names))[:: -math.ceil(len(names) / MOST_LABELS)]
            axis.set_ticks(at + 0.5, [names[position][:22] for position in at], fontsize=8)
        axes.tick_params(length=0)
        axes.tick_params(axis="x", rotation=90)
        axes.spines[:].set_visible(False)
        keys = [Patch(fc=colour, ec="#c5cad3", label=name) for name, colour in _COLOURS.items()]
        drawing.legend(handles=keys, loc="outside upper center", ncols=4, fontsize=9)
    return Plot(drawing, caption)


def audit_report(audit: TableAudit) -> list[Section]:
    frame = audit.frame().with_columns(width=pl.col("high") - pl.col("low"))
    summary: list[Block] = [
        Notice(audit.verdict(), "warning" if audit.exposed else "good"),
        KeyFigures([KeyFigure("Suppressed cells", audit.suppressed), KeyFigure("Exposed", audit.exposed)]),
    ]
    bounded = frame.filter(pl.col("width").is_finite())
    if bounded.height:
        with figure(7, 2.8) as drawing:
            axes = drawing.subplots()
            bins = np.digitize(bounded["high"].to_numpy(), edges := _edges(bounded["high"], audit.counts)) - 1
            exposed = bounded["finding"].is_not_null().to_numpy()
            bad, safe = (np.bincount(bins[part], minlength=edges.size) for part in (exposed, ~exposed))
            names = [f"{edge:.3g}" if edge < 1000 else f"{edge:,.0f}" for edge in edges]
            axes.bar(range(edges.size), bad, color=RED, label="exposed", tick_label=names)
            axes.bar(range(edges.size), safe, bottom=bad, color=BLUE, label="not exposed")
            axes.set(xlabel="the most that a cell can be (from this figure up to the next)", ylabel="cells")
            axes.legend()
        summary.append(Plot(drawing, "The upper bounds that a reader can prove."))
    narrowest = frame.sort(pl.col("finding").is_null(), "width", maintain_order=True).drop("width")
    intervals = Table.of(narrowest, "Exposed cells first, then the narrowest intervals.", MOST_ROWS)
    return [Section("Result", summary), Section("Intervals", [intervals])]


def _edges(highs: pl.Series, counts: bool) -> np.ndarray:
    if counts:
        return np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 50, 100, 1000])
    return np.unique(np.quantile(highs.to_numpy(), np.arange(8) / 8, method="lower"))
