"""What can be tapped or typed into."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from kivy.metrics import dp, sp
from kivy.uix.behaviors import ButtonBehavior
from kivy.uix.textinput import TextInput
from kivy.uix.widget import Widget

from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column, Row, Text, badge, titled
from waymask_app.widgets.icons import Icon
from waymask_app.widgets.theme import Colour, Tone

Action = Callable[[], object]
Value = TypeVar("Value")


class Tap(ButtonBehavior, Row):
    """`name` says what it does, also where it shows only an icon."""

    def __init__(self, name: str, action: Action, *children: Widget | None, **options: Any) -> None:
        super().__init__(**options)
        self.name, self._action = name, action
        self.add(*children)

    def on_state(self, *_: object) -> None:
        self.opacity = 0.6 if self.state == "down" else 1

    def on_release(self) -> None:
        if not self.last_touch.is_mouse_scrolling:
            self._action()


def button(label: str, action: Action, tone: Tone = theme.BLUE, quiet: bool = False) -> Tap:
    ink, fill = (tone.strong, tone.soft) if quiet else (theme.SURFACE, tone.strong)
    text = Text(label, colour=ink, one_line=True, bold=True, halign="center")
    return Tap(label, action, text, pad=(8, 0), fill=fill, radius=14, least_height=48)


def icon_button(
    name: str, icon: str, action: Action, colour: Colour = theme.INK, fill: Colour | None = None
) -> Tap:
    symbol = Icon(icon, colour, 20)
    return Tap(name, action, symbol, pad=12, fill=fill, radius=22, size_hint_x=None, width=dp(44))


def pill(label: str, icon: str, action: Action) -> Tap:
    """A screen's own action, beside its title."""
    text = Text(label, theme.SMALL, theme.BLUE.strong, one_line=True, bold=True)
    width = dp(50) + sp(7.5 * len(label))
    return Tap(
        label,
        action,
        Icon(icon, theme.BLUE.strong, 18),
        text,
        gap=4,
        pad=(12, 0, 4, 0),
        fill=theme.BLUE.soft,
        radius=20,
        least_height=40,
        size_hint_x=None,
        width=width,
    )


def item(
    icon: str, title: str, detail: str, action: Action, tone: Tone = theme.BLUE, one_line: bool = False
) -> Tap:
    """A line of a list, which leads somewhere."""
    words = titled(title, detail, one_line, tone.strong if tone is theme.RED else theme.INK)
    return Tap(title, action, badge(icon, tone), words, Icon("next", theme.FAINT, 16), pad=(12, 9))


def listing(*items: Widget | None) -> Column:
    return Column(*items, gap=0, pad=(0, 4), fill=theme.SURFACE)


def option(title: str, detail: str, chosen: bool, action: Action, tone: Tone = theme.BLUE) -> Tap:
    """One of several, of which one is chosen."""
    mark = Icon("chosen", tone.strong) if chosen else Icon("ring", theme.FAINT)
    words = titled(title, detail, colour=tone.strong if chosen else theme.INK)
    return Tap(title, action, mark, words, pad=(12, 10), fill=tone.soft if chosen else None, radius=12)


def switch(title: str, detail: str, on: bool, action: Action) -> Tap:
    knob = Row(fill=theme.SURFACE, radius=10, least_height=20, size_hint_x=None, width=dp(20))
    track = Row(
        knob,
        pad=(21 if on else 3, 3, 3, 3),
        fill=theme.BLUE.strong if on else theme.FAINT,
        radius=13,
        size_hint_x=None,
        width=dp(44),
    )
    return Tap(title, action, titled(title, detail), track, least_height=44)


def segments(
    labels: Mapping[Value, str], chosen: Collection[Value], choose: Callable[[Value], object]
) -> Row:
    def segment(value: Value) -> Tap:
        ink, fill = (theme.SURFACE, theme.BLUE.strong) if value in chosen else (theme.MUTED, None)
        text = Text(labels[value], theme.SMALL, ink, one_line=True, bold=True, halign="center")
        return Tap(labels[value], lambda: choose(value), text, fill=fill, radius=10, least_height=40)

    return Row(*map(segment, labels), gap=2, pad=3, fill=theme.GREY.soft, radius=13)


def stepper(name: str, value: str, step: Callable[[int], object]) -> Row:
    shown = Text(value, one_line=True, bold=True, halign="center")
    less = icon_button(f"{name}: earlier", "minus", lambda: step(-1), theme.BLUE.strong)
    more = icon_button(f"{name}: later", "plus", lambda: step(1), theme.BLUE.strong)
    return Row(Text(name, colour=theme.MUTED, one_line=True), less, shown, more, gap=0)


class Field(Row):
    """One line of typing. The keyboard is asked not to suggest, so that it learns no place's name."""

    def __init__(self, name: str, text: str = "", fill: Colour = theme.SURFACE) -> None:
        self.name = name
        self.input = TextInput(
            text=text,
            hint_text=name,
            multiline=False,
            write_tab=False,
            keyboard_suggestions=False,
            font_size=sp(theme.BODY),
            foreground_color=theme.INK,
            hint_text_color=theme.MUTED,
            cursor_color=theme.BLUE.strong,
            background_color=theme.CLEAR,
            padding=(0, (dp(48) - sp(18)) / 2, 0, 0),
            size_hint_y=None,
            height=dp(48),
        )
        super().__init__(self.input, pad=(14, 0), fill=fill, radius=14)
        self.input.bind(width=self._show_start)

    def _show_start(self, *_: object) -> None:
        if not self.input.focus:
            self.input.cursor, self.input.scroll_x = (0, 0), 0

    @property
    def value(self) -> str:
        return self.input.text.strip()
