"""What lies over a screen: a sheet that asks or explains, and a line that reports."""

from collections.abc import Sequence

from kivy.animation import Animation
from kivy.clock import Clock
from kivy.graphics import Color, PopMatrix, PushMatrix, Rectangle, Rotate
from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.anchorlayout import AnchorLayout

from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column, Row, Text
from waymask_app.widgets.controls import Action, Tap, button
from waymask_app.widgets.icons import Icon

MOST_LETTERS = 600
_TOAST_S = 4


class Sheet(AnchorLayout):
    """It takes every touch. A choice, or a touch outside it, closes it."""

    def __init__(
        self, title: str, text: str, choices: Sequence[tuple[str, Action]], tone: theme.Tone, dismiss: str
    ) -> None:
        super().__init__(anchor_y="bottom", padding=dp(8))
        with self.canvas.before:
            Color(*theme.INK[:3], 0.45)
            self._shade = Rectangle(size=self.size)
        text = text if len(text) <= MOST_LETTERS else f"{text[:MOST_LETTERS]}…"
        self._panel = Column(
            Text(title, 20, bold=True),
            Text(text, 14, theme.MUTED, padding=(0, 0, 0, dp(6))),
            *(self._choice(label, action, tone, quiet=len(choices) > 1) for label, action in choices),
            button(dismiss, self.close, theme.GREY, quiet=True),
            gap=8,
            pad=20,
            fill=theme.SURFACE,
            radius=24,
        )
        self.add_widget(self._panel)

    def _choice(self, label: str, action: Action, tone: theme.Tone, quiet: bool) -> Tap:
        def choose() -> None:
            self.close()
            action()

        return button(label, choose, tone, quiet)

    def close(self) -> None:
        if self.parent:
            self.parent.remove_widget(self)

    def on_size(self, *_: object) -> None:
        self._shade.size = self.size

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if not super().on_touch_down(touch) and not self._panel.collide_point(*touch.pos):
            self.close()
        return True


class Spinner(Icon):
    def __init__(self, colour: theme.Colour) -> None:
        super().__init__("spinner", colour, 18)
        with self.canvas.before:
            PushMatrix()
            self._turn = Rotate()
        with self.canvas.after:
            PopMatrix()
        Clock.schedule_interval(self._spin, 1 / 30)

    def _spin(self, seconds: float) -> bool:
        self._turn.origin, self._turn.angle = self.center, (self._turn.angle - 360 * seconds) % 360
        return self.get_root_window() is not None


class Toast(AnchorLayout):
    """One line near the bottom, which touches pass through."""

    def __init__(self) -> None:
        super().__init__(anchor_y="bottom", padding=(dp(theme.MARGIN), dp(80)))
        self._expiry = Clock.create_trigger(self.hide, _TOAST_S)
        self.line = Text("")

    def show(self, text: str, busy: bool = False) -> None:
        """While `busy` it stays, and fades in, so that quick work shows nothing."""
        self.hide()
        self.line = Text(text, theme.SMALL, theme.SURFACE)
        symbol = Spinner(theme.SURFACE) if busy else Icon("check", theme.SURFACE, 18)
        box = Row(symbol, self.line, gap=10, pad=14, fill=theme.INK, radius=14, opacity=int(not busy))
        self.add_widget(box)
        if busy:
            Animation(opacity=1, duration=0.4, transition="in_quint").start(box)
        else:
            self._expiry()

    def hide(self, *_: object) -> None:
        self._expiry.cancel()
        self.clear_widgets()
