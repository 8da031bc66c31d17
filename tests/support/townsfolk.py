"""Generated people, as a researcher's trace files and as a cohort."""

from collections import Counter
from datetime import date, timedelta

from waymask_sim.cohort import Cohort
from waymask_sim.people import Recorded, Wishes
from waymask_sim.town import Town, resident

TOWN = Town(seed=3)
START = date(2026, 3, 2)
TZ = TOWN.calendar.tz


def write_fixes(path, fixes):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (f"{fix.time:.0f},{fix.lat:.6f},{fix.lon:.6f},{fix.accuracy_m:.0f}" for fix in fixes)
    path.write_text("\n".join(["time,lat,lon,accuracy", *rows]))
    return path


def write_person(path, number, days):
    return write_fixes(path, resident(TOWN, number).fixes(START, days))


def write_labels(path, days):
    start = TOWN.calendar.edges(START)[0]
    rooms = ["bed"] * 4 + ["kitchen"] + ["desk"] * 8 + ["<b>sofa</b>"] * 4 + ["bed"] * 7
    rows = (f"{start + 3600 * hour:.0f},{rooms[hour % 24]}" for hour in range(24 * days))
    path.write_text("\n".join(["time,label", *rows]))
    return path


def recorded(number, days, wishes=None, learning_days=14):
    first, last = START + timedelta(learning_days), START + timedelta(days - 1)
    return Recorded(f"p{number}", first, last, resident(TOWN, number).fixes(START, days), wishes or Wishes())


def cohort(people):
    return Cohort(TOWN.calendar, people[0].wishes, 14, tuple(people), {}, Counter())
