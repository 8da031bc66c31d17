"""What a person is told when something fails, and what a log may hold.

An exception's own words can quote a coordinate, a place's name or a link. So they go to the screen
only, and a log gets the exception's type and the lines of code that it passed through.
"""

import logging
import traceback

from waymask import WaymaskError

_log = logging.getLogger("kivy")


def explain(error: BaseException) -> str:
    if isinstance(error, WaymaskError):
        return sentence(str(error))
    if isinstance(error, OSError) and error.strerror:
        return sentence(error.strerror)
    log(error)
    return f"Waymask ran into a fault of its own ({type(error).__name__}). Please try again."


def log(error: BaseException) -> None:
    frames = (f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__))
    _log.error("Waymask: %s at %s", type(error).__name__, " > ".join(frames))


def sentence(text: str) -> str:
    """Starts with a capital unless it starts with a file's name, and ends with a full stop."""
    capital = text[:1].upper() if text.partition(" ")[0].isalpha() else text[:1]
    return capital + text[1:] + ("" if text.endswith(".") else ".")
