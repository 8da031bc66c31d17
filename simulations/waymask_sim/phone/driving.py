"""Running the app one frame at a time, for pictures, timings and tests."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from waymask import WaymaskError
from waymask_app.devices import Device
from waymask_app.launch import create_app

_PATIENCE_S = 120


class Driver:
    def __init__(self, device: Device) -> None:
        self.app = create_app(device)
        from kivy.base import EventLoop, runTouchApp

        self._loop = EventLoop
        self.app._run_prepare()  # what `App.run` does before it loops
        runTouchApp(embedded=True)

    def frame(self) -> float:
        """Returns the seconds that it took, with the wait for the frame rate."""
        started = time.perf_counter()
        self._loop.idle()
        self._loop.window.mainloop()
        return time.perf_counter() - started

    def settle(self) -> list[float]:
        """Run frames until no work is left, and return their seconds."""
        seconds, calm = [], 0
        while calm < 2:
            seconds.append(self.frame())
            calm = 0 if any(worker.pending for worker in vars(self.app.workers).values()) else calm + 1
            if sum(seconds) > _PATIENCE_S:
                raise WaymaskError(f"the app was still busy after {_PATIENCE_S} s")
        return seconds

    def picture(self) -> np.ndarray:
        """The window: shape (height, width, 3), from the top."""
        from kivy.graphics import opengl

        window = self._loop.window
        window.dispatch("on_draw")
        data = opengl.glReadPixels(0, 0, *window.size, opengl.GL_RGBA, opengl.GL_UNSIGNED_BYTE)
        return np.frombuffer(data, np.uint8).reshape(window.height, window.width, 4)[::-1, :, :3]

    def close(self) -> None:
        self.app.dispatch("on_stop")
        self._loop.window.remove_widget(self.app.root)


@contextmanager
def driven(device: Device) -> Iterator[Driver]:
    driver = Driver(device)
    try:
        driver.settle()
        yield driver
    finally:
        driver.close()
