"""The participant's half: Guard through Python, and the `waymask` commands."""

import time
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np

from waymask import Calendar, Fixes, Guard
from waymask.study.zones import METRES_PER_DEGREE
from waymask_sim.benchmarks import Figure, time_call, time_command

CALENDAR = Calendar("Europe/Berlin")
HISTORY_DAYS, LATER_DAYS, PLACES = 90, 7, 15
_START = float(CALENDAR.edges(date(2024, 6, 3))[0])


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    """`scale` multiplies the rate of fixes, from one every five minutes."""
    fixes = made_up_fixes(300 / scale)
    past, later = fixes.between(0, _START), fixes.between(_START, np.inf)
    yield from _python(past, later, folder)
    yield from _commands(past, later, folder)


def made_up_fixes(interval_s: float) -> Fixes:
    """Nights at home, and days in two-hour stays at places of falling popularity."""
    rng = np.random.default_rng(0)
    times = np.arange(_START - HISTORY_DAYS * 86400, _START + LATER_DAYS * 86400, interval_s)
    popularity = 1 / np.arange(1, PLACES + 1)
    stays = rng.choice(PLACES, (HISTORY_DAYS + LATER_DAYS, 12), p=popularity / popularity.sum())
    stays[:, :2] = stays[:, 8:] = 0
    metres = rng.uniform(-4000, 4000, (PLACES, 2))[stays.ravel()[((times - times[0]) // 7200).astype(int)]]
    accuracy_m = rng.lognormal(3, 0.7, len(times))
    north, east = (metres + rng.normal(0, accuracy_m[:, None] / 1.5, metres.shape)).T / METRES_PER_DEGREE
    return Fixes.from_arrays(times, 52.5 + north, 13.4 + east / 0.61, accuracy_m)


def _python(past: Fixes, later: Fixes, folder: Path) -> Iterator[Figure]:
    now = _START - 1
    size = f"{HISTORY_DAYS} days, {len(past):,} fixes"
    with Guard(folder / "python", CALENDAR, clock=lambda: now) as guard:
        yield time_call("import a history and find its places", size, lambda: guard.import_history(past))
        guard.review(*guard.places())
        guard.hide(guard.places()[-1])
        guard.configure(delay_hours=0)
        yield time_call("learn and plan", size, guard.model)
        yield time_call("preview a setting", size, lambda: guard.preview(delta=0.2))
        adding, deciding = [], []
        for hour in range(24):
            now, cursor = _START + 3600 * (hour + 1), CALENDAR.number_at(_START) + hour - 1
            for fix in later.between(now - 3600, now):
                started = time.perf_counter()
                guard.add_fix(fix.time, fix.lat, fix.lon, fix.accuracy_m)
                adding.append(time.perf_counter() - started)
            started = time.perf_counter()
            guard.releases(after=cursor)
            deciding.append(time.perf_counter() - started)
        for work, seconds in (("store one fix", adding), ("decide and store one slot", deciding)):
            yield Figure(work, "Python", size, float(np.median(seconds)), note="median, synced to disk")
        yield time_call("show a day", size, guard.day)
        yield time_call("export", size, lambda: guard.export(folder / "export.zip"))


def _commands(past: Fixes, later: Fixes, folder: Path) -> Iterator[Figure]:
    for name, fixes in (("past.csv", past), ("later.csv", later)):
        rows = np.column_stack([fixes.time, fixes.lat, fixes.lon, fixes.accuracy_m])
        np.savetxt(folder / name, rows, "%.0f,%.6f,%.6f,%.0f", header="time,lat,lon,accuracy", comments="")
    size, own = f"{HISTORY_DAYS} days, {len(past):,} fixes", ("--folder", folder / "commands")
    learn = ("waymask", "learn", folder / "past.csv", "--tz", CALENDAR.tz)
    yield time_command("learn", size, *learn, *own)
    yield time_command("learn --fill-gaps", size, *learn, "--fill-gaps", "--folder", folder / "filled")
    yield time_command("places", size, "waymask", "places", *own)
    yield time_command("hide", size, "waymask", "hide", PLACES, *own)
    yield time_command("share", size, "waymask", "share", "--new", *own)
    yield time_command(
        "mask", f"{LATER_DAYS} days, planning included", "waymask", "mask", folder / "later.csv", *own
    )
