"""What a choice would have kept of the recent past, worked out while the person looks on."""

from typing import TYPE_CHECKING, Any

from kivy.uix.widget import Widget

from waymask import Preview, Study
from waymask_app import words
from waymask_app.geometry import Outlines
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column, Text, figures, note, notice
from waymask_app.widgets.map import Map

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp


class PreviewCard(Column):
    def __init__(self, app: "WaymaskApp") -> None:
        super().__init__(gap=8, pad=theme.MARGIN, fill=theme.SURFACE)
        self.app = app
        self._asked: object = None

    def of(self, **choice: Any) -> "PreviewCard":
        """`choice` is passed to `Guard.preview`. One that is overtaken is not worked out."""
        app, now = self.app, self.app.now
        study = choice.get("study") or now.study
        places = [(place.id, place.setting, place.window, place.is_home) for place in now.places]
        asked = (choice, places, now.settings, now.status.history_days, study)
        if asked == self._asked:
            return self
        self._asked = asked

        def show(*parts: Widget | None) -> None:
            if asked is self._asked:
                self.hold(*parts)

        show(*self._parts(None, study))
        app.workers.previews.submit(
            lambda: app.guard.preview(**choice) if asked is self._asked else None,
            lambda found: show(*self._parts(found, study)) if found else show(self._too_early()),
            lambda cause: show(notice(cause, theme.RED, "alert")),
        )
        return self

    def _too_early(self) -> Widget:
        status = self.app.now.status
        return note(f"A preview needs {status.needed_days} days of history. You have {status.history_days}.")

    def _parts(self, preview: Preview | None, study: Study | None) -> list[Widget | None]:
        """Without `preview`, the same shape with blanks."""
        values = (
            [f"{preview.trips_kept:.0%}", f"{preview.share:.0%}", str(len(preview.zones))]
            if preview
            else ["–"] * 3
        )
        names = ["of trips kept", "of hours sent", *["zones sent"] * bool(study)]
        title = (
            f"Tried on your last {words.counted(preview.days, 'day')}"
            if preview
            else "Trying it on your history…"
        )
        outlines = Outlines.of(study)
        counted = " New places count as shared." * bool(self.app.now.status.new_places)
        return [
            Text(title, bold=True),
            figures(*zip(values, names, strict=False)),
            outlines and Map(132).show([], outlines, self.app.tiles, preview.zones if preview else ()),
            None if study else note("Join a study to see which of its zones would be sent."),
            note(f"A rough guide: gaps fall at random.{counted}"),
        ]
