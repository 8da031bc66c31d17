"""Work off the interface's thread. Jobs run in order, and each result comes back on that thread."""

import queue
import threading
from collections.abc import Callable
from typing import Any

from kivy.clock import mainthread

from waymask_app.faults import explain

Job = tuple[Callable[[], Any], Callable[[Any], None], Callable[[str], None]]


class Worker:
    """Its thread does not keep the app from closing: each call of a Guard is all or nothing."""

    def __init__(self) -> None:
        self.pending = 0
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._stopped = False
        threading.Thread(target=self._run, daemon=True).start()

    def submit(
        self, work: Callable[[], Any], done: Callable[[Any], None], failed: Callable[[str], None]
    ) -> None:
        self.pending += 1
        self._jobs.put((work, done, failed))

    def stop(self) -> None:
        self._stopped = True
        self._jobs.put(None)

    def _run(self) -> None:
        while (job := self._jobs.get()) and not self._stopped:
            work, done, failed = job
            try:
                self._deliver(done, work())
            except Exception as error:
                self._deliver(failed, explain(error))

    @mainthread
    def _deliver(self, callback: Callable[[Any], None], value: Any) -> None:
        self.pending -= 1
        if not self._stopped:
            callback(value)
