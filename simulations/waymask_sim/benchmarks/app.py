"""The app: starting, changing screens, and its frames while a policy is planned.

Kivy has one window a process, so the timings are taken in a process of their own.
"""

import importlib.util
import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from waymask_sim.benchmarks import Figure, time_command
from waymask_sim.workers import environment

_START = """
import pathlib, sys
from waymask_app.devices import Device
from waymask_sim.phone.driving import Driver
driver = Driver(Device(pathlib.Path(sys.argv[1]), "UTC"))
while not driver.app.pages:
    driver.frame()
driver.frame()
"""


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    if not importlib.util.find_spec("kivy"):
        return
    with environment(SDL_VIDEODRIVER=os.environ.get("SDL_VIDEODRIVER", "offscreen")):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures = process.submit(_screens, scale, folder).result()
        for size, device in (("first run", "new"), (figures[0].size, "device")):
            figures.append(
                time_command(
                    "Start, to the first screen",
                    size,
                    "python",
                    "-c",
                    _START,
                    folder / device,
                    interface="app",
                )
            )
    yield from figures


def _screens(scale: int, folder: Path) -> list[Figure]:
    from waymask_sim.phone.driving import driven
    from waymask_sim.phone.picture import set_up
    from waymask_sim.phone.played import played_phone

    with played_phone(folder, history_days=min(28 * scale, 90)) as phone, driven(phone) as driver:
        app, figures = driver.app, []
        clinic = set_up(phone, app.guard)
        for number in range(10 * scale - 10):
            north, east = divmod(number, 10)
            lat, lon = (
                phone.person.sensitive.lat + 0.004 * (north + 1),
                phone.person.sensitive.lon + 0.006 * east,
            )
            app.guard.add_place(f"{clinic.name} {number}", lat, lon, setting="share")
        phone.live(3 * 24 + 17)
        app.refresh()
        driver.settle()
        size = f"{app.now.status.history_days} days, {len(app.now.places)} places"
        app.show_tab("Today")
        driver.frame()
        figures.append(_frames("Longest frame while planning and deciding", size, driver.settle()))
        for work in ("Open a tab for the first time, slowest", "Return to a tab, slowest"):
            seconds = []
            for tab in ("Places", "Protection", "Study", "My data"):
                started = time.perf_counter()
                app.show_tab(tab)
                driver.frame()
                seconds.append(time.perf_counter() - started)
                frames = driver.settle()
                if tab == "Protection" and len(figures) == 1:
                    figures.append(_frames("Longest frame during a preview", size, frames))
            figures.append(Figure(work, "app", size, max(seconds)))
        return figures


def _frames(work: str, size: str, seconds: list[float]) -> Figure:
    note = f"median {1000 * statistics.median(seconds):.0f} ms, over {sum(seconds):.1f} s of work"
    return Figure(work, "app", size, max(seconds), note=note)
