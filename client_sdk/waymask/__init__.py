"""Share where you go without giving away the visits you hide."""

from waymask.checks import plan
from waymask.errors import InputError, PeerError, WaymaskError
from waymask.guard import (
    Guard,
    Membership,
    Model,
    Offer,
    Preview,
    Release,
    Settings,
    Slot,
    Status,
    UploadReport,
    fetch_offer,
)
from waymask.model import Chain
from waymask.places import Place, Setting, Window
from waymask.study import Calendar, Study, Zone
from waymask.traces import Fix, Fixes, Labels, read_trace

__all__ = [
    "Calendar",
    "Chain",
    "Fix",
    "Fixes",
    "Guard",
    "InputError",
    "Labels",
    "Membership",
    "Model",
    "Offer",
    "PeerError",
    "Place",
    "Preview",
    "Release",
    "Setting",
    "Settings",
    "Slot",
    "Status",
    "Study",
    "UploadReport",
    "WaymaskError",
    "Window",
    "Zone",
    "fetch_offer",
    "plan",
    "read_trace",
]
