"""From readings to places, and to one place a slot. Nothing here does I/O."""

from waymask.places.place import NOWHERE, Place, Setting
from waymask.places.windows import Window

__all__ = ["NOWHERE", "Place", "Setting", "Window"]
