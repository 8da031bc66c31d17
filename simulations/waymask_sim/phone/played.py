"""A phone carried by a resident of the generated town, and that town's study on loopback."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from waymask import Guard
from waymask_app.devices import Device
from waymask_server.collector import running_collector
from waymask_server.folder import create_study
from waymask_server.settings import Settings
from waymask_sim.town import Town, resident
from waymask_sim.workers import environment

HISTORY_FILE = "Location history.csv"
STUDY_DAYS = 365


class PlayedPhone(Device):
    """Its clock stands still until recording starts. Then an hour passes in `hour_s` seconds."""

    can_record = True
    tick_s = 1.0

    def __init__(self, folder: Path, town: Town, first_day: date, hour_s: float) -> None:
        super().__init__(folder / "device", town.calendar.tz, folder / "Downloads")
        residents = (resident(town, number) for number in itertools.count())
        self.person = next(one for one in residents if one.choices and one.choices[0][0].name == "Clinic")
        self._first_day, self._hour_s = first_day, hour_s
        self._now = float(town.calendar.edges(first_day)[0])
        self._guard: Guard | None = None
        self._lock = threading.Lock()

    def clock(self) -> float:
        return self._now

    def may_record(self) -> bool:
        return True

    def start_recording(self, guard: Guard, answered: Callable[[], None]) -> None:
        self._guard = guard

    def stop_recording(self) -> None:
        with self._lock:
            self._guard = None

    def write_history(self, days: int) -> None:
        fixes = self.person.fixes(self._first_day - timedelta(days), days)
        rows = (
            f"{datetime.fromtimestamp(fix.time, UTC):%FT%TZ},{fix.lat},{fix.lon},{fix.accuracy_m}\n"
            for fix in fixes
        )
        self.files.mkdir(exist_ok=True)
        (self.files / HISTORY_FILE).write_text("time,lat,lon,accuracy\n" + "".join(rows), encoding="utf-8")

    def live(self, hours: float) -> None:
        """Let that time pass, and record it."""
        with self._lock:
            if self._guard:
                start, self._now = self._now, self._now + 3600 * hours
                fixes = self.person.fixes(self.calendar.day_at(start), int(hours // 24) + 2)
                self._guard.add_fixes(fixes.between(start, self._now))

    def play(self, stopped: threading.Event) -> None:
        while not stopped.wait(self._hour_s / 2):
            self.live(0.5)


@contextmanager
def played_phone(folder: Path, hour_s: float = 0, history_days: int = 28) -> Iterator[PlayedPhone]:
    """With a history to import, and its study's link filled in. With no `hour_s`, only `live` moves time."""
    town, stopped = Town(seed=0), threading.Event()
    today = town.calendar.day_at(time.time())
    phone = PlayedPhone(folder, town, today - timedelta(today.weekday()), hour_s)
    phone.write_history(history_days)
    with environment(WAYMASK_DATABASE_URL=None):
        study = town.study(phone.calendar.day_at(phone.clock()), days=STUDY_DAYS, epsilon=1.0)
        with running_collector(create_study(folder / "study", study, Settings()), phone.clock) as collector:
            phone.link = collector.link
            if hour_s:
                threading.Thread(target=phone.play, args=(stopped,), daemon=True).start()
            try:
                yield phone
            finally:
                stopped.set()
                phone.stop_recording()
