"""A study: joining it by its link, agreeing to its terms, what was sent, and leaving."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from kivy.core.clipboard import Clipboard
from kivy.uix.widget import Widget

from waymask import Membership, Offer, Status, UploadReport, fetch_offer
from waymask_app import words
from waymask_app.faults import sentence
from waymask_app.screens.page import Page, Parts
from waymask_app.screens.preview import PreviewCard
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Bar, Column, Row, Text, card, emptiness, figures, note, notice
from waymask_app.widgets.controls import Field, button, item, listing
from waymask_app.widgets.icons import Icon

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp


def erasure_notice(status: Status) -> Widget | None:
    text = "A study has not yet confirmed erasing your data. Keep Waymask open and online: it keeps asking."
    return notice(text, theme.AMBER, "alert") if status.pending_erasures else None


class JoinForm(Column):
    def __init__(self, app: "WaymaskApp", joined: Callable[[], None]) -> None:
        self.app, self._joined = app, joined
        self.link = Field("Join link", app.device.link)
        self.link.input.bind(on_text_validate=lambda _: self._fetch())
        detail = "Paste the link that the study gave you. You see its terms before anything is shared."
        super().__init__(
            emptiness("chart", "Have a join link?", detail),
            self.link,
            Row(button("Paste", self._paste, quiet=True), button("See the terms", self._fetch), gap=8),
        )

    def _paste(self) -> None:
        self.link.input.text = words.one_line(Clipboard.paste() or "", 2000).strip()

    def _fetch(self) -> None:
        def show(offer: Offer) -> None:
            self.app.open(Consent(self.app, offer, self._joined))

        self.app.do(
            "Asking the study", partial(fetch_offer, self.link.value), show, "No study found", slow=True
        )


class Consent(Page):
    title = "Before you join"

    def __init__(self, app: "WaymaskApp", offer: Offer, joined: Callable[[], None]) -> None:
        super().__init__(app)
        self.offer, self._joined = offer, joined

    def body(self) -> Parts:
        yield Text(words.one_line(self.offer.study.name), 20, bold=True)
        terms = (*self.offer.consent, words.delay(self.app.now.settings))
        marks = (Icon("next", theme.BLUE.strong, 14, pos_hint={"top": 1}) for _ in terms)
        yield card(
            *(Row(mark, Text(term, 14), gap=8) for mark, term in zip(marks, terms, strict=True)), gap=10
        )
        yield note("ε says how much your taking part can change what is published. Smaller is more private.")
        yield PreviewCard(self.app).of(study=self.offer.study)
        # Below the terms, so that they have been scrolled through.
        yield button("Agree and join", self._join)
        yield button("No, thanks", self.close, theme.GREY, quiet=True)

    def _join(self) -> None:
        def done(_: object) -> None:
            self.close()
            self._joined()
            self.app.toast.show("You have joined the study.")

        self.app.do("Joining", partial(self.app.guard.join, self.offer), done, "Not joined")


class StudyPage(Page):
    title = "Study"

    def shown(self) -> object:
        status = self.app.now.status
        return status.membership, status.pending_erasures, status.membership and self.app.now.today

    def body(self) -> Parts:
        member = self.app.now.status.membership
        yield erasure_notice(self.app.now.status)
        if not member:
            yield JoinForm(self.app, self.update)
            return
        yield self._progress(member)
        if member.needs_consent:
            text = "The study has changed its terms. Nothing is sent until you open its link again and agree."
            yield notice(text, theme.AMBER, "alert")
        elif member.error:
            yield notice(f"{sentence(member.error)} Waymask keeps trying.", theme.AMBER, "alert")
        counts = {"sent": member.sent_days, "due": member.waiting_days, "refused": member.refused_days}
        yield card(
            figures(*((str(count), f"day{'s' * (count != 1)} {name}") for name, count in counts.items())),
            note(f"{words.delay(self.app.now.settings)} Until then you can change your mind."),
            button("Send what is due", self._send, quiet=True),
        )
        renew = "If the study changed its link or its terms"
        yield listing(
            item("file", "Open a new link", renew, lambda: self.app.open(NewLink(self.app))),
            item("leave", "Leave the study", "And erase what you sent", self._ask_leave, theme.RED),
        )

    def _progress(self, member: Membership) -> Widget:
        study = member.study
        day, last = (self.app.now.today - study.start).days + 1, study.start + timedelta(study.days - 1)
        if day < 1:
            stage = f"Starts on {words.short_date(study.start)}"
        else:
            stage = f"Day {day} of {study.days}" if day <= study.days else "Ended"
        return card(
            Column(
                Text(words.one_line(study.name), theme.HEADING, bold=True),
                note(urlsplit(member.url).netloc),
                gap=2,
            ),
            Bar(day / study.days),
            Row(note(stage), note(f"Until {words.short_date(last)} {last.year}", halign="right")),
            gap=10,
        )

    def _send(self) -> None:
        def report(result: UploadReport) -> None:
            if result.error:
                self.app.ask("Not everything was sent", sentence(result.error))
            else:
                self.app.toast.show(words.uploaded(result))

        self.app.do("Sending", partial(self.app.guard.upload, now=True), report, slow=True)

    def _ask_leave(self) -> None:
        def report(_: UploadReport) -> None:
            if not self.app.now.status.pending_erasures:
                self.app.toast.show("You have left, and what you sent is erased.")

        leave = partial(self.app.do, "Leaving", self.app.guard.leave, report, slow=True)
        text = f"{words.LEAVING} Your history and places stay here."
        self.app.ask("Leave the study?", text, ("Leave and erase", leave), tone=theme.RED)


class NewLink(Page):
    title = "Open a new link"

    def body(self) -> Parts:
        yield JoinForm(self.app, self.close)
