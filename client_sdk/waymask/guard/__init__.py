"""The participant's half: readings in, one masked result a slot out.

One fix's way: `_history` stores it, `_survey` finds its place, `_model` makes that a context,
`_deciding` tosses its slot once, `_releasing` turns the output into a zone, and `_uploading` sends it.
"""

from waymask.guard._guard import Guard
from waymask.guard._membership import Membership, Offer, fetch_offer
from waymask.guard._model import Model
from waymask.guard._preview import Preview
from waymask.guard._releasing import Release
from waymask.guard._state import Settings
from waymask.guard._uploading import UploadReport
from waymask.guard._views import Slot, Status

__all__ = [
    "Guard",
    "Membership",
    "Model",
    "Offer",
    "Preview",
    "Release",
    "Settings",
    "Slot",
    "Status",
    "UploadReport",
    "fetch_offer",
]
