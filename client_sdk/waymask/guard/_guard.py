"""The object that an app embeds. Each method is one transaction on the store, and holds no logic."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from waymask.errors import InputError
from waymask.guard import _choices, _history, _membership, _releasing, _state, _transfer, _views
from waymask.guard._choices import PlaceKey
from waymask.guard._deciding import Decider, contexts_of, system_coins
from waymask.guard._membership import Offer
from waymask.guard._model import Model
from waymask.guard._preview import History, Preview, preview
from waymask.guard._releasing import Release
from waymask.guard._state import Marks, Settings
from waymask.guard._store import FILE_NAME, Store
from waymask.guard._survey import surveyed_places
from waymask.guard._uploading import Uploader, UploadReport
from waymask.guard._views import Slot, Status
from waymask.output import replacing
from waymask.places import Place, Setting, Window
from waymask.places.readings import Readings, fix_readings, label_readings
from waymask.places.windows import propose_window
from waymask.progress import Progress, silent
from waymask.study import Calendar, Study
from waymask.traces import Fixes, Labels, Trace


class Guard(AbstractContextManager["Guard"]):
    """One person's places, settings and outputs, kept in `folder`, or in memory if that is None.

    Threads and processes may share a folder. `calendar` is fixed when the folder is new. `rng` and
    `durable=False` are for simulations and tests only: whoever can guess the coins can read the gaps.
    """

    def __init__(
        self,
        folder: str | PathLike[str] | None,
        calendar: Calendar | None = None,
        *,
        clock: Callable[[], float] = time.time,
        rng: "np.random.Generator | None" = None,
        durable: bool = True,
    ) -> None:
        self._store = Store(None if folder is None else Path(folder), calendar, durable)
        self._now = lambda: float(clock())
        self._decider = Decider(self._store, rng.random if rng else system_coins)
        self.calendar = self._store.calendar
        with self._store.transaction() as store:
            _state.begin(store, self._now())

    @staticmethod
    def exists(folder: str | PathLike[str]) -> bool:
        return (Path(folder) / FILE_NAME).is_file()

    def close(self) -> None:
        self._store.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_fix(self, time: float, lat: float, lon: float, accuracy_m: float | None = None) -> None:
        """`time` is the fix's own, in Unix seconds. Fixes may repeat, and come late or in any order."""
        self._add(fix_readings([time], [lat], [lon], [accuracy_m or 0]))

    def add_fixes(self, fixes: Fixes) -> int:
        """Returns how many were stored: not repeats, those in a pause, or those over a day ahead."""
        return self._add(fixes)

    def add_label(self, time: float, label: str | None) -> None:
        """A label holds until the next, for at most 12 hours. None ends the last one."""
        self._add(Labels(np.array([time], float), np.array([label], object)))

    def add_labels(self, labels: Labels) -> int:
        return self._add(labels)

    def _add(self, source: Readings | Fixes | Labels) -> int:
        with self._store.transaction() as store:
            return _history.record(store, _readings(store, source, self._now()), self._now())

    def import_history(self, history: Trace | Fixes | Labels) -> int:
        """Learn from past days, which are never released. A new model starts with the next day.

        Importing the same again changes nothing.
        """
        if isinstance(history, Trace):
            history = history.fixes if history.labels is None else history.labels
        with self._store.transaction() as store:
            added = _history.record(store, _readings(store, history, self._now()), self._now())
            last_slot = self.calendar.numbers_at(history.time[-1:])
            if added or np.any(last_slot >= _state.Marks.load(store).withdrawn):
                _state.start_afresh(store, max(self._now(), _history.last_time(store) or 0))
            surveyed_places(store, self._now())
            return added

    def places(self) -> list[Place]:
        """Every place, those with most time first. This also looks for new ones."""
        with self._store.transaction() as store:
            return sorted(
                surveyed_places(store, self._now()), key=lambda place: (-place.hours, -place.visits)
            )

    def place(self, place: PlaceKey) -> Place:
        return _choices.find(self.places(), place)

    def stays(self) -> dict[int, list[tuple[float, float]]]:
        """By place id, when each stay in the stored history began and ended, in whole slots, oldest first."""
        with self._store.transaction() as store:
            return _views.stays(store)

    def review(self, *places: PlaceKey) -> None:
        """The person has seen these places, so they may be released."""
        with self._store.transaction() as store:
            _choices.review(store, places)

    def rename(self, place: PlaceKey, name: str) -> Place:
        with self._store.transaction() as store:
            return _choices.rename(store, place, name)

    def set_home(self, place: PlaceKey, is_home: bool = True) -> Place:
        """A home's zone is sent only if it is at least 2 km²."""
        with self._store.transaction() as store:
            return _choices.set_home(store, place, is_home)

    def add_place(
        self,
        name: str,
        lat: float | None = None,
        lon: float | None = None,
        radius_m: float = 100,
        setting: Setting | str = Setting.HIDE,
    ) -> Place:
        """Add a place, or without a position a label, that need never have been visited.

        Adding the same place with the same setting again changes nothing.
        """
        with self._store.transaction() as store:
            wanted = (name, lat, lon, 0 if lat is None else radius_m, setting)
            for place in store.places():
                if (
                    place.reviewed
                    and (place.name, place.lat, place.lon, place.radius_m, place.setting) == wanted
                ):
                    return place
            place = _choices.add_place(store, name, lat, lon, radius_m)
            return _choices.set_place(store, place, setting, None, self._now())

    def remove_place(self, place: PlaceKey) -> None:
        """Costs what hiding a place does. If the history has stays there, it is found again as new."""
        with self._store.transaction() as store:
            _choices.remove_place(store, place, self._now())

    def set_place(self, place: PlaceKey, setting: Setting | str, window: Window | None = None) -> Place:
        """A change blanks every unsent slot and the rest of today; the new bound starts with the next day."""
        with self._store.transaction() as store:
            return _choices.set_place(store, place, setting, window, self._now())

    def hide(self, place: PlaceKey, window: Window | None = None) -> Place:
        """Hide the visits to a place. Without `window`, one that it already has stays."""
        with self._store.transaction() as store:
            window = window or _choices.find(store.places(), place).window
            return _choices.set_place(store, place, Setting.HIDE, window, self._now())

    def propose_window(self, place: PlaceKey) -> Window | None:
        """A weekly window for a place whose visits recur, unless the one that it has is the same."""
        with self._store.transaction() as store:
            history, found = History.load(store), _choices.find(store.places(), place)
        visited = history.label([replace(found, setting=Setting.HIDE)]).touched != 0
        window = propose_window(visited.reshape(-1, self.calendar.slots), history.dates, self.calendar)
        return None if window == found.window else window

    def settings(self) -> Settings:
        with self._store.transaction() as store:
            return Settings.load(store)

    def configure(
        self, delta: float | None = None, check: str | None = None, delay_hours: float | None = None
    ) -> Settings:
        """A new `delta` or `check` costs what hiding a place does."""
        with self._store.transaction() as store:
            before = Settings.load(store)
            after = before.changed(delta, check, delay_hours)
            after.save(store)
            if (after.delta, after.check) != (before.delta, before.check):
                _state.start_afresh(store, self._now())
            return after

    def preview(
        self,
        delta: float | None = None,
        check: str | None = None,
        places: Mapping[PlaceKey, Setting | str] | None = None,
        study: Study | None = None,
        progress: Progress = silent,
    ) -> Preview | None:
        """What these settings would have kept of the history, all places reviewed. None under 14 days."""
        with self._store.transaction() as store:
            history, settings = History.load(store), Settings.load(store).changed(delta, check)
            candidates = _choices.with_settings(surveyed_places(store, self._now()), places or {})
            study = study or _membership.study_of(store)
        return preview(history, candidates, settings, study, progress)

    def relearn(self) -> None:
        """Start a new model with the next day, at the cost of hiding a place. Do so seldom."""
        with self._store.transaction() as store:
            _state.start_afresh(store, self._now())

    def pause(self, until: float | None = None) -> None:
        """Record nothing, and release only gaps, until `resume` or the Unix time `until`."""
        with self._store.transaction() as store:
            _state.pause(store, self._now(), until)

    def resume(self) -> None:
        with self._store.transaction() as store:
            _state.resume(store, self._now())

    def releases(self, after: int | None = None, study: Study | None = None) -> list[Release]:
        """One result for each slot past the cursor `after` whose delay is over, stored before it is seen."""
        with self._store.transaction() as store:
            end = _state.due_slot(store, self._now())
            self._decider.decide(end, self._now())
            first = max(Marks.load(store).first, 0 if after is None else int(after) + 1)
            return _releasing.releases(store, first, end, study)

    def day(self, day: date | None = None) -> list[Slot]:
        """What happened on `day` (today by default), beside what leaves the device."""
        with self._store.transaction() as store:
            now = self._now()
            # A slot that no reading has passed yet is left open for late fixes, until it is due.
            passed = self.calendar.number_at(min(now, _history.last_time(store) or 0))
            self._decider.decide(max(passed, _state.due_slot(store, now)), now)
            return _views.timeline(store, day or self.calendar.day_at(now), now)

    def status(self) -> Status:
        with self._store.transaction() as store:
            return _views.status(store, self._now())

    def model(self) -> Model | None:
        """The model in force, or else the next, which is planned now. None under 14 days of history."""
        with self._store.transaction() as store:
            model = self._decider.model(self._now())
            return model and replace(model, place_names={place.id: place.name for place in store.places()})

    def contexts(self, first: date, last: date) -> NDArray[np.int64]:
        """The true days from `first` to `last` in the contexts of `model()`: shape (days, slots)."""
        with self._store.transaction() as store:
            days = range(first.toordinal(), last.toordinal() + 1)
            contexts = contexts_of(store, self._needed_model(), days, store.places())
            return contexts.reshape(-1, self.calendar.slots)

    def save_model(self) -> bytes:
        """Places, settings, history and policy, for `load_model` on another device. Keep it private."""
        with self._store.transaction() as store:
            return _transfer.save_model(store, self._needed_model())

    def load_model(self, data: bytes) -> None:
        with self._store.transaction() as store:
            _transfer.load_model(store, self._decider, data, self._now())

    def _needed_model(self) -> Model:
        if model := self._decider.model(self._now()):
            return model
        raise InputError(f"there is no model yet: it takes {_state.NEEDED_DAYS} days of history")

    def export(self, path: str | PathLike[str]) -> None:
        """Write all the person's data as a zip that only they can read."""
        with self._store.transaction() as store:
            data = _transfer.export_zip(store, self._now())
        with replacing(path, private=True) as file:
            file.write(data)

    def check_offer(self, offer: Offer) -> None:
        """Raise what `join` would, so that nobody is asked to agree in vain."""
        with self._store.transaction() as store:
            _membership.check_offer(store, offer, self._now())

    def join(self, offer: Offer) -> None:
        """Consent to a study. Slots from now on are sent by `upload`."""
        with self._store.transaction() as store:
            _membership.join(store, offer, self._now())

    def upload(self, now: bool = False) -> UploadReport:
        """Send what is due. Call it on a timer, never on a fix; `now` cuts short the wait after a failure."""
        return Uploader(self._store, self._decider, self._now, now).run()

    def leave(self) -> UploadReport:
        """Leave the study and erase what was sent. Offline, later calls of `upload` finish the erasure."""
        with self._store.transaction() as store:
            _membership.leave(store)
        return self.upload(now=True)

    def erase(self, pause: bool = False) -> UploadReport:
        """Leave, and forget all but which slots are spent and which erasures are still to be sent.

        With `pause`, nothing more is recorded until `resume`.
        """
        with self._store.transaction() as store:
            _membership.leave(store)
            _state.start_afresh(store, self._now())
            store.drop_personal_data()
            store.drop("settings", "pauses", "surveyed", "not home", "takes labels")
            self._decider.forget()
            if pause:
                _state.pause(store, self._now(), None)
        return self.upload(now=True)


def _readings(store: Store, source: Readings | Fixes | Labels, now: float) -> Readings:
    if len(source):
        _history.claim_kind(store, isinstance(source, Labels))
    if isinstance(source, Labels):
        labels = np.where(_history.accepted(store, source.time, now), source.label, "")
        return label_readings(source.time, _choices.label_ids(store, labels.tolist()))
    if isinstance(source, Fixes):
        return fix_readings(source.time, source.lat, source.lon, source.accuracy_m)
    return source
