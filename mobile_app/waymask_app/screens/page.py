"""What every screen has: a title, a part that stays in place, a body that scrolls, and buttons below."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kivy.effects.scroll import ScrollEffect
from kivy.metrics import dp
from kivy.uix.scrollview import ScrollView
from kivy.uix.widget import Widget

from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column, Row, Text
from waymask_app.widgets.controls import icon_button

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp

Parts = Iterable[Widget | None]


class Page(Column):
    title = ""

    def __init__(self, app: "WaymaskApp") -> None:
        self.app = app
        self._drawn: object = self
        self._header = Row(gap=0)
        self._pinned = Column(pad=(theme.MARGIN, 0))
        self._body = Column(pad=(theme.MARGIN, 4, theme.MARGIN, theme.MARGIN))
        self._footer = Column(gap=8)
        self.scroller = ScrollView(
            do_scroll_x=False,
            effect_cls=ScrollEffect,
            bar_color=theme.FAINT,
            bar_inactive_color=theme.LINE,
            bar_width=dp(3),
            bar_margin=dp(3),
            scroll_wheel_distance=dp(48),
        )
        self.scroller.add_widget(self._body)
        self._kept_offset: float | None = None
        self._body.bind(height=self._keep_offset)
        self.scroller.bind(height=self._keep_offset, on_scroll_start=self._free_offset)
        super().__init__(self._header, self._pinned, self.scroller, self._footer, gap=0, size_hint_y=1)

    def shown(self) -> object:
        """All that the page depends on. It is drawn anew when this changes."""
        return None

    def action(self) -> Widget | None:
        """Beside the title."""
        return None

    def pinned(self) -> Parts:
        return ()

    def body(self) -> Parts:
        return ()

    def footer(self) -> Parts:
        return ()

    def update(self) -> None:
        if (shown := self.shown()) != self._drawn:
            self._drawn = shown
            self._draw()

    def change(self, **values: object) -> None:
        """Set what the person has picked on this page."""
        for name, value in values.items():
            setattr(self, name, value)
        self.update()

    def close(self) -> None:
        self.app.close(self)

    @property
    def _overflow(self) -> float:
        return max(self._body.height - self.scroller.height, 1)

    def _keep_offset(self, *_: object) -> None:
        """Kivy keeps the share that is scrolled, so a page that grows would move under the finger."""
        if self._body.height <= self.scroller.height:
            self.scroller.scroll_y = 1
        elif self._kept_offset is not None:
            self.scroller.scroll_y = max(1 - self._kept_offset / self._overflow, 0)

    def _free_offset(self, *_: object) -> None:
        self._kept_offset = None

    def _draw(self) -> None:
        self._kept_offset = (1 - self.scroller.scroll_y) * self._overflow
        if self in self.app.pages[1:]:
            title = Text(self.title, 19, one_line=True, bold=True)
            bar = Row(
                icon_button("Back", "back", self.close), title, gap=2, pad=(4, 0, 16, 0), least_height=56
            )
        else:
            title = Text(self.title, theme.TITLE, one_line=True, bold=True)
            bar = Row(title, self.action(), pad=(theme.MARGIN, 0), least_height=60)
        self._header.hold(bar if self.title else None)
        for box in (self._pinned, self._body, self._footer):
            box.clear_widgets()
        self._pinned.add(*self.pinned())
        self._body.add(*self.body())
        self._footer.add(*self.footer())
        self._pinned.padding[3] = dp(8 if self._pinned.children else 0)
        self._footer.padding = [dp(theme.MARGIN), dp(theme.GAP if self._footer.children else 0)]
