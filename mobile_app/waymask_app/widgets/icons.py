"""Line icons on a grid of 24, y downwards, drawn into textures with smooth edges at any density."""

import functools
import math
from typing import Any

import numpy as np
from kivy.graphics import Color, Rectangle
from kivy.graphics.texture import Texture
from kivy.metrics import dp
from kivy.uix.widget import Widget

from waymask_app.widgets.theme import INK, Colour

Stroke = list[float]
"""x, y, x, y and so on."""


def _arc(x: float, y: float, radius: float, start: int = 0, end: int = 360) -> Stroke:
    angles = np.radians(np.linspace(start, end, abs(end - start) // 20 + 2))
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)]).ravel().tolist()


def _box(left: float, top: float, right: float, bottom: float) -> Stroke:
    corners = ((right - 2, bottom - 2), (left + 2, bottom - 2), (left + 2, top + 2), (right - 2, top + 2))
    stroke = [at for turn, (x, y) in enumerate(corners) for at in _arc(x, y, 2, 90 * turn, 90 * turn + 90)]
    return stroke + stroke[:2]


_RING, _TRAY = _arc(12, 12, 9), [4.0, 15, 4, 19, 5, 20, 19, 20, 20, 19, 20, 15]
_STROKES: dict[str, list[Stroke]] = {
    "back": [[15, 5, 8, 12, 15, 19]],
    "next": [[9, 5, 16, 12, 9, 19]],
    "plus": [[12, 5, 12, 19], [5, 12, 19, 12]],
    "minus": [[5, 12, 19, 12]],
    "check": [[5, 12.5, 10, 17.5, 19, 7]],
    "pause": [[9, 6, 9, 18], [15, 6, 15, 18]],
    "play": [[8, 5, 19, 12, 8, 19, 8, 5]],
    "ring": [_RING],
    "chosen": [_RING, _arc(12, 12, 3.6), _arc(12, 12, 2.2), _arc(12, 12, 0.8)],
    "spinner": [_arc(12, 12, 8, 0, 270)],
    "clock": [_RING, [12, 7, 12, 12, 15.5, 14]],
    "ban": [_RING, [5.7, 5.7, 18.3, 18.3]],
    "info": [_RING, [12, 11.5, 12, 16.5], [12, 7.7, 12, 7.9]],
    "alert": [[12, 3.5, 21.5, 20, 2.5, 20, 12, 3.5], [12, 10, 12, 13.5], [12, 16.8, 12, 17]],
    "pin": [[12, 21.5, *_arc(12, 10, 7, 142, 398), 12, 21.5], _arc(12, 10, 2.4)],
    "home": [[4, 10.5, 12, 3.5, 20, 10.5, 20, 20, 14.5, 20, 14.5, 14, 9.5, 14, 9.5, 20, 4, 20, 4, 10.5]],
    "zone": [[12, 2.5, 20.2, 7.2, 20.2, 16.8, 12, 21.5, 3.8, 16.8, 3.8, 7.2, 12, 2.5]],
    "hidden": [
        _arc(12, 16.5, 11, 204, 336),
        _arc(12, 7.5, 11, 24, 156),
        _arc(12, 12, 2.6),
        [4, 3.5, 20, 20.5],
    ],
    "shield": [
        [12, 2.5, 20, 5.5, *_arc(10, 12, 10, 0, 72), 12, 21.8, *_arc(14, 12, 10, 108, 180), 4, 5.5, 12, 2.5],
        [8.7, 12, 11.2, 14.5, 15.5, 9.5],
    ],
    "lock": [_box(4.5, 10.5, 19.5, 21), [8, 10.5, *_arc(12, 7, 4, 180, 360), 16, 10.5]],
    "calendar": [_box(4, 5, 20, 21), [4, 10.5, 20, 10.5], [8.5, 3, 8.5, 6.5], [15.5, 3, 15.5, 6.5]],
    "person": [_arc(12, 7.5, 4), _arc(12, 22, 7.5, 188, 352)],
    "chart": [[5, 20, 5, 13], [12, 20, 12, 4], [19, 20, 19, 9]],
    "import": [_TRAY, [12, 4, 12, 15], [7.5, 10.5, 12, 15, 16.5, 10.5]],
    "export": [_TRAY, [12, 4, 12, 15], [7.5, 8.5, 12, 4, 16.5, 8.5]],
    "trash": [[4, 6.5, 20, 6.5], [6, 6.5, 7, 21, 17, 21, 18, 6.5], [9, 6.5, 9.5, 3, 14.5, 3, 15, 6.5]],
    "folder": [[3, 5, 9.5, 5, 11.5, 8, 21, 8, 21, 19.5, 3, 19.5, 3, 5]],
    "file": [[5.5, 3, 14, 3, 19, 8, 19, 21, 5.5, 21, 5.5, 3], [13.5, 3.5, 13.5, 8.5, 18.5, 8.5]],
    "map": [[3, 6, 9, 4, 15, 6, 21, 4, 21, 18, 15, 20, 9, 18, 3, 20, 3, 6], [9, 4, 9, 18], [15, 6, 15, 20]],
    "leave": [[10, 4, 4.5, 4, 4.5, 20, 10, 20], [10, 12, 20.5, 12], [16, 7.5, 20.5, 12, 16, 16.5]],
}
_HALF_WIDTH = 0.95


@functools.cache
def icon_texture(name: str, pixels: int) -> Texture:
    """White, with each pixel as opaque as the strokes cover it."""
    paths = [np.array(stroke[::2]) + 1j * np.array(stroke[1::2]) for stroke in _STROKES[name]]
    starts = np.concatenate([path[:-1] for path in paths])
    steps = np.concatenate([np.diff(path) for path in paths]) + 1e-9
    axis = (np.arange(pixels) + 0.5) * 24 / pixels
    apart = (axis + 1j * axis[::-1, None])[..., None] - starts  # (rows, columns, segments)
    distance = np.abs(apart - np.clip((apart / steps).real, 0, 1) * steps).min(-1)
    image = np.full((pixels, pixels, 4), 255, np.uint8)
    image[..., 3] = 255 * np.clip((_HALF_WIDTH - distance) * pixels / 24 + 0.5, 0, 1)

    def fill(texture: Texture) -> None:
        texture.blit_buffer(image.tobytes(), colorfmt="rgba")

    return Texture.create((pixels, pixels), "rgba", callback=fill)


def draw_icon(name: str, x: float, y: float, size_dp: float, colour: Colour) -> None:
    """Centred on (x, y), in the canvas that is open."""
    pixels = math.ceil(dp(size_dp))
    Color(*colour)
    corner = (round(x - pixels / 2), round(y - pixels / 2))
    Rectangle(texture=icon_texture(name, pixels), pos=corner, size=(pixels, pixels))


class Icon(Widget):
    def __init__(self, name: str, colour: Colour = INK, size_dp: float = 22, **options: Any) -> None:
        pixels = math.ceil(dp(size_dp))
        options.setdefault("pos_hint", {"center_x": 0.5, "center_y": 0.5})
        super().__init__(size_hint=(None, None), size=(pixels, pixels), **options)
        with self.canvas:
            Color(*colour)
            self._picture = Rectangle(texture=icon_texture(name, pixels), size=self.size)

    def on_pos(self, *_: object) -> None:
        self._picture.pos = round(self.x), round(self.y)
