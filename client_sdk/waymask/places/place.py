"""A place, and what its owner has chosen for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from waymask.places.windows import Window

NOWHERE = 0
"""Stands for no place in arrays of place ids, which count from 1."""


class Setting(StrEnum):
    SHARE = "share"
    NEVER_SHOW_AREA = "never-show-area"
    HIDE = "hide"


@dataclass(frozen=True)
class Place:
    """Somewhere a person stays. An app's own label is a place with a name and no position.

    A place never moves once it is found, so its zone is the same whenever it is asked for.
    `visits` counts the days with a visit and `hours` the time spent, both in the stored history.
    """

    id: int
    name: str
    lat: float | None = None
    lon: float | None = None
    radius_m: float = 0.0
    setting: Setting = Setting.SHARE
    reviewed: bool = False
    is_home: bool = False
    visits: int = 0
    hours: float = 0.0
    window: Window | None = None

    @property
    def is_label(self) -> bool:
        return self.lat is None

    @property
    def is_hidden(self) -> bool:
        return self.setting is Setting.HIDE

    @property
    def is_shared(self) -> bool:
        """Whether it may ever be released."""
        return self.reviewed and self.setting is Setting.SHARE


def hidden_ids(places: Iterable[Place]) -> list[int]:
    """In rising order: bit k of a slot's `touched` stands for the k-th of these."""
    return sorted(place.id for place in places if place.is_hidden)
