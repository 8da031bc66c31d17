"""A map of places and zones that can be dragged, pinched and tapped. It uses no network."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from kivy.clock import Clock
from kivy.graphics import (
    Color,
    RoundedRectangle,
    StencilPop,
    StencilPush,
    StencilUnUse,
    StencilUse,
)
from kivy.input import MotionEvent
from kivy.metrics import dp
from kivy.uix.floatlayout import FloatLayout

from waymask import Place, Setting
from waymask_app.geometry import Outlines, offsets, project, world_m
from waymask_app.tiles import Tiles
from waymask_app.widgets import map_layers as layers
from waymask_app.widgets import theme
from waymask_app.widgets.basics import Column
from waymask_app.widgets.controls import icon_button

_SCALES_DP = (512, 2**27)
_LEAST_SPAN_M, _STREET_M, _TOWN_M = 250, 2000, 30_000


class Map(FloatLayout):
    """It frames what it shows until the person moves it. With `ring_m`, its centre is a spot to choose."""

    def __init__(self, height_dp: float, movable: bool = False) -> None:
        super().__init__(size_hint_y=None, height=dp(height_dp))
        self.centre, self.scale = np.array([0.5, 0.6]), dp(_SCALES_DP[0])
        self.ring_m: float | None = None
        self.tapped: Callable[[Place], object] = lambda place: None
        self.dragged: Callable[[], object] = lambda: None
        self._movable, self._moved = movable, False
        self._touches: list[MotionEvent] = []
        self.redraw = Clock.create_trigger(self._draw, -1)
        self.bind(pos=self.redraw, size=self.redraw)
        self.show([])
        if movable:
            closer = icon_button("Zoom in", "plus", lambda: self.zoom(2), fill=theme.SURFACE)
            farther = icon_button("Zoom out", "minus", lambda: self.zoom(0.5), fill=theme.SURFACE)
            corner = {"right": 1, "y": 0}
            self.add_widget(
                Column(closer, farther, gap=6, pad=8, size_hint_x=None, width=dp(60), pos_hint=corner)
            )

    def show(
        self,
        places: Sequence[Place],
        outlines: Outlines | None = None,
        tiles: Tiles | None = None,
        lit: Collection[int] = (),
    ) -> "Map":
        """Protected places are drawn on top. `lit` are the zones to fill."""
        located = [place for place in places if not place.is_label]
        self._places = sorted(located, key=lambda place: place.setting is Setting.SHARE and not place.is_home)
        self._points = project(*np.array([(p.lat, p.lon) for p in self._places]).reshape(-1, 2).T)
        self._outlines, self._tiles, self._lit = outlines, tiles, lit
        self.redraw()
        return self

    def go_to(self, lat: float, lon: float) -> None:
        self.centre, self._moved = project(lat, lon), True
        self.scale = max(self.scale, self.width * world_m(self.centre) / _STREET_M)
        self.redraw()

    def zoom(self, factor: float) -> None:
        self.scale, self._moved = float(np.clip(self.scale * factor, *map(dp, _SCALES_DP))), True
        self.redraw()

    @property
    def view(self) -> layers.View:
        return layers.View(self.centre, self.scale, np.array(self.center), np.array(self.size))

    def _frame(self) -> None:
        """Places far from where most time is spent, such as a holiday's, are left outside."""
        if self._places:
            main = self._points[np.argmax([place.hours for place in self._places])]
            points = self._points[np.hypot(*offsets(self._points, main).T) * world_m(main) < _TOWN_M]
        elif self._outlines:
            zones = list(self._lit) or self._outlines.nearest(self._outlines.centres[0], layers.MOST_ZONES)
            points = np.concatenate(
                [
                    self._outlines.centres[zones],
                    *self._outlines.rings(zones[0]),
                    *self._outlines.rings(zones[-1]),
                ]
            )
        else:
            return
        apart = offsets(points, points[0])
        self.centre = points[0] + (apart.min(0) + apart.max(0)) / 2
        least_m = max([_LEAST_SPAN_M] + [2 * place.radius_m for place in self._places[:1]])
        span = np.maximum(np.ptp(apart, axis=0), least_m / world_m(self.centre))
        room = np.array(self.size) - (dp(150 if self._movable else 80), dp(76 if self._places else 50))
        self.scale = max(float((room / span).min()), dp(_SCALES_DP[0]))

    def _draw(self, *_: object) -> None:
        if not self._moved:
            self._frame()
        view, shape = self.view, {"pos": self.pos, "size": self.size, "radius": [dp(theme.RADIUS)]}
        self.canvas.before.clear()
        with self.canvas.before:
            StencilPush()
            RoundedRectangle(**shape)
            StencilUse()
            Color(*theme.LAND)
            RoundedRectangle(**shape)
            self._draw_layers(view)
            StencilUnUse()
            RoundedRectangle(**shape)
            StencilPop()

    def _draw_layers(self, view: layers.View) -> None:
        layers.draw_grid(view)
        if self._tiles:
            layers.draw_tiles(view, self._tiles)
        if self._outlines:
            layers.draw_zones(view, self._outlines, self._lit)
        layers.draw_places(view, self._places, self._points)
        if self.ring_m:
            layers.draw_sight(self.center_x, self.center_y, self.ring_m * view.pixels_per_m)
        layers.draw_legend(view, self._tiles.credit if self._tiles else "")

    def on_touch_down(self, touch: MotionEvent) -> bool:
        if not self._movable or not self.collide_point(*touch.pos):
            return False
        if touch.is_mouse_scrolling:
            self.zoom(1.25 if touch.button == "scrolldown" else 0.8)
        elif not super().on_touch_down(touch):
            touch.grab(self)
            self._touches.append(touch)
        return True

    def on_touch_move(self, touch: MotionEvent) -> bool:
        if touch.grab_current is not self:
            return False
        for other in self._touches[:2]:
            if other is not touch:
                now, before = (np.hypot(*np.subtract(at, other.pos)) + 1 for at in (touch.pos, touch.ppos))
                self.zoom(now / before)
        moved = self.centre - np.array(touch.dpos) / self.scale / len(self._touches)
        self.centre, self._moved = np.array([moved[0] % 1, np.clip(moved[1], 0, 1)]), True
        self.redraw()
        self.dragged()
        return True

    def on_touch_up(self, touch: MotionEvent) -> bool:
        if touch.grab_current is not self:
            return False
        touch.ungrab(self)
        self._touches.remove(touch)
        if self._places and np.hypot(*np.subtract(touch.pos, touch.opos)) < dp(8):
            distances = np.hypot(*(self.view.pixels(self._points) - touch.pos).T)
            if distances.min() < dp(24):
                self.tapped(self._places[distances.argmin()])
        return True
