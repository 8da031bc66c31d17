"""Share where you go without giving away the visits you hide."""

from waymask.errors import InputError, PeerError, WaymaskError
from waymask.study import Calendar, Study, Zone

__all__ = ["Calendar", "InputError", "PeerError", "Study", "WaymaskError", "Zone"]
