"""The first run: what is shared and what is not, the limits, a history, and a study."""

from kivy.metrics import dp
from kivy.uix.widget import Widget

from waymask_app import words
from waymask_app.screens.files import import_history
from waymask_app.screens.page import Page, Parts
from waymask_app.screens.protection import Limits
from waymask_app.screens.study import JoinForm, erasure_notice
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column, Text, badge, card, note, point
from waymask_app.widgets.controls import button, item, listing


class Welcome(Page):
    def shown(self) -> object:
        return self.app.now.status.pending_erasures

    def body(self) -> Parts:
        solid = theme.Tone(theme.SURFACE, theme.BLUE.strong)
        yield Widget(size_hint_y=None, height=dp(12))
        yield erasure_notice(self.app.now.status) or badge("shield", solid, 60)
        yield Column(
            Text("Share where you go. Keep some visits to yourself.", 26, bold=True),
            Text("Waymask lets you help a travel study on your own terms.", colour=theme.MUTED),
            gap=6,
            pad=(0, 6),
        )
        tones = (theme.BLUE, theme.GREEN, theme.PURPLE)
        yield card(
            *(point(*promise, tone) for promise, tone in zip(words.PROMISES, tones, strict=True)), gap=16
        )

    def footer(self) -> Parts:
        yield button("Get started", lambda: self.app.open(FirstLimits(self.app)))


class FirstLimits(Limits):
    def footer(self) -> Parts:
        yield button("I understand", lambda: self.app.open(FirstHistory(self.app)))


class FirstHistory(Page):
    title = "Your routine"

    def body(self) -> Parts:
        days = self.app.now.status.needed_days
        yield Text(
            f"To cover a visit, Waymask has to know what your days usually look like. That takes {days} days "
            "of history. Until then it shares nothing.",
            colour=theme.MUTED,
        )
        formats = "Start sooner with a Google Timeline export, GPX, KML, CSV or OwnTracks file."
        if self.app.device.can_record:
            wait = ("Start learning", "Let this phone record where you go from now on.")
        else:
            wait = ("Look around first", "A computer records nothing. You can import later.")
        yield listing(item("import", "Import a history", formats, self._import))
        yield listing(item("pin", *wait, self._go_on, theme.GREEN))
        if self.app.device.can_record:
            yield note("Either way, your phone asks next to let Waymask use your precise location.")

    def _import(self) -> None:
        import_history(self.app, self._go_on)

    def _go_on(self) -> None:
        def started(_: object) -> None:
            self.app.start_recording()
            self.app.show_tab("Places" if self.app.now.places else "Today")
            self.app.open(FirstStudy(self.app))

        self.app.do("Starting", self.app.guard.resume, started)


class FirstStudy(Page):
    title = "Join a study"

    def body(self) -> Parts:
        yield JoinForm(self.app, self.close)

    def footer(self) -> Parts:
        yield button("Not now", self.close, theme.GREY, quiet=True)
