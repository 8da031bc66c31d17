"""One place: its name and setting. Nothing changes until the person saves."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from kivy.metrics import dp
from kivy.uix.widget import Widget

from waymask import InputError, Place, Setting, Window
from waymask.places.nearness import hidden_beside
from waymask_app import words
from waymask_app.geometry import Outlines, parse_position, position_of
from waymask_app.screens.page import Page, Parts
from waymask_app.screens.preview import PreviewCard
from waymask_app.widgets import theme
from waymask_app.widgets.basics import card, note, notice
from waymask_app.widgets.controls import Field, button, option, segments, stepper, switch
from waymask_app.widgets.map import Map

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp

RADII_M = {50: "50 m", 100: "100 m", 250: "250 m", 500: "500 m"}
_AIM_DP = 5  # how well a finger can aim
_FIRST_WINDOW = Window((0,), 9 * 60, 12 * 60)


class PlaceForm(Page):
    def __init__(self, app: "WaymaskApp", name: str, setting: Setting) -> None:
        super().__init__(app)
        self.setting, self.name_field = setting, Field("Name", name)

    def _settings(self) -> Widget:
        options = (
            option(
                title,
                detail,
                setting is self.setting,
                partial(self.change, setting=setting),
                theme.SETTING_TONES[setting],
            )
            for setting, (title, detail) in words.SETTINGS.items()
        )
        return card(*options, gap=0, pad=4)

    def _saved(self, _: object) -> None:
        self.close()


class EditPlace(PlaceForm):
    def __init__(self, app: "WaymaskApp", place: Place) -> None:
        super().__init__(app, place.name, place.setting)
        self.place, self.title = place, place.name
        self.is_home, self.window = place.is_home, place.window
        self.proposal: Window | None = None
        self.map, self.preview = Map(112), PreviewCard(app)
        self.stays: list[tuple[float, float]] = []
        app.workers.previews.submit(
            app.guard.stays, lambda found: self.change(stays=found.get(place.id, [])), app.report_fault
        )
        propose = partial(app.guard.propose_window, place)
        app.workers.previews.submit(propose, lambda found: self.change(proposal=found), app.report_fault)

    def shown(self) -> object:
        return (
            self.setting,
            self.is_home,
            self.window,
            self.stays,
            self.setting is Setting.HIDE and self.proposal,
        )

    @property
    def _chosen(self) -> Place:
        window = self.window if self.setting is Setting.HIDE else None
        return replace(self.place, setting=self.setting, window=window, is_home=self.is_home, reviewed=True)

    def body(self) -> Parts:
        chosen, app = self._chosen, self.app
        if not chosen.is_label:
            homes = [] if app.tiles else [p for p in app.now.places if p.is_home and p.id != chosen.id]
            yield self.map.show([chosen, *homes], Outlines.of(app.now.study), app.tiles)
            yield note(f"{self._last_stays()}\nPosition {chosen.lat:.4f}, {chosen.lon:.4f}")
            yield self.name_field
        if not chosen.is_hidden and (beside := hidden_beside(chosen, app.now.places)):
            text = f"Right beside {beside[0].name}, which you hide. If it is the same place, hide this too."
            yield notice(text, theme.AMBER, "alert")
        yield self._settings()
        if chosen.is_hidden:
            yield notice(words.HIDING_HOME, theme.AMBER, "alert") if self.is_home else None
            yield card(*self._weekly_gap(), gap=6)
        if (chosen.setting, chosen.window) != (self.place.setting, self.place.window):
            yield notice(words.COST_OF_CHANGE, icon="clock")
        if chosen.setting is not self.place.setting:
            yield self.preview.of(places={chosen.id: chosen.setting})
        if not chosen.is_label:
            detail = "A home's zone is sent only if it is at least 2\u00a0km²."
            yield card(
                switch("This is my home", detail, self.is_home, lambda: self.change(is_home=not self.is_home))
            )
        yield button("Remove this place", self._ask_remove, theme.RED, quiet=True)

    def _last_stays(self) -> str:
        """Without a map, when someone was there is how they know a place."""
        stays = [words.stay(*times, self.app.guard.calendar) for times in reversed(self.stays[-2:])]
        return "Last here " + "\nBefore that ".join(stays) if stays else words.visits(self.place)

    def _ask_remove(self) -> None:
        remove = partial(
            self.app.do, "Removing", partial(self.app.guard.remove_place, self.place), self._saved
        )
        text = (
            "Its name and setting are forgotten, so it is no longer protected. If you have stayed there, it "
            "comes back as a new place. This blanks all that is not sent yet and the rest of today."
        )
        self.app.ask("Remove this place?", text, ("Remove", remove), tone=theme.RED)

    def _weekly_gap(self) -> Parts:
        window = self.window
        detail = "A regular visit shows as a regular gap. These hours are left out every week, visit or not."
        toggled = None if window else self.proposal or _FIRST_WINDOW
        yield switch("Weekly gap", detail, bool(window), partial(self.change, window=toggled))
        if window:
            yield segments(
                {day: name[:2] for day, name in enumerate(words.WEEKDAYS)},
                window.weekdays,
                partial(self._toggle_day, window),
            )
            yield stepper(
                "From", words.clock(window.start_minute), partial(self._shift, window, "start_minute")
            )
            yield stepper("Until", words.clock(window.end_minute), partial(self._shift, window, "end_minute"))
        elif self.proposal:
            yield notice(
                f"You often come on {words.window(self.proposal)}. Turn this on to cover that.",
                theme.AMBER,
                "calendar",
            )

    def _toggle_day(self, window: Window, day: int) -> None:
        days = tuple(set(window.weekdays) ^ {day})
        self.change(window=replace(window, weekdays=days) if days else None)

    def _shift(self, window: Window, edge: str, hours: int) -> None:
        self.change(window=Window(**{**vars(window), edge: (getattr(window, edge) + 60 * hours) % 1440}))

    def footer(self) -> Parts:
        yield button("Save", self._save)

    def _save(self) -> None:
        guard, before, chosen, name = self.app.guard, self.place, self._chosen, self.name_field.value

        def save() -> None:
            """The setting comes last, as it is what lets a new place out."""
            if name != before.name:
                guard.rename(chosen, name)
            if chosen.is_home != before.is_home:
                guard.set_home(chosen, chosen.is_home)
            guard.set_place(chosen, chosen.setting, chosen.window)

        self.app.do("Saving", save, self._saved, "Not saved")


class NewPlace(PlaceForm):
    title = "Add a place"

    def __init__(self, app: "WaymaskApp") -> None:
        super().__init__(app, "", Setting.HIDE)
        self.radius_m, self.position = 100, Field("Latitude, longitude")
        self.map = Map(176, movable=True).show(app.now.places, Outlines.of(app.now.study), app.tiles)
        self.map.dragged = self._follow_map
        self.position.input.bind(text=self._follow_text)
        self._from_map, self._aim_m = "", 0.0

    def shown(self) -> object:
        return self.setting, self.radius_m

    def _follow_map(self) -> None:
        self._from_map = "{:.5f}, {:.5f}".format(*position_of(self.map.centre))
        self._aim_m = dp(_AIM_DP) / self.map.view.pixels_per_m
        self.position.input.text = self._from_map

    def _follow_text(self, *_: object) -> None:
        if self.position.value != self._from_map:
            with suppress(InputError):
                self.map.go_to(*parse_position(self.position.value))

    def pinned(self) -> Parts:
        self.map.ring_m = self.radius_m
        self.map.redraw()
        yield self.map

    def body(self) -> Parts:
        yield note(
            "Drag the map, or paste a position from a map app. Choose a radius that covers the whole site."
        )
        yield self.position
        yield self.name_field
        yield segments(RADII_M, [self.radius_m], lambda radius_m: self.change(radius_m=radius_m))
        yield self._settings()
        if self.setting is not Setting.SHARE:
            yield notice(f"Add it at least a day before you go. {words.COST_OF_CHANGE}", icon="clock")

    def footer(self) -> Parts:
        yield button(f"Add: {words.SETTINGS[self.setting][0].lower()}", self._save)

    def _save(self) -> None:
        name, position, rest = self.name_field.value, self.position.value, (self.radius_m, self.setting)
        if position and position == self._from_map and self._aim_m > self.radius_m:
            self.app.ask(
                "Zoom in first", "At this scale the circle could miss the place. Zoom in, and aim again."
            )
            return
        add = self.app.guard.add_place
        self.app.do("Saving", lambda: add(name, *parse_position(position), *rest), self._saved, "Not added")
