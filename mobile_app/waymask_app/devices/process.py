"""What each of the app's processes on a phone does first."""

import os
import sys
import threading

import certifi

from waymask_app.faults import log


def prepare_process() -> None:
    """A phone's Python finds no certificates of the system's, and its stderr goes to the system's log."""
    os.environ.setdefault("SSL_CERT_FILE", certifi.where())
    sys.excepthook = lambda _type, error, _traceback: log(error)
    threading.excepthook = lambda failure: log(failure.exc_value or failure.exc_type())
