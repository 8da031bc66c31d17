"""Share where you go without giving away the visits you hide."""

from waymask.checks import plan
from waymask.errors import InputError, PeerError, WaymaskError
from waymask.model import Chain
from waymask.study import Calendar, Study, Zone

__all__ = ["Calendar", "Chain", "InputError", "PeerError", "Study", "WaymaskError", "Zone", "plan"]
