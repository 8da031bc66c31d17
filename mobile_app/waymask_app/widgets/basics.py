"""Text, and the boxes that hold it. Each is as tall as what it holds."""

import functools
from typing import Any

from kivy.core.text import Label as CoreLabel
from kivy.graphics import Color, Rectangle, SmoothRoundedRectangle
from kivy.graphics.texture import Texture
from kivy.metrics import dp, sp
from kivy.uix.boxlayout import BoxLayout
from kivy.uix.label import Label
from kivy.uix.widget import Widget

from waymask_app.widgets import theme
from waymask_app.widgets.icons import Icon
from waymask_app.widgets.theme import Colour, Tone

Padding = float | tuple[float, ...]


class Text(Label):
    """Never markup, so a name is shown as it was typed. It wraps, or with `one_line` ends in dots."""

    def __init__(
        self,
        text: str,
        size_sp: float = theme.BODY,
        colour: Colour = theme.INK,
        one_line: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            text=text,
            markup=False,
            font_size=sp(size_sp),
            color=colour,
            line_height=1 if one_line else 1.12,
            shorten=one_line,
            shorten_from="right",
            size_hint_y=None,
            size=(0, sp(size_sp)),
            pos_hint={"center_y": 0.5},
            **options,
        )

    def on_width(self, *_: object) -> None:
        self.text_size = (int(self.width), None)

    def texture_update(self, *_: object) -> None:
        if self.width > self.font_size:  # not before it is laid out
            super().texture_update()
            self.height = self.texture_size[1]


def note(text: str, **options: Any) -> Text:
    return Text(text, theme.SMALL, theme.MUTED, **options)


def heading(text: str) -> Text:
    return Text(text, theme.HEADING, bold=True, padding=(0, dp(6), 0, 0))


@functools.lru_cache(maxsize=512)
def lettering(text: str, size_sp: float, bold: bool = False, most_width: int | None = None) -> CoreLabel:
    """One line in white, for drawing on a canvas."""
    label = CoreLabel(text=text, font_size=sp(size_sp), bold=bold, shorten_from="right", split_str="")
    if most_width and label.get_extents(text)[0] > most_width:
        label.options["shorten"], label.text_size = True, (most_width, None)
    label.refresh()
    return label


def draw_text(label: CoreLabel, x: float, y: float, colour: Colour, anchor: float = 0) -> None:
    """Centred on y, in the canvas that is open. `anchor` runs from 0, starting at x, to 1, ending there."""
    texture: Texture = label.texture
    Color(*colour)
    corner = (round(x - anchor * texture.width), round(y - texture.height / 2))
    Rectangle(texture=texture, pos=corner, size=texture.size)


def draw_box(x: float, y: float, width: float, height: float, colour: Colour, radius_dp: float) -> None:
    Color(*colour)
    SmoothRoundedRectangle(pos=(x, y), size=(width, height), radius=[dp(radius_dp)])


class Row(BoxLayout):
    """Children that are None are left out. With `fill`, it has a rounded background."""

    def __init__(
        self,
        *children: Widget | None,
        gap: float = theme.GAP,
        pad: Padding = 0,
        fill: Colour | None = None,
        radius: float = theme.RADIUS,
        least_height: float = 0,
        **options: Any,
    ) -> None:
        padding = [dp(side) for side in pad] if isinstance(pad, tuple) else dp(pad)
        self._least_height = dp(least_height)
        options = {
            "size_hint_y": None,
            "height": self._least_height,
            "pos_hint": {"center_y": 0.5},
            **options,
        }
        super().__init__(spacing=dp(gap), padding=padding, **options)
        if fill:
            with self.canvas.before:
                self.fill = Color(*fill)
                self._background = SmoothRoundedRectangle(radius=[dp(radius)])
            self.bind(pos=self._place_background, size=self._place_background)
        self.add(*children)

    def add(self, *children: Widget | None) -> None:
        for child in children:
            if child is not None:
                self.add_widget(child)

    def hold(self, *children: Widget | None) -> None:
        """In the place of what it held."""
        self.clear_widgets()
        self.add(*children)

    def on_minimum_height(self, *_: object) -> None:
        if self.size_hint_y is None:
            self.height = max(self.minimum_height, self._least_height)

    def _place_background(self, *_: object) -> None:
        self._background.pos, self._background.size = self.pos, self.size


class Column(Row):
    def __init__(self, *children: Widget | None, **options: Any) -> None:
        super().__init__(*children, orientation="vertical", **options)


def card(*children: Widget | None, gap: float = theme.GAP, pad: Padding = theme.MARGIN) -> Column:
    return Column(*children, gap=gap, pad=pad, fill=theme.SURFACE)


def badge(icon: str, tone: Tone, size_dp: float = 38, **options: Any) -> Row:
    inner = round(size_dp * 0.27) * 2
    return Row(
        Icon(icon, tone.strong, inner),
        pad=(size_dp - inner) / 2,
        fill=tone.soft,
        radius=size_dp * 0.32,
        size_hint_x=None,
        width=dp(size_dp),
        **options,
    )


def titled(title: str, detail: str, one_line: bool = False, colour: Colour = theme.INK) -> Column:
    return Column(
        Text(title, colour=colour, one_line=one_line, bold=True),
        note(detail, one_line=one_line) if detail else None,
        gap=2,
    )


def point(icon: str, title: str, detail: str, tone: Tone = theme.BLUE) -> Row:
    return Row(badge(icon, tone, pos_hint={"top": 1}), titled(title, detail))


def notice(text: str, tone: Tone = theme.BLUE, icon: str = "info") -> Row:
    symbol = Icon(icon, tone.strong, 18, pos_hint={"top": 1})
    return Row(symbol, Text(text, theme.SMALL, tone.strong), gap=10, pad=12, fill=tone.soft, radius=12)


def figures(*pairs: tuple[str, str]) -> Row:
    """Large values side by side, each above its name."""
    return Row(
        *(
            Column(Text(value, 22, one_line=True, bold=True), note(name), gap=0, pos_hint={"top": 1})
            for value, name in pairs
        ),
        gap=8,
    )


def emptiness(icon: str, title: str, detail: str) -> Column:
    return Column(
        badge(icon, theme.BLUE, 56, pos_hint={"center_x": 0.5}),
        Text(title, theme.HEADING, bold=True, halign="center"),
        note(detail, halign="center"),
        gap=8,
        pad=(16, 16),
    )


class Bar(Widget):
    """How far something has come, from 0 to 1."""

    def __init__(self, share: float, tone: Tone = theme.BLUE) -> None:
        self._share, self._tone = min(max(share, 0), 1), tone
        super().__init__(size_hint_y=None, height=dp(6))
        self.bind(pos=self._draw, size=self._draw)

    def _draw(self, *_: object) -> None:
        self.canvas.clear()
        with self.canvas:
            draw_box(self.x, self.y, self.width, self.height, self._tone.soft, 3)
            draw_box(self.x, self.y, max(self.width * self._share, dp(6)), self.height, self._tone.strong, 3)
