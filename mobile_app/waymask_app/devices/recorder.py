"""What runs in the background on a phone: storing fixes, and uploading.

Each has its own thread. An upload is started by the timer alone, so its time tells nothing of movement.
"""

import math
import queue
import threading
from collections.abc import Callable

from waymask import Fix, Fixes, Guard
from waymask_app.faults import log

UPLOAD_EVERY_S = 900


class Recorder:
    def __init__(self, guard: Guard, upload_every_s: float = UPLOAD_EVERY_S) -> None:
        self._guard, self._upload_every_s = guard, upload_every_s
        self._fixes: queue.SimpleQueue[Fix | None] = queue.SimpleQueue()
        self._stopped = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._store, self._upload)]
        for thread in self._threads:
            thread.start()

    def add(self, time: float, lat: float, lon: float, accuracy_m: float = math.nan) -> None:
        """Returns at once, as the system calls it on a thread that must not wait."""
        self._fixes.put(Fix(time, lat, lon, accuracy_m))

    def stop(self) -> None:
        """Fixes that are not stored yet are dropped."""
        self._stopped.set()
        self._fixes.put(None)

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    def _store(self) -> None:
        while (fix := self._fixes.get()) and not self._stopped.is_set():
            _survive(self._guard.add_fixes, Fixes.of([fix]))

    def _upload(self) -> None:
        while not self._stopped.wait(self._upload_every_s):
            _survive(self._guard.upload)


def _survive(call: Callable[..., object], *arguments: object) -> None:
    try:
        call(*arguments)
    except Exception as error:
        log(error)
