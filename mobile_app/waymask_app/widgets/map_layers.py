"""What a map is drawn from, bottom to top. Each function draws into the canvas that is open."""

import functools
import io
import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from kivy.core.image import Image as CoreImage
from kivy.graphics import Color, Line, Mesh, Rectangle, SmoothEllipse, SmoothLine
from kivy.graphics.tesselator import Tesselator
from kivy.graphics.texture import Texture
from kivy.metrics import dp

from waymask import Place
from waymask_app.geometry import Outlines, offsets, world_m
from waymask_app.tiles import Tiles, kind_of
from waymask_app.widgets import theme
from waymask_app.widgets.basics import draw_box, draw_text, lettering
from waymask_app.widgets.icons import draw_icon
from waymask_app.words import one_line

MOST_ZONES, MOST_CORNERS, MOST_PINS = 150, 500, 100


@dataclass(frozen=True)
class View:
    """`centre` is a point of the world, `scale` its width in pixels, and `middle` and `size` are pixels."""

    centre: np.ndarray
    scale: float
    middle: np.ndarray
    size: np.ndarray

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return offsets(points, self.centre) * self.scale + self.middle

    def shows(self, pixels: np.ndarray) -> np.ndarray:
        return (np.abs(pixels - self.middle) < self.size / 2 + dp(12)).all(-1)

    def meets(self, pixels: np.ndarray) -> bool:
        """Whether the box round `pixels`, shape (corners, 2), is in sight."""
        return bool(self.shows(np.clip(self.middle, pixels.min(0), pixels.max(0))))

    @property
    def pixels_per_m(self) -> float:
        return self.scale / world_m(self.centre)


def draw_grid(view: View) -> None:
    step = view.scale / 2 ** math.floor(math.log2(view.scale / dp(32)))
    (left, bottom), (width, height) = view.middle - view.size / 2, view.size
    first_x, first_y = (view.size / 2 - view.centre * view.scale) % step
    Color(1, 1, 1, 0.55)
    for x in np.arange(first_x, width, step):
        Rectangle(pos=(round(left + x), bottom), size=(1, height))
    for y in np.arange(first_y, height, step):
        Rectangle(pos=(left, round(bottom + y)), size=(width, 1))


def draw_tiles(view: View, tiles: Tiles) -> None:
    zoom = max(round(math.log2(view.scale / dp(256))), 0)
    count, reach = 2**zoom, view.size / 2 / view.scale
    low, high = (np.floor((view.centre + side * reach) * count).astype(int).tolist() for side in (-1, 1))
    wanted = itertools.product(range(low[0], high[0] + 1), range(low[1], high[1] + 1))
    found = {tiles.covering(zoom, column % count, row) for column, row in wanted}
    Color(1, 1, 1, 1)
    for level, column, row in sorted(key for key in found if key):
        if texture := _tile_texture(tiles, (level, column, row)):
            side = view.scale / 2**level
            corner = view.pixels(np.array([column + 0.5, row + 0.5]) / 2**level) - side / 2
            Rectangle(texture=texture, pos=corner.tolist(), size=(side, side))


@functools.lru_cache(maxsize=64)
def _tile_texture(tiles: Tiles, key: tuple[int, int, int]) -> Texture | None:
    data = tiles.picture(key) or b""
    try:
        return CoreImage(io.BytesIO(data), ext=kind_of(data), nocache=True).texture
    except Exception:  # Kivy has no narrower type for a damaged picture
        return None


