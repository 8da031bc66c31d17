"""A person's days, beside what the collector saw of them."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch

from waymask import Study
from waymask_files.plots import INK, RED
from waymask_server.trips import GAP
from waymask_sim.replay import Life
from waymask_sim.reports.words import zone_names

_TINTS = ("#a9d3ec", "#f6d68f", "#a3ddcb", "#e3bcd4", "#c9c3ee", "#d6cbb8")
_BLANK = "#eef0f3"
_Cell = tuple[str, str]  # its text and colour


@dataclass(frozen=True)
class Example:
    """`day` and `week` count from the life's first day."""

    study: Study
    life: Life
    day: int
    week: range

    @classmethod
    def among(cls, study: Study, lives: Sequence[Life]) -> "Example":
        """Of those with the most telling kind of day, the one with the median share of slots sent."""
        interest = [_interest(life) for life in lives]
        best = max(map(max, interest))
        alike = [at for at, days in enumerate(interest) if best in days]
        chosen = sorted(alike, key=lambda at: (lives[at].sent != GAP).mean())[len(alike) // 2]
        life, days = lives[chosen], len(interest[chosen])
        day = max(range(days), key=lambda day: (interest[chosen][day], (life.sent[day] != GAP).sum()))
        first = max(min(day - 3, days - 7), 0)
        return cls(study, life, day, range(first, min(first + 7, days)))

    def date_of(self, day: int) -> date:
        return self.life.first_day + timedelta(day)

    def lived(self, day: int) -> list[_Cell]:
        life, colours = self.life, self._colours()
        names = {place.id: place.name for place in life.places}
        hidden = {place.id: place.name for place in life.places if place.is_hidden}
        any_hidden = next(iter(hidden.values())) if len(hidden) == 1 else "Hidden"
        slots = zip(life.place[day].tolist(), life.true[day].tolist(), life.visited[day], strict=True)
        return [
            (hidden.get(place, any_hidden), RED)
            if visited
            else (names.get(place, ""), colours.get(zone, _BLANK))
            for place, zone, visited in slots
        ]

    def seen(self, day: int) -> list[_Cell]:
        names, colours = zone_names(self.study), self._colours()
        return [
            ("", _BLANK) if at == GAP else (names[at], colours[at]) for at in self.life.sent[day].tolist()
        ]

    def _colours(self) -> dict[int, str]:
        zones = Counter(np.append(self.life.true, self.life.sent).tolist())
        ranked = [zone for zone, _ in zones.most_common() if zone != GAP]
        return {zone: _TINTS[min(rank, len(_TINTS) - 1)] for rank, zone in enumerate(ranked)}


def _interest(life: Life) -> list[tuple[bool, bool]]:
    """For each day: whether it has a hidden visit, and whether other time is spent in several zones."""
    days = zip(life.visited, life.true, strict=True)
    return [(bool(visited.any()), len(set(true[~visited].tolist()) - {GAP}) > 1) for visited, true in days]


def draw_day(fig: FigureBase, example: Example) -> None:
    ax = fig.subplots()
    sent = [
        (f"Zone {text}" if len(text) == 1 else text, colour) for text, colour in example.seen(example.day)
    ]
    _draw_rows(ax, example.study, [example.lived(example.day), sent], 3, inches=6.8)
    ax.set_yticks([0, 1], ["Where they\nwere", "What the\ncollector saw"], color=INK)
    seen = "a label that was sent" if example.study.has_labels else "one colour a zone"
    keys = {"a visit to a hidden place": RED, "a gap: nothing is sent": _BLANK, seen: _TINTS[0]}
    handles = [Patch(color=colour, label=text) for text, colour in keys.items()]
    fig.legend(handles=handles, loc="outside lower center", ncols=3, fontsize=9)


def draw_week(fig: FigureBase, example: Example, seen: bool) -> None:
    ax = fig.subplots()
    rows = [example.seen(day) if seen else example.lived(day) for day in example.week]
    _draw_rows(ax, example.study, rows, 6, inches=3.7)
    ax.set_yticks(range(len(rows)), [f"{example.date_of(day):%a}" for day in example.week])
    ax.set_title("What the collector saw" if seen else "Where they were")


def _draw_rows(ax: Axes, study: Study, rows: list[list[_Cell]], tick_hours: int, inches: float) -> None:
    slots = study.calendar.slots
    for row, cells in enumerate(rows):
        start = 0
        for (text, colour), run in groupby(cells):
            length = len(list(run))
            ax.barh(row, length, 0.84, start, color=colour, edgecolor="white", linewidth=1)
            fits = 0.075 * len(text) < inches * length / slots
            if text and (fits or len(rows) <= 2 < 96 / slots):
                text = text if fits else textwrap.fill(text[:18], 9)
                ink, turn = "white" if colour == RED else INK, 0 if fits else 90
                ax.text(
                    start + length / 2, row, text, ha="center", va="center", size=8, color=ink, rotation=turn
                )
            start += length
    ticks = range(0, slots + 1, max(tick_hours * slots // 24, 1))
    ax.set_xticks(ticks, map(study.calendar.clock_of, ticks), fontsize=8.5)
    ax.set(xlim=(0, slots), ylim=(len(rows) - 0.5, -0.5))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
