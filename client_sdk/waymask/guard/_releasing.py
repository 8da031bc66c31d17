"""What leaves the device. Every consumer gets a fixed function of the one stored output.

Such a function can only lose information: the posterior given its result is an average of posteriors
given outputs, each of which is within the bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask.guard._history import spans
from waymask.guard._state import Marks
from waymask.guard._store import Store
from waymask.places import NOWHERE, Place, Setting
from waymask.places.nearness import part_ids, reaches, releasable
from waymask.study import Study

MIN_HOME_ZONE_KM2 = 2.0


@dataclass(frozen=True)
class Release:
    """One slot's result. In a gap, `place`, `label` and `zone` are all None."""

    cursor: int
    start: float
    end: float
    place: int | None
    label: str | None
    zone: int | None


def leaving(store: Store, first: int, end: int) -> NDArray[np.int64]:
    """The outputs of the slots `first` to `end` - 1, as they would leave now."""
    outputs = store.outputs(first, end)
    outputs[: max(Marks.load(store).withdrawn - first, 0)] = NOWHERE
    return outputs


def hand_over(store: Store, first: int, end: int) -> NDArray[np.int64]:
    """As `leaving`, for slots that are decided, noting that they may now be outside."""
    marks = Marks.load(store)
    if end > marks.handed:
        marks.handed = end
        marks.save(store)
    return leaving(store, first, end)


def releases(store: Store, first: int, end: int, study: Study | None) -> list[Release]:
    if first >= end:
        return []
    slots, places = store.calendar.slots, store.places()
    starts, ends = (
        times[first % slots :].tolist() for times in spans(store, range(first // slots, -(-end // slots)))
    )
    zones = zones_of(places, study) if study else {}
    shown = {place.id: place for place in places if study is None or place.id in zones}
    results = []
    for at, id in enumerate(hand_over(store, first, end).tolist()):
        place = shown.get(id)
        label = place.name if place and place.is_label else None
        results.append(Release(first + at, starts[at], ends[at], id if place else None, label, zones.get(id)))
    return results


def zones_of(places: Sequence[Place], study: Study) -> dict[int, int]:
    """The zone that is sent for each place id. A place that is missing here is sent as a gap."""
    places = [place for place in places if place.is_label == study.has_labels]
    if study.has_labels:
        public = {zone.id.casefold(): index for index, zone in enumerate(study.zones)}
        names = ((place.id, place.name.casefold()) for place in places if place.is_shared)
        return {id: public[name] for id, name in names if name in public}
    shared = releasable(places)
    areas = [place for place in places if place.setting is Setting.NEVER_SHOW_AREA]
    homes = part_ids((place for place in places if place.is_home), places)
    positions = np.array([(place.lat, place.lon) for place in shared], float).reshape(-1, 2)
    zones = study.zones_at(*positions.T).tolist()
    allowed = {at for at in set(zones) - {-1} if not any(reaches(area, study.zones[at]) for area in areas)}
    return {
        place.id: zone
        for place, zone in zip(shared, zones, strict=True)
        if zone in allowed and not (place.id in homes and study.zones[zone].area_km2 < MIN_HOME_ZONE_KM2)
    }