def draw_zones(view: View, outlines: Outlines, lit: Collection[int]) -> None:
    """The `lit` zones are filled and numbered."""
    lit = list(lit)[:MOST_ZONES]
    for zone in dict.fromkeys(
        [*(z for z in outlines.nearest(view.centre, MOST_ZONES) if z not in lit), *lit]
    ):
        rings = [view.pixels(ring[:: len(ring) // MOST_CORNERS + 1]) for ring in outlines.rings(zone)]
        if not any(view.meets(ring) for ring in rings):
            continue
        if zone in lit:
            Color(*theme.GREEN.strong[:3], 0.2)
            _fill(rings)
        Color(*(theme.GREEN.strong if zone in lit else theme.FAINT)[:3], 0.7)
        for ring in rings:
            SmoothLine(points=ring.ravel().tolist(), close=True, width=dp(0.7))
        if zone in lit and np.ptp(rings[0], axis=0).min() > dp(22):
            x, y = view.pixels(outlines.centres[zone])
            draw_text(lettering(str(zone + 1), theme.TINY, True), x, y, theme.GREEN.strong, 0.5)


def _fill(rings: Sequence[np.ndarray]) -> None:
    shape = Tesselator()
    for ring in rings:
        shape.add_contour(ring.ravel().tolist())
    if shape.tesselate():
        for vertices, indices in shape.meshes:
            Mesh(vertices=vertices, indices=indices, mode="triangle_fan")


def draw_reach(x: float, y: float, radius: float, tone: theme.Tone) -> None:
    Color(*tone.strong[:3], 0.16)
    SmoothEllipse(pos=(x - radius, y - radius), size=(2 * radius, 2 * radius))


def draw_sight(x: float, y: float, radius: float) -> None:
    """The spot that is being chosen, with the true size of its circle."""
    draw_reach(x, y, radius, theme.BLUE)
    Color(*theme.BLUE.strong)
    SmoothLine(circle=(x, y, radius), width=dp(0.8))
    draw_icon("plus", x, y, 30, theme.INK)


def draw_pin(x: float, y: float, tone: theme.Tone, icon: str | None) -> None:
    """Without an icon it is a dot."""
    radius = dp(12 if icon else 4)
    for colour, reach in ((theme.SURFACE, radius + dp(2)), (tone.strong, radius)):
        Color(*colour)
        SmoothEllipse(pos=(x - reach, y - reach), size=(2 * reach, 2 * reach))
    if icon:
        draw_icon(icon, x, y, 15, theme.SURFACE)


def draw_places(view: View, places: Sequence[Place], points: np.ndarray) -> None:
    """Earlier places get pins and names; those that would overlap them become dots."""
    pixels, pins, names = view.pixels(points), [], []
    taken: list[tuple[float, ...]] = []
    for at in np.flatnonzero(view.shows(pixels))[:MOST_PINS]:
        place, (x, y) = places[at], pixels[at].tolist()
        if place.radius_m * view.pixels_per_m > dp(14):
            draw_reach(x, y, place.radius_m * view.pixels_per_m, theme.tone_of(place))
        roomy = _claim(taken, x, y, dp(24), dp(24))
        pins.append((x, y, theme.tone_of(place), theme.icon_of(place) if roomy else None))
        if roomy:
            names.append((lettering(place.name, theme.TINY, True, int(dp(96))), x, y - dp(23)))
    for pin in sorted(pins, key=lambda pin: pin[3] is not None):
        draw_pin(*pin)
    for label, x, y in names:
        width, height = label.texture.width + dp(10), label.texture.height + dp(3)
        if _claim(taken, x, y, width, height):
            draw_box(x - width / 2, y - height / 2, width, height, (1, 1, 1, 0.92), 6)
            draw_text(label, x, y, theme.INK, 0.5)


def _claim(taken: list[tuple[float, ...]], x: float, y: float, width: float, height: float) -> bool:
    """Take a box, given by its centre, unless it overlaps one that is taken."""
    if any(2 * abs(x - at_x) < width + w and 2 * abs(y - at_y) < height + h for at_x, at_y, w, h in taken):
        return False
    taken.append((x, y, width, height))
    return True


def draw_legend(view: View, credit: str) -> None:
    """A scale bar and, where a map file asks for it, its credit."""
    most_m = dp(70) / view.pixels_per_m
    unit_m = 10 ** math.floor(math.log10(most_m))
    length_m = max(times * unit_m for times in (1, 2, 5) if times * unit_m <= most_m)
    x, y = (view.middle - view.size / 2 + dp(12)).round().tolist()
    if credit:
        label = lettering(one_line(credit), 9, False, max(int(view.size[0] - dp(32)), 30))
        draw_box(x - dp(3), y - dp(8), label.texture.width + dp(6), dp(14), (1, 1, 1, 0.8), 4)
        draw_text(label, x, y - dp(1), theme.INK)
        y += dp(12)
    end = round(x + length_m * view.pixels_per_m)
    Color(*theme.MUTED)
    Line(points=[x, y + dp(4), x, y, end, y, end, y + dp(4)])
    text = f"{length_m / 1000:g} km" if length_m >= 1000 else f"{length_m:g} m"
    draw_text(lettering(text, 10), x + dp(4), y + dp(9), theme.MUTED)
