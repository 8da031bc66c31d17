"""How strongly hidden visits are covered, what that costs, and what it does not cover."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from waymask_app import words
from waymask_app.screens.page import Page, Parts
from waymask_app.screens.preview import PreviewCard
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Text, card, note, point
from waymask_app.widgets.controls import button, item, listing, segments

if TYPE_CHECKING:
    from waymask_app.app import WaymaskApp


class Protection(Page):
    title = "Protection"

    def __init__(self, app: "WaymaskApp") -> None:
        super().__init__(app)
        self.tried: float | None = None
        self.preview = PreviewCard(app)

    @property
    def delta(self) -> float:
        return self.tried or self.app.now.settings.delta

    def shown(self) -> object:
        return self.delta, self.app.now.settings, self.app.now.status.hidden_places

    def update(self) -> None:
        super().update()
        self.preview.of(delta=self.delta)

    def body(self) -> Parts:
        app, settings = self.app, self.app.now.settings
        if not app.now.status.hidden_places:
            detail = "Protection applies only to places that you hide."
            yield listing(
                item("hidden", "No place is hidden", detail, partial(app.show_tab, "Places"), theme.PURPLE)
            )
        levels = dict(sorted({settings.delta: "Your own", **words.LEVELS}.items()))
        yield card(
            segments(levels, [self.delta], lambda delta: self.change(tried=delta)),
            Text(words.bound(replace(settings, delta=self.delta)), 14),
            gap=10,
            pad=12,
        )
        yield self.preview
        yield listing(item("info", Limits.title, "", lambda: app.open(Limits(app)), theme.AMBER))

    def footer(self) -> Parts:
        if self.delta != self.app.now.settings.delta:
            apply = partial(self.app.do, "Saving", partial(self.app.guard.configure, delta=self.delta))
            ask = partial(self.app.ask, "Change your protection?", words.COST_OF_CHANGE, ("Change", apply))
            yield button("Use this level", ask)


class Limits(Page):
    title = "What it cannot hide"

    def body(self) -> Parts:
        yield note(
            "Waymask limits what others can learn about when you visit a hidden place. It does not cover:"
        )
        yield card(*(point(*limit, theme.AMBER) for limit in words.LIMITS), gap=14, pad=14)
