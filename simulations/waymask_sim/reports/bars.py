"""The comparison's plots."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from waymask_files.plots import BLUE, INK, ORANGE, PALETTE, RED
from waymask_sim.compare import Comparison, Score
from waymask_sim.compare.attackers import ATTACKERS
from waymask_sim.compare.defences import DEFENCES
from waymask_sim.reports.words import percent

_GREY = PALETTE[-1]
_LINES = {"naive": _GREY, "hybrid": ORANGE, "adaptive": BLUE}
_ALARM = LinearSegmentedColormap.from_list("alarm", ["#fdf6f0", RED]).with_extremes(bad="white")


def draw_headline(fig: Figure, result: Comparison) -> None:
    left, right = fig.subplots(1, 2, sharey=True)
    scores, rows = list(result.scores.values()), np.arange(len(result.scores))
    _bars(left, rows - 0.2, [score.sent for score in scores], BLUE, "slots sent")
    _bars(left, rows + 0.2, [score.trips_kept for score in scores], "#a9d3ec", "trips kept")
    _bars(right, rows - 0.2, [score.breaches("own") for score in scores], RED, "to the person's own chain")
    _bars(right, rows + 0.2, [score.worst for score in scores], "#f0b48a", "to the best of four attackers")
    for ax, title in ((left, "Shared (more is better)"), (right, "Hidden visits exposed (less is better)")):
        ax.set_title(title)
        ax.legend(loc="lower right", fontsize=9)
    left.set_yticks(rows, [DEFENCES[name].title for name in result.scores], color=INK)
    left.get_yticklabels()[-1].set_fontweight("bold")
    left.set_ylim(len(rows) - 0.45, -0.55)


def _bars(ax: Axes, rows: np.ndarray, shares: list[float], colour: str, label: str) -> None:
    bars = ax.barh(rows, np.nan_to_num(shares), 0.38, color=colour, label=label)
    ax.bar_label(bars, list(map(percent, shares)), padding=3, fontsize=8.5)
    ax.set(xlim=(0, 1.15), xticks=[])
    ax.tick_params(length=0)
    ax.spines["bottom"].set_visible(False)


def draw_breaches(fig: Figure, result: Comparison) -> None:
    ax = fig.subplots()
    table = np.array([[score.breaches(name) for name in ATTACKERS] for score in result.scores.values()])
    ax.pcolormesh(table, cmap=_ALARM, vmin=0, vmax=1, edgecolors="white", linewidth=2)
    for (row, column), share in np.ndenumerate(table):
        colour = "white" if share > 0.7 else INK
        ax.text(column + 0.5, row + 0.5, percent(share), ha="center", va="center", color=colour)
    ax.set_xticks(np.arange(len(ATTACKERS)) + 0.5, [title for title, _ in ATTACKERS.values()], color=INK)
    ax.set_yticks(np.arange(len(table)) + 0.5, [DEFENCES[name].title for name in result.scores], color=INK)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)


def draw_sweep(fig: Figure, setting: str, values: dict[str, dict[str, Score]]) -> None:
    axes = fig.subplots(1, 3, sharey=True)
    for name, colour in _LINES.items():
        scores = [scores[name] for scores in values.values()]
        shares = [(score.sent, score.trips_kept, score.breaches("better")) for score in scores]
        for ax, line in zip(axes, np.transpose(shares), strict=True):
            ax.plot(list(values), line, "o-", color=colour, label=DEFENCES[name].title, ms=5, clip_on=False)
    for ax, title in zip(axes, ("Slots sent", "Trips kept", "Visits exposed"), strict=True):
        ax.set(title=title, xlabel=setting, ylim=(0, 1), xlim=(-0.2, len(values) - 0.8))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(axis="y")
    fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, fontsize=9)
