"""One look for every plot. The palette stays distinct for colour-blind readers (after Okabe and Ito)."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

INK, MUTED, GRID = "#1c2430", "#667085", "#e4e7ec"
BLUE, ORANGE, GREEN, RED, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, "#56b4e9", "#7a6a53", "#98a2b3")
SEQUENTIAL = LinearSegmentedColormap.from_list("waymask", ["#f2f7fb", "#56b4e9", BLUE, "#0b2a45"])

_MOST_SVG_BYTES = 400_000
_STYLE: Any = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": "#c5cad3",
    "axes.labelcolor": MUTED,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "lines.linewidth": 2,
    "svg.hashsalt": "waymask",
}


@contextmanager
def figure(width_in: float = 7, height_in: float = 3.5) -> Iterator[Figure]:
    """A figure in the reports' style. Draw on it inside the block."""
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(width_in, height_in), layout="constrained")


def image_of(plot: Figure) -> tuple[str, bytes]:
    """The media type and bytes of a plot: SVG, or PNG where it has too many marks for that."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
        if svg.tell() <= _MOST_SVG_BYTES:
            return "image/svg+xml", svg.getvalue()
        plot.savefig(png := io.BytesIO(), format="png", dpi=200)
        return "image/png", png.getvalue()
