"""One day as two timelines, under a line that says whether anything is being shared."""

from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from kivy.metrics import dp
from kivy.uix.widget import Widget

from waymask import Slot
from waymask_app import words
from waymask_app.screens.files import import_history
from waymask_app.screens.page import Page, Parts
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Bar, Row, Text, card, emptiness, note, notice, point
from waymask_app.widgets.controls import button, icon_button, item, listing, pill
from waymask_app.widgets.timeline import AXIS_DP, GUTTER_DP, Timeline

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp

MOST_DAYS_BACK = 28
_PAUSES_H = {"For 2 hours": 2, "For 24 hours": 24, "Until I resume": None}


class Today(Page):
    title = "Today"

    def __init__(self, app: "WaymaskApp") -> None:
        super().__init__(app)
        self.days_back = 0
        self.slots: list[Slot] | None = None
        self._asked: tuple[object, int] = (None, 0)

    def shown(self) -> object:
        now = self.app.now
        names = [(place.id, place.name, place.setting, place.reviewed) for place in now.places]
        status = (now.status.reason, now.status.membership, now.status.history_days)
        return names, status, now.today, self.days_back, self.slots, self.app.device.may_record()

    def update(self) -> None:
        app, back = self.app, self.days_back
        if self._asked[0] is not app.now or self._asked[1] != back:
            self._asked = app.now, back
            read = partial(app.guard.day, app.now.today - timedelta(back))
            app.workers.choices.submit(read, partial(self._take, back), app.report_fault)
        super().update()

    def _take(self, days_back: int, slots: list[Slot]) -> None:
        if days_back == self.days_back:
            self.change(slots=[slot for slot in slots if slot.start <= self.app.device.clock()])

    def action(self) -> Widget:
        if self.app.now.status.paused:
            return pill("Resume", "play", lambda: self.app.do("Resuming", self.app.guard.resume))
        return pill("Pause", "pause", self._ask_pause)

    def _ask_pause(self) -> None:
        def pause(hours: int | None) -> None:
            app = self.app
            app.do("Pausing", lambda: app.guard.pause(hours and app.device.clock() + 3600 * hours))

        text = (
            "Nothing from a pause is recorded or shared. Earlier days are still sent. A study sees the gap, "
            "and it gets no cover: for a private visit, hide the place instead."
        )
        self.app.ask("Pause Waymask", text, *((label, partial(pause, h)) for label, h in _PAUSES_H.items()))

    def body(self) -> Parts:
        app, status = self.app, self.app.now.status
        if app.device.can_record and not app.device.may_record():
            detail = "Allow precise location, so that Waymask can record and cover your visits."
            yield listing(item("alert", "Location is off", detail, app.device.open_permissions, theme.AMBER))
        yield self._standing()
        if status.new_places:
            title = f"Review {words.counted(status.new_places, 'new place')}"
            yield listing(item("pin", title, "Kept back until you do", partial(app.show_tab, "Places")))
        yield card(self._day_picker(), *self._day(), gap=6, pad=(12, 2, 12, 12))

    def _standing(self) -> Widget:
        app, status = self.app, self.app.now.status
        member = status.membership
        if status.paused:
            return card(point("pause", "Paused", "This time is not recorded or shared.", theme.AMBER), pad=12)
        if status.history_days < status.needed_days:
            detail = f"{status.history_days} of {status.needed_days} days. Nothing is shared until then."
            return card(
                point("clock", "Learning your routine", detail),
                Bar(status.history_days / status.needed_days),
                button("Import a history", partial(import_history, app), quiet=True),
                pad=12,
            )
        if member and (member.error or member.needs_consent):
            return listing(
                item("alert", "Not sending", "See why", partial(app.show_tab, "Study"), theme.AMBER)
            )
        if status.reason:
            return notice(status.reason, icon="clock")
        hidden = (
            f"{words.counted(status.hidden_places, 'place')} hidden"
            if status.hidden_places
            else "No place is hidden"
        )
        if member and member.study.epoch_of(app.now.today) is not None:
            return card(point("shield", "Sharing zones", hidden, theme.GREEN), pad=12)
        title = "Your study is not running today" if member else "Ready, but in no study"
        return card(point("shield", title, hidden), pad=12)

    def _day_picker(self) -> Row:
        day = self.app.now.today - timedelta(self.days_back)

        def arrow(name: str, icon: str, days_back: int) -> Widget:
            if not 0 <= days_back <= MOST_DAYS_BACK:
                return icon_button(name, icon, lambda: None, theme.LINE)
            return icon_button(name, icon, lambda: self.change(days_back=days_back, slots=None))

        name = Text(f"{day:%a}, {words.short_date(day)}", one_line=True, bold=True, halign="center")
        earlier, later = self.days_back + 1, self.days_back - 1
        return Row(arrow("Day before", "back", earlier), name, arrow("Day after", "next", later))

    def _day(self) -> Parts:
        now = self.app.now
        if self.slots is None:
            yield emptiness("clock", "One moment", "Working out this day.")
        elif not any(slot.place or slot.zone is not None for slot in self.slots):
            yield emptiness("clock", "No known place on this day", "A day runs from 04:00 to 04:00.")
        else:
            titles = ("What happened", "What the study sees" if now.study else "A study would see")
            yield Row(
                *(Text(title, 12, theme.MUTED, bold=True) for title in titles),
                gap=GUTTER_DP,
                pad=(AXIS_DP, 0, 0, 2),
            )
            yield Timeline(self.slots, {place.id: place for place in now.places}, bool(now.study))
            yield note(self._fate(self.slots), padding=(0, dp(4), 0, 0))

    def _fate(self, slots: list[Slot]) -> str:
        if not self.app.now.study:
            return "You are in no study, so nothing is sent."
        if any(slot.state == "sent" for slot in slots):
            return "This day has been sent."
        return f"Not sent. {words.delay(self.app.now.settings)}"
