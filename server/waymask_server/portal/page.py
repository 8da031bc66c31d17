"""The portal's one page."""

import decimal
import functools
import math
from collections.abc import Sequence
from datetime import date
from typing import Any

import jinja2

from waymask.study import Study

_DOWNLOADS = {
    "flows.csv": ("CSV", "Every flow, with its share"),
    "flows.parquet": ("Parquet", "The same columns"),
    "flows.geojson": ("GeoJSON", "Flow lines for a GIS"),
    "publication.json": ("Summary", "Settings, cost and scale, as JSON"),
    "flowmap-locations.csv": ("Locations for flowmap.blue", "CSV"),
    "flowmap-flows.csv": ("Flows for flowmap.blue", "CSV"),
    "flows-by-time.csv": ("Flows by time", "CSV"),
    "draws.csv": ("Replicates", "CSV, for a model's uncertainty"),
}


def render_page(
    study: Study, epochs: Sequence[int], summary: dict[str, Any] | None, spent: tuple[float, float]
) -> str:
    """`summary` is that of the publication to show, if there is one."""
    epsilon = summary["epsilon"] if summary else study.epsilon / study.epochs
    delta = summary["delta"] if summary else study.delta / study.epochs
    return _template().render(
        study=study,
        summary=summary,
        span=_span(study.start, study.days_of(study.epochs - 1)[1]),
        epochs={epoch: _span(*study.days_of(epoch)) for epoch in epochs},
        epsilon=epsilon,
        delta=delta,
        factor=math.ceil(100 * math.exp(min(epsilon, 30))) / 100,
        spent_epsilon=spent[0],
        spent_delta=spent[1],
        downloads={name: words for name, words in _DOWNLOADS.items() if summary and name in summary["files"]},
    )


def _rounded_up(loss: float) -> str:
    """To four digits, so that the page never promises more than holds."""
    upwards = decimal.Context(prec=4, rounding=decimal.ROUND_CEILING)
    return f"{float(upwards.create_decimal(repr(loss))):,g}"


def _span(first: date, last: date) -> str:
    start = f"{first.day} {first:%b}" + (f" {first.year}" if first.year != last.year else "")
    return f"{start} to " * (first != last) + f"{last.day} {last:%b %Y}"


@functools.cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("waymask_server.portal")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["figure"] = lambda value, digits=3: f"{float(f'{value:.{digits}g}'):,.12g}"
    environment.filters["up"] = _rounded_up
    return environment.get_template("page.html")
