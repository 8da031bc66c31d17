"""The operator's choices. They are public, so they must not be chosen by looking at the data."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from waymask.errors import InputError
from waymask.study import Calendar, Study

MODELS = ("gravity", "onthemap")
MAX_CAP = 10_000
MAX_BANDS = 24
MAX_DRAWS = 200
EPSILON_RANGE = (1e-4, 1e4)


@dataclass(frozen=True)
class PublicationSettings:
    model: str = "gravity"
    cap: int = 8
    bridge_minutes: int = 60
    bands: tuple[str, ...] = ()  # the times, as HH:MM, at which bands of the day start
    weekends: bool = False
    draws: int = 0
    prior: Path | None = None
    expand_to: Path | None = None

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"the model is {' or '.join(MODELS)}, not {self.model!r}")
        for name, least, most in (("cap", 1, MAX_CAP), ("bridge_minutes", 0, 1440), ("draws", 0, MAX_DRAWS)):
            value = getattr(self, name)
            if type(value) is not int or not least <= value <= most:
                raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
        if self.draws and self.model == "onthemap":
            raise InputError("onthemap makes no replicates: each draw would cost epsilon again. Use gravity")
        if not isinstance(self.weekends, bool):
            raise InputError(f"weekends must be true or false, not {self.weekends!r}")
        if not isinstance(self.bands, tuple | list):
            raise InputError(f'bands must be a list of times such as ["07:00", "19:00"], not {self.bands!r}')
        if self.bands and not 2 <= len(set(self._band_minutes)) == len(self.bands) <= MAX_BANDS:
            raise InputError(f"bands must be 2 to {MAX_BANDS} different times, at which the bands start")

    def bridge_slots(self, calendar: Calendar) -> int:
        return self.bridge_minutes // calendar.slot_minutes

    @property
    def periods(self) -> list[tuple[str, str]]:
        """The days and the band of each period that trips are split into."""
        starts = ["{:02}:{:02}".format(*divmod(minute, 60)) for minute in self._band_minutes]
        bands = [f"{start}-{end}" for start, end in zip(starts, starts[1:] + starts[:1], strict=True)]
        kinds = ["weekdays", "weekends"] if self.weekends else ["all days"]
        return [(days, band) for days in kinds for band in bands or ["all day"]]

    def period_of(self, calendar: Calendar, day: np.ndarray, slot: np.ndarray) -> np.ndarray:
        """Positions in `periods`, for ordinal days and their slots."""
        bands = max(len(self.bands), 1)
        minutes = [calendar.minute_of(number) for number in range(calendar.slots)]
        band = (np.searchsorted(self._band_minutes, minutes, side="right") - 1) % bands
        return band[slot] + bands * (self.weekends & ((day - 1) % 7 >= 5))

    def check(self, study: Study) -> None:
        """Raise InputError now for whatever would stop a publication of `study` later."""
        check_budget(study.epsilon / study.epochs, study.delta)
        edges = {study.calendar.minute_of(slot) for slot in range(study.calendar.slots)}
        if not edges.issuperset(self._band_minutes):
            raise InputError(
                f"bands must start where slots do: every {study.calendar.slot_minutes} minutes from 04:00"
            )
        if self.prior or self.expand_to:
            from waymask_server.synthesis.public import read_public

            read_public(self, [zone.id for zone in study.zones])

    @property
    def _band_minutes(self) -> list[int]:
        times = [re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(band).strip()) for band in self.bands]
        if None in times:
            raise InputError(f"a band starts at a time such as 07:00, not {self.bands[times.index(None)]!r}")
        return sorted(int(time[1]) * 60 + int(time[2]) for time in times if time)


def check_budget(epsilon: float, delta: float) -> None:
    least, most = EPSILON_RANGE
    if not least <= epsilon <= most:
        raise InputError(f"a publication's epsilon must be from {least:g} to {most:,g}, not {epsilon:g}")
    if not 0 <= delta < 1:
        raise InputError(f"delta must be at least 0 and below 1, not {delta:g}")
