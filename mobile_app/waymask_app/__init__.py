"""The Kivy app for participants. It drives one `waymask.Guard`, and keeps no state of its own."""

import os

# Kivy reads these when it is first imported: leave the command line alone, and write no file.
for _name, _value in {
    "KIVY_NO_ARGS": "1",
    "KIVY_NO_CONFIG": "1",
    "KIVY_NO_FILELOG": "1",
    "KIVY_WINDOW": "sdl2,sdl3",  # its fallback, X11, ends the process if there is no display
    "KIVY_LOG_MODE": "MIXED",
    "KCFG_KIVY_LOG_LEVEL": "warning",
}.items():
    os.environ.setdefault(_name, _value)
