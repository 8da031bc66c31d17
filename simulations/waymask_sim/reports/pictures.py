"""Pictures for a README."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image


def save_small(fig: Figure, path: Path) -> None:
    """A PNG with a palette, which is a third of the size."""
    fig.savefig(full := io.BytesIO(), format="png", dpi=170)
    Image.open(full).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)
