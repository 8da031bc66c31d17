"""What the app needs of the machine under it. `Device` is a computer; a phone's adapter overrides it.

Callbacks may come on any thread.
"""

import itertools
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from waymask import Calendar, Guard, InputError

Chosen = AbstractContextManager[Path]
"""A file that the person chose. It is entered on a worker's thread, as a phone may have to copy it."""


class Device:
    """`tz` is used only if the folder is new. `files` is where the app's own file list starts."""

    can_record = False
    tick_s = 60.0

    def __init__(self, folder: Path, tz: str, files: Path | None = None, link: str = "") -> None:
        self.folder, self.calendar, self.link = folder, Calendar(tz), link
        downloads = Path.home() / "Downloads"
        self.files = files or (downloads if downloads.is_dir() else Path.home())

    def clock(self) -> float:
        return time.time()

    def open_guard(self) -> Guard:
        """A new one is paused, so that nothing is recorded before the person has read what is."""
        is_new = not Guard.exists(self.folder)
        guard = Guard(self.folder, self.calendar if is_new else None, clock=self.clock)
        if is_new:
            guard.pause()
        return guard

    def insets_dp(self) -> tuple[float, float]:
        """What the system covers of the window's top and bottom."""
        return 0, 0

    def may_record(self) -> bool:
        """Whether the system gives the app positions."""
        return False

    def start_recording(self, guard: Guard, answered: Callable[[], None]) -> None:
        """Ask for permission if need be, and feed `guard` from then on."""

    def stop_recording(self) -> None:
        """Until `start_recording` is called again."""

    def open_permissions(self) -> None:
        """Show the system's settings for this app."""

    def pick_file(self, chosen: Callable[[Chosen], None]) -> bool:
        """Show the system's file picker. False if there is none."""
        return False

    def pick_destination(self, name: str, chosen: Callable[[Chosen, str], None]) -> None:
        """Give `chosen` a new file to write, and words for where it is."""
        stem, suffix = Path(name).stem, Path(name).suffix
        numbered = (self.files / f"{stem}-{number}{suffix}" for number in itertools.count(2))
        path = next(path for path in itertools.chain([self.files / name], numbered) if not path.exists())
        chosen(nullcontext(path), f"as {path.name}, in {self.files.name}")


def local_time_zone() -> str:
    name = os.environ.get("TZ", "").removeprefix(":") or str(Path("/etc/localtime").resolve())
    try:
        return Calendar(name.rpartition("zoneinfo/")[2]).tz
    except InputError:
        raise InputError(
            "this computer's time zone has no known name; pass one, as in --tz Europe/Berlin"
        ) from None
