"""The app's main screens side by side, as the played person sees them in their first week."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from waymask import Guard, Place, fetch_offer, read_trace
from waymask.output import replacing
from waymask.study import distance_m
from waymask_sim.phone.driving import driven
from waymask_sim.phone.played import HISTORY_FILE, PlayedPhone

_GAP, _CORNER, _BORDER = 16, 22, "#C9CFDD"


def set_up(phone: PlayedPhone, guard: Guard) -> Place:
    """Do what the person would on the first run. Returns the place that they hide."""
    guard.resume()
    guard.import_history(read_trace(phone.files / HISTORY_FILE))
    for place in guard.places():
        lat, lon = place.lat or 0, place.lon or 0
        site = min(phone.person.places, key=lambda site: float(distance_m(site.lat, site.lon, lat, lon)))
        if site.name not in (other.name for other in guard.places()):
            guard.rename(place, site.name)
    hidden = guard.hide(phone.person.sensitive.name)
    guard.review(*guard.places())
    guard.join(fetch_offer(phone.link))
    phone.start_recording(guard, lambda: None)
    return hidden


def write_picture(phone: PlayedPhone, path: Path) -> None:
    with driven(phone) as driver:
        app, screens = driver.app, [driver.picture()]
        hidden = set_up(phone, app.guard)
        phone.live(24)  # hiding a place blanks its first day
        for _ in range(14):
            phone.live(17)
            if any(slot.place == hidden.id for slot in app.guard.day()):
                break
            phone.live(7)
        app.refresh()
        driver.settle()
        for tab in ("Places", "Today", "Protection"):
            app.show_tab(tab)
            driver.settle()
            screens.append(driver.picture())
        app.show_tab("Places")
        app.pages[-1].map.tapped(app.guard.place(hidden))
        driver.settle()
        screens.insert(2, driver.picture())
    with replacing(path) as file:
        _strip(screens).save(file, "PNG", optimize=True)


def _strip(screens: list[np.ndarray]) -> Image.Image:
    height, width, _ = screens[0].shape
    strip = Image.new("RGB", (len(screens) * (width + _GAP) + _GAP, height + 2 * _GAP), "white")
    box, shape = (0, 0, width - 1, height - 1), Image.new("L", (width, height))
    ImageDraw.Draw(shape).rounded_rectangle(box, _CORNER, 255)
    for at, pixels in enumerate(screens):
        screen = Image.fromarray(pixels)
        ImageDraw.Draw(screen).rounded_rectangle(box, _CORNER, outline=_BORDER)
        strip.paste(screen, (_GAP + at * (width + _GAP), _GAP), shape)
    return strip
