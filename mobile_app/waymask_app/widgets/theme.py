"""Colours, type and spacing. Lengths are in dp, and type sizes in sp."""

from dataclasses import dataclass

from kivy.utils import get_color_from_hex

from waymask import Place, Setting

Colour = tuple[float, ...]


def _colour(code: str) -> Colour:
    return tuple(get_color_from_hex(code))


BACKGROUND, SURFACE, LINE = _colour("F4F6FA"), _colour("FFFFFF"), _colour("E1E5EE")
INK, MUTED, FAINT = _colour("161B2C"), _colour("5C657A"), _colour("A9B1C3")
LAND, CLEAR = _colour("E9EEF3"), _colour("FFFFFF00")


@dataclass(frozen=True)
class Tone:
    """`strong` is readable on `soft` and on white."""

    strong: Colour
    soft: Colour


BLUE = Tone(_colour("2553D8"), _colour("E4EBFD"))
GREEN = Tone(_colour("0B7360"), _colour("DCF2EC"))
PURPLE = Tone(_colour("6E3CC8"), _colour("EDE5FB"))
AMBER = Tone(_colour("8F5400"), _colour("FCEFD6"))
RED = Tone(_colour("B92B35"), _colour("FCE6E7"))
GREY = Tone(MUTED, _colour("ECEFF4"))

SETTING_TONES = {Setting.SHARE: GREEN, Setting.NEVER_SHOW_AREA: AMBER, Setting.HIDE: PURPLE}

TITLE, HEADING, BODY, SMALL, TINY = 24, 17, 15, 13, 11
MARGIN, GAP, RADIUS = 16, 12, 16


def tone_of(place: Place) -> Tone:
    return SETTING_TONES[place.setting] if place.reviewed else BLUE


def icon_of(place: Place) -> str:
    if place.setting is Setting.SHARE:
        return "home" if place.is_home else "pin"
    return "hidden" if place.is_hidden else "ban"
