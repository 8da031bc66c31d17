"""Every place, on a map and in a list. New ones come first, as they wait to be reviewed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from kivy.uix.widget import Widget

from waymask import Place
from waymask.places.nearness import hidden_beside
from waymask_app import words
from waymask_app.geometry import Outlines
from waymask_app.screens.page import Page, Parts
from waymask_app.screens.place import EditPlace, NewPlace
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column, emptiness, heading, note
from waymask_app.widgets.controls import button, item, listing, pill
from waymask_app.widgets.map import Map

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp

AT_ONCE = 12


class Places(Page):
    title = "Places"

    def __init__(self, app: "WaymaskApp") -> None:
        super().__init__(app)
        self.most = AT_ONCE
        self.map = Map(196, movable=True)
        self.map.tapped = self._edit

    def shown(self) -> object:
        places = [replace(place, hours=0) for place in self.app.now.places]
        return places, self.app.now.study, self.app.tiles, self.most

    def action(self) -> Widget:
        return pill("Add", "plus", self._add)

    def pinned(self) -> Parts:
        if any(not place.is_label for place in self.app.now.places):
            yield self.map.show(self.app.now.places, Outlines.of(self.app.now.study), self.app.tiles)

    def body(self) -> Parts:
        places = self.app.now.places
        new = [place for place in places if not place.reviewed]
        known = sorted((p for p in places if p.reviewed), key=lambda place: place.is_shared)
        if not places:
            detail = (
                "Places appear here once you have stayed at them. You can also hide one before you ever go."
            )
            yield emptiness("pin", "No places yet", detail)
            yield button("Add a place", self._add, quiet=True)
        if new:
            listed = new[: self.most]
            hint = note("Tap any that you want to name or hide.")
            yield Column(heading(words.counted(len(new), "new place")), hint, gap=0)
            yield self._list(listed)
            yield from self._share_all(listed)
        if known:
            yield heading("Your places") if new else None
            yield self._list(known[: self.most])
        if max(len(new), len(known)) > self.most:
            yield button("Show more", lambda: self.change(most=self.most + AT_ONCE), theme.GREY, quiet=True)

    def _share_all(self, listed: Sequence[Place]) -> Parts:
        """A place beside a hidden one may be its door, so it is only ever shared by itself."""
        clear = [place for place in listed if not hidden_beside(place, self.app.now.places)]
        if len(clear) < len(listed):
            yield note("Places right beside one that you hide stay kept back until you open them and choose.")
        if clear:
            label = f"Share these {len(clear)}" if len(clear) > 1 else "Share this place"
            label = label if len(clear) == len(listed) else f"Share the other {len(clear)}"
            yield button(label, partial(self._ask_share, clear), quiet=True)

    def _list(self, places: Sequence[Place]) -> Widget:
        def line(place: Place) -> Widget:
            detail = f"{words.standing(place)} · {words.visits(place)}"
            edit = partial(self._edit, place)
            return item(theme.icon_of(place), place.name, detail, edit, theme.tone_of(place), one_line=True)

        return listing(*map(line, places))

    def _add(self) -> None:
        self.app.open(NewPlace(self.app))

    def _edit(self, place: Place) -> None:
        self.app.open(EditPlace(self.app, place))

    def _ask_share(self, places: Sequence[Place]) -> None:
        """Only those in the list: a place that the person has not seen stays kept back."""
        share = partial(self.app.do, "Saving", partial(self.app.guard.review, *places))
        text = "Their zones may be sent to a study that you join. Hide any private place first."
        self.app.ask(f"Share {words.counted(len(places), 'place')}?", text, ("Share", share))
