"""Flows on a map of the zones, or on a ring of labels. Maps that stand together share one scale."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path

from waymask import Study
from waymask_files.plots import BLUE, GREEN, INK, MUTED, ORANGE
from waymask_sim.flows import shares
from waymask_sim.replay import Outcome
from waymask_sim.reports.words import zone_names

_MOST_LINES, _MOST_NAMES = 120, 30
_WIDEST_PT = 7


def draw_stages(axes: Iterable[Axes], outcome: Outcome) -> None:
    """True, collected and published flows, on three `axes`. Noise is not drawn as if it were flows."""
    published = 0 * outcome.published if outcome.too_few else outcome.published
    tables = [shares(flows + flows.T) for flows in (outcome.stages.true, outcome.stages.collected, published)]
    largest = max(table.max() for table in tables) or 1
    titles = ("True flows", "Collected, after masking", f"Published, at ε = {outcome.study.epsilon:g}")
    for ax, table, title, colour in zip(axes, tables, titles, (GREEN, ORANGE, BLUE), strict=True):
        _draw_flows(ax, outcome.study, table / largest, colour)
        ax.set_title(title, loc="center")
    if outcome.too_few:
        box = {"facecolor": "#fff5e0", "edgecolor": ORANGE, "boxstyle": "round,pad=0.7"}
        text = "Too few people:\nmostly noise, so not drawn"
        ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", bbox=box, zorder=5)


def _draw_flows(ax: Axes, study: Study, weights: np.ndarray, colour: str) -> None:
    """`weights`, shape (zones, zones), are symmetric and at most 1."""
    if study.has_labels:
        centres = 1j * np.exp(-2j * np.pi * np.arange(len(study.zones)) / len(study.zones))
        ax.set(xlim=(-1.35, 1.35), ylim=(-1.2, 1.2))
    else:
        centres = _flat(study, np.array([(zone.lon, zone.lat) for zone in study.zones]))
        for ring in (_flat(study, np.array(ring)) for zone in study.zones for ring in zone.rings):
            ax.add_patch(Polygon(np.c_[ring.real, ring.imag], facecolor="#eef0f3", edgecolor="white", lw=1.5))
        ax.margins(0.01)
    pairs = np.transpose(np.triu(weights).nonzero())
    for origin, destination in pairs[np.argsort(weights[*pairs.T])[-_MOST_LINES:]]:
        start, end, weight = centres[origin], centres[destination], weights[origin, destination]
        bend = np.array([start, (start + end) / 2 + 0.13j * (end - start), end])
        curve = Path(np.c_[bend.real, bend.imag], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        style = {"linewidth": _WIDEST_PT * weight, "alpha": 0.3 + 0.6 * weight}
        ax.add_patch(PathPatch(curve, fill=False, color=colour, **style))
    if len(centres) <= _MOST_NAMES:
        for centre, name in zip(centres, zone_names(study), strict=True):
            shape = "circle,pad=0.2" if len(name) == 1 else "round,pad=0.2"
            box = {"facecolor": "white", "edgecolor": MUTED, "linewidth": 0.4, "boxstyle": shape}
            ax.text(
                centre.real, centre.imag, name[:16], ha="center", va="center", size=7, color=INK, bbox=box
            )
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.set_axis_off()


def _flat(study: Study, corners: np.ndarray) -> np.ndarray:
    """Longitudes and latitudes (points, 2) as complex numbers in equal units."""
    first = study.zones[0]
    east = ((corners[:, 0] - first.lon + 180) % 360 - 180) * math.cos(math.radians(first.lat or 0))
    return east + 1j * corners[:, 1]
