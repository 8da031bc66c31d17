"""One module a screen. A screen draws a snapshot, and hands each action to `WaymaskApp.do`."""

from collections.abc import Callable
from typing import Any

from waymask_app.screens.data import MyData
from waymask_app.screens.page import Page
from waymask_app.screens.places import Places
from waymask_app.screens.protection import Protection
from waymask_app.screens.study import StudyPage
from waymask_app.screens.today import Today
from waymask_app.screens.welcome import Welcome

TABS: dict[str, tuple[str, Callable[[Any], Page]]] = {
    "Today": ("clock", Today),
    "Places": ("pin", Places),
    "Protection": ("shield", Protection),
    "Study": ("chart", StudyPage),
    "My data": ("person", MyData),
}

__all__ = ["TABS", "Page", "Welcome"]
