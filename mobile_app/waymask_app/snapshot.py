"""What the Guard said at one moment: all that most screens draw from."""

from dataclasses import dataclass
from datetime import date

from waymask import Guard, Place, Settings, Status, Study


@dataclass(frozen=True)
class Snapshot:
    places: tuple[Place, ...]
    status: Status
    settings: Settings
    today: date

    @classmethod
    def read(cls, guard: Guard, time: float) -> "Snapshot":
        return cls(tuple(guard.places()), guard.status(), guard.settings(), guard.calendar.day_at(time))

    @property
    def study(self) -> Study | None:
        return self.status.membership.study if self.status.membership else None

    @property
    def is_first_run(self) -> bool:
        """A Guard that is new, or was erased, is paused and holds nothing."""
        return self.status.paused and not (self.places or self.status.last_time or self.study)
