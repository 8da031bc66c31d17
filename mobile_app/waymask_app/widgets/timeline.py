"""One day as two columns: what happened, and what a study sees."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kivy.clock import Clock
from kivy.graphics import Color, Rectangle
from kivy.metrics import dp, sp
from kivy.uix.widget import Widget

from waymask import Place, Slot
from waymask_app.widgets import theme
from waymask_app.widgets.basics import draw_box, draw_text, lettering
from waymask_app.widgets.icons import draw_icon

AXIS_DP, GUTTER_DP = 40, 6


@dataclass(frozen=True)
class Block:
    label: str
    tone: theme.Tone = theme.GREY
    icon: str | None = None


def happened(slot: Slot, places: Mapping[int, Place]) -> Block:
    place = places.get(slot.place or 0)
    if not place:
        return Block("No known place")
    return Block(place.name, theme.BLUE if place.is_shared else theme.tone_of(place), theme.icon_of(place))


def seen(slot: Slot, places: Mapping[int, Place], joined: bool) -> Block:
    """Every gap looks the same, as it does to the study."""
    if slot.state == "open":
        return Block("Not decided yet", theme.Tone(theme.MUTED, theme.BACKGROUND))
    if joined and slot.zone is not None:
        return Block(f"Zone {slot.zone + 1}", theme.GREEN, "zone")
    if not joined and (place := places.get(slot.released or 0)):
        return Block(f"Zone of {place.name}", theme.GREEN, "zone")
    return Block("Nothing")


class Timeline(Widget):
    """Slots run downwards, and equal neighbours join into one block."""

    def __init__(self, slots: Sequence[Slot], places: Mapping[int, Place], joined: bool) -> None:
        self.columns = (
            [happened(slot, places) for slot in slots],
            [seen(slot, places, joined) for slot in slots],
        )
        self._clocks, self._slot_height = [slot.clock for slot in slots], round(sp(22))
        super().__init__(size_hint_y=None, height=len(slots) * self._slot_height)
        draw = Clock.create_trigger(self._draw, -1)
        self.bind(pos=draw, size=draw)

    def _draw(self, *_: object) -> None:
        self.canvas.clear()
        width = (self.width - dp(AXIS_DP + GUTTER_DP)) / 2
        with self.canvas:
            for at in range(0, len(self._clocks), 2):
                y = self.top - at * self._slot_height
                draw_text(lettering(self._clocks[at], theme.TINY), self.x, y - dp(9), theme.MUTED)
                Color(*theme.LINE)
                Rectangle(pos=(self.x, round(y)), size=(dp(AXIS_DP - 6), 1))
            for side, blocks in enumerate(self.columns):
                x, top = self.x + dp(AXIS_DP) + side * (width + dp(GUTTER_DP)), self.top
                for block, run in itertools.groupby(blocks):
                    height = len(list(run)) * self._slot_height
                    self._draw_block(block, x, top, width, height)
                    top -= height

    def _draw_block(self, block: Block, x: float, top: float, width: float, height: float) -> None:
        draw_box(x, top - height + dp(1), width, height - dp(2), block.tone.soft, 6)
        middle, indent = top - self._slot_height / 2, dp(24 if block.icon else 8)
        if block.icon:
            draw_icon(block.icon, x + dp(13), middle, 14, block.tone.strong)
        label = lettering(block.label, 12, bool(block.icon), max(int(width - indent - dp(4)), 30))
        draw_text(label, x + indent, middle, block.tone.strong)
