"""The frame of every HTML report: one file, no script, no outside request, and all text escaped."""

import base64
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal

import jinja2
import polars as pl

from waymask.output import replacing
from waymask_files._source import FilePath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURE_TEXT = re.compile(r"[-+−±<>≤≥~]?\s?\d[\d.,]*\s?(%|x|×|[a-z]{1,3})?|[-–]")
_NARROW_PLOT_IN = 4.5


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Notice:
    text: str
    level: Literal["info", "good", "warning"] = "info"


@dataclass(frozen=True)
class KeyFigure:
    label: str
    value: object
    note: str = ""


@dataclass(frozen=True)
class KeyFigures:
    figures: Sequence[KeyFigure]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""

    @classmethod
    def of(cls, frame: pl.DataFrame, caption: str = "", most: int = 200) -> "Table":
        if frame.height > most:
            caption = f"{caption} The first {most:,} of {frame.height:,} rows.".strip()
        return cls(frame.columns, frame.head(most).rows(), caption)

    def numeric_columns(self) -> list[bool]:
        """Which columns hold mostly figures, and so are set flush right."""
        columns = ([_shown(row[column]) for row in self.rows] for column in range(len(self.header)))
        return [
            2 * len(list(filter(_FIGURE_TEXT.fullmatch, cells))) > sum(map(bool, cells)) for cells in columns
        ]


@dataclass(frozen=True)
class Plot:
    figure: "Figure"
    caption: str = ""

    @property
    def narrow(self) -> bool:
        return self.figure.get_figwidth() <= _NARROW_PLOT_IN

    def data_url(self) -> str:
        from waymask_files.plots import image_of

        media_type, image = image_of(self.figure)
        return f"data:{media_type};base64,{base64.b64encode(image).decode()}"


Block = Paragraph | Notice | KeyFigures | Table | Plot


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]


def render_report(title: str, sections: Sequence[Section], subtitle: str = "") -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("waymask_files"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(shown=_shown, kind=lambda block: type(block).__name__)
    return environment.get_template("report.html").render(title=title, subtitle=subtitle, sections=sections)


def write_report(path: FilePath, title: str, sections: Sequence[Section], subtitle: str = "") -> None:
    page = render_report(title, sections, subtitle)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _shown(value: object) -> str:
    """A cell as text. Whole numbers under 10,000 have no thousands mark, as they may be years."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}" if abs(int(value)) >= 10_000 else str(value)
    if isinstance(value, Real):
        return "" if math.isnan(value) else f"{value:,.0f}" if abs(float(value)) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)
