"""Figures and names as a reader sees them."""

import math
from string import ascii_uppercase

from waymask import Study

NOT_FOR_PUBLICATION = (
    "Not for publication. This report is made from true traces, without noise: it shows or gives away "
    "where real people were, and what they hid. Keep it as you keep the traces."
)


def percent(share: float) -> str:
    if math.isnan(share):
        return "–"
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def decimal(value: float) -> str:
    return "–" if math.isnan(value) else f"{round(value, 2) + 0:.2f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def people(count: int) -> str:
    return counted(count, "person", "people")


def zone_names(study: Study) -> list[str]:
    """The zones' own names, unless they are codes too long for a map."""
    ids = [zone.id for zone in study.zones]
    if study.has_labels or max(map(len, ids)) <= 12:
        return ids
    return list(ascii_uppercase[: len(ids)]) if len(ids) <= 26 else [f"Z{n + 1}" for n in range(len(ids))]
