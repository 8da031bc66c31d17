"""From an epoch's events to exact counts. Nothing here may be published."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from waymask.study import Study
from waymask_server.models.release import grain_of
from waymask_server.models.scale import People
from waymask_server.models.tally import Tally, tally_people
from waymask_server.publication.settings import PublicationSettings
from waymask_server.trips import GAP, EventBlock, commonest, trips_of

MOST_TRIPS_A_DAY = 4
"""Times the epoch's days: the higher cap, under which trips are counted for the rate of travel."""


def count_epoch(
    blocks: Iterable[EventBlock], study: Study, epoch: int, settings: PublicationSettings
) -> tuple[Tally, People]:
    first, last = (day.toordinal() for day in study.days_of(epoch))
    nobody = EventBlock(np.zeros(0, int), np.zeros(0, int), np.zeros((0, study.calendar.slots), np.uint32))
    tallies, figures = [], []
    for block in chain([nobody], blocks):
        rows = (first <= block.day) & (block.day <= last) & (block.zones != GAP).any(1)
        _, person, days = np.unique(block.person[rows], return_inverse=True, return_counts=True)
        zones = block.zones[rows]
        trips = trips_of(EventBlock(person, block.day[rows], zones), settings.bridge_slots(study.calendar))
        period = settings.period_of(study.calendar, trips.day, trips.slot)
        each = trips.person, trips.origin, trips.destination, period, np.ones(len(trips), np.int64)
        tallies.append(tally_people(*each, settings.cap, grain_of(settings.model)))
        earliest = zones[np.arange(len(zones)), (zones != GAP).argmax(1)]
        figures.append([days, np.bincount(trips.person, minlength=len(days)), commonest(person, earliest)])
    days, made, home = np.concatenate(figures, axis=1)
    length = last - first + 1
    return Tally.joined(tallies), People(
        days, made, home, length, max(MOST_TRIPS_A_DAY * length, settings.cap)
    )
