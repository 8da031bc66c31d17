"""The frame round the screens: which one is shown, and how they reach the Guard.

The interface's thread never calls the Guard. It draws from a `Snapshot`, which a worker reads
after every action and on a timer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from kivy.app import App
from kivy.base import ExceptionHandler, ExceptionManager
from kivy.clock import Clock, mainthread
from kivy.core.window import Window
from kivy.metrics import dp
from kivy.uix.behaviors import FocusBehavior
from kivy.uix.floatlayout import FloatLayout
from kivy.uix.widget import Widget

from waymask import Guard
from waymask_app.devices import Device
from waymask_app.faults import explain
from waymask_app.screens import TABS, Page, Welcome
from waymask_app.snapshot import Snapshot
from waymask_app.tiles import Tiles
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column, Row, Text, emptiness
from waymask_app.widgets.controls import Action, Tap
from waymask_app.widgets.icons import Icon
from waymask_app.widgets.overlays import Sheet, Toast
from waymask_app.worker import Worker

_BACK_KEY = 27


@dataclass(frozen=True)
class Workers:
    """Apart, so that choosing never waits for a file, a preview or the network."""

    choices: Worker
    errands: Worker
    previews: Worker
    uploads: Worker


class WaymaskApp(App, ExceptionHandler):
    title = "Waymask"
    guard: Guard
    now: Snapshot

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device
        self.workers = Workers(Worker(), Worker(), Worker(), Worker())
        self.tiles: Tiles | None = None
        self.pages: list[Page] = []
        self._tabs: dict[str, Page] = {}
        self._doing: list[str] = []

    def build(self) -> Widget:
        Window.clearcolor, Window.softinput_mode = theme.BACKGROUND, "below_target"
        Window.bind(on_keyboard=self._key)
        ExceptionManager.add_handler(self)
        self._frame, self.toast = Column(gap=0, size_hint_y=1), Toast()
        self._tab_bar = Row(gap=0, pad=(4, 6), fill=theme.SURFACE, radius=0)
        root = FloatLayout()
        root.add_widget(self._frame)
        root.add_widget(self.toast)
        self.workers.choices.submit(self._open, self._begin, self._cannot_open)
        return root

    def _open(self) -> Snapshot:
        self.guard, self.tiles = self.device.open_guard(), Tiles.kept_in(self.device.folder)
        return Snapshot.read(self.guard, self.device.clock())

    def _begin(self, snapshot: Snapshot) -> None:
        self.now = snapshot
        top, bottom = self.device.insets_dp()
        self._frame.padding = (0, dp(top), 0, dp(bottom))
        Clock.schedule_interval(self.tick, self.device.tick_s)
        if snapshot.is_first_run:
            self.start_over()
        else:
            self.show_tab("Today")
            self.start_recording()

    def _cannot_open(self, cause: str) -> None:
        self._frame.hold(Widget(), emptiness("alert", "Waymask cannot open its data", cause), Widget())

    def start_over(self) -> None:
        self._tabs.clear()
        self._show([Welcome(self)])

    def start_recording(self) -> None:
        self.device.start_recording(self.guard, mainthread(self.refresh))

    def show_tab(self, name: str) -> None:
        if name not in self._tabs:
            self._tabs[name] = TABS[name][1](self)
        self._tab_bar.hold(*(self._tab(other, other == name) for other in TABS))
        self._show([self._tabs[name]])

    def _tab(self, name: str, shown: bool) -> Tap:
        colour = theme.BLUE.strong if shown else theme.MUTED
        symbol = Column(
            Icon(TABS[name][0], colour), pad=(0, 3), fill=theme.BLUE.soft if shown else None, radius=14
        )
        label = Text(name, theme.TINY, colour, one_line=True, bold=shown, halign="center")
        return Tap(
            name, partial(self.show_tab, name), Column(Row(symbol, pad=(9, 0)), label, gap=3), least_height=48
        )

    def open(self, page: Page) -> None:
        self._show([*self.pages, page])

    def close(self, page: Page) -> None:
        if page in self.pages[1:]:
            self._show([other for other in self.pages if other is not page])

    def _show(self, pages: list[Page]) -> None:
        self.pages = pages
        for widget in self._frame.walk(restrict=True):
            if isinstance(widget, FocusBehavior):
                widget.focus = False
        self._frame.hold(pages[-1], self._tab_bar if pages[-1] in self._tabs.values() else None)
        pages[-1].update()

    def _key(self, _window: object, key: int, *_: object) -> bool:
        if key != _BACK_KEY:
            return False
        if isinstance(top := self.root.children[0], Sheet):
            top.close()
        elif len(self.pages) > 1:
            self.close(self.pages[-1])
        else:
            return False
        return True

    def ask(self, title: str, text: str, *choices: tuple[str, Action], tone: theme.Tone = theme.BLUE) -> None:
        self.root.add_widget(Sheet(title, text, choices, tone, "Cancel" if choices else "OK"))

    def do(
        self,
        doing: str,
        work: Callable[[], Any],
        then: Callable[[Any], object] = lambda result: None,
        failure: str = "That did not work",
        slow: bool = False,
    ) -> None:
        """Run `work` off this thread, then `then` on a fresh snapshot. A second tap does nothing."""
        if doing in self._doing:
            return

        def finish(outcome: Callable[[], object]) -> None:
            self._doing.remove(doing)
            self.toast.show(f"{self._doing[-1]}…", busy=True) if self._doing else self.toast.hide()
            outcome()

        self._doing.append(doing)
        self.toast.show(f"{doing}…", busy=True)
        (self.workers.errands if slow else self.workers.choices).submit(
            work,
            lambda result: self.refresh(partial(finish, partial(then, result))),
            lambda cause: self.refresh(partial(finish, partial(self.ask, failure, cause))),
        )

    @mainthread
    def report_progress(self, doing: str, text: str) -> None:
        if self._doing[-1:] == [doing]:
            self.toast.line.text = f"{doing}… {text}"

    def refresh(self, then: Action = lambda: None) -> None:
        def take(snapshot: Snapshot) -> None:
            self.now = snapshot
            then()
            self.pages[-1].update()

        def fail(cause: str) -> None:
            then()
            self.report_fault(cause)

        self.workers.choices.submit(lambda: Snapshot.read(self.guard, self.device.clock()), take, fail)

    def report_fault(self, cause: str) -> None:
        if not isinstance(self.root.children[0], Sheet):
            self.ask("Something went wrong", cause)

    def tick(self, *_: object) -> None:
        """Uploads follow this timer, never a fix: their times must not tell of movement."""
        if not self.workers.uploads.pending:
            self.workers.uploads.submit(self.guard.upload, lambda report: None, self.report_fault)
        if not self.workers.choices.pending:
            self.refresh()

    def handle_exception(self, exception: BaseException) -> int:
        """Keep running, and keep the exception's words out of the log."""
        if not isinstance(exception, Exception):
            return ExceptionManager.RAISE
        self.report_fault(explain(exception))
        return ExceptionManager.PASS

    def open_settings(self, *_: object) -> bool:
        """Kivy's own panel, on F1 or the menu key, is not for participants."""
        return False

    def on_resume(self) -> None:
        """The person may have allowed location in the system's settings meanwhile."""
        if self.pages:
            if self.device.may_record() and not self.now.is_first_run:
                self.start_recording()
            self.refresh()

    def on_stop(self) -> None:
        Clock.unschedule(self.tick)
        Window.unbind(on_keyboard=self._key)
        ExceptionManager.remove_handler(self)
        for worker in vars(self.workers).values():
            worker.stop()
