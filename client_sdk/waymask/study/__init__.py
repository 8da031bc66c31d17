"""What a device and a collector agree on: the calendar, the zones and the study's terms."""

from waymask.study.calendar import Calendar, time_zone
from waymask.study.terms import Study
from waymask.study.zones import Zone, distance_m

__all__ = ["Calendar", "Study", "Zone", "distance_m", "time_zone"]
