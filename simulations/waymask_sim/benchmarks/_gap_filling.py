"""What `waymask learn --fill-gaps` gains on real traces, once fixes are removed or blurred.

Run: python -m waymask_sim.benchmarks._gap_filling TRACES ZONE
"""

import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from waymask import Calendar, Fixes, Guard, read_trace
from waymask.places import NOWHERE
from waymask.places.gap_filling import filling_fixes
from waymask.places.labelling import label_slots
from waymask.places.readings import COARSE_M, fix_readings, thinned
from waymask.study.zones import METRES_PER_DEGREE
from waymask.traces import people_in


def damaged(fixes: Fixes, rng: np.random.Generator) -> dict[str, Fixes]:
    blocks = ((fixes.time - fixes.time[0]) // (4 * 3600)).astype(int)
    blurred = rng.random(len(fixes)) < 0.5
    north, east = blurred * rng.normal(0, 200 / METRES_PER_DEGREE, (2, len(fixes)))
    lon, accuracy_m = (
        fixes.lon + east / np.cos(np.radians(fixes.lat)),
        np.where(blurred, 300, fixes.accuracy_m),
    )
    return {
        "four fixes in five removed": fixes[rng.random(len(fixes)) < 0.2],
        "half of all 4-hour blocks removed": fixes[(rng.random(blocks.max() + 1) < 0.5)[blocks]],
        "half the fixes blurred to 300 m": Fixes(fixes.time, fixes.lat + north, lon, accuracy_m),
    }


def scores(fixes: Fixes, calendar: Calendar, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Of the hours that have a good fix and a place: all, then right and wrong, without and with filling."""
    with Guard(None, calendar, clock=lambda: fixes.time[-1]) as guard:
        guard.import_history(fixes)
        places = guard.places()
    starts = np.unique(fixes.time[~(fixes.accuracy_m > COARSE_M)] // 3600) * 3600

    def hours(*parts: Fixes) -> np.ndarray:
        readings = [fix_readings(part.time, part.lat, part.lon, part.accuracy_m) for part in parts]
        return label_slots(thinned(np.concatenate(readings)), places, starts, starts + 3600).place

    truth = hours(fixes)
    for name, worse in damaged(fixes, rng).items():
        counts = [truth != NOWHERE]
        for found in (hours(worse), hours(worse, filling_fixes(worse, places, calendar))):
            counts += [found == truth, (found != truth) & (found != NOWHERE)]
        yield name, np.sum(np.array(counts) & (truth != NOWHERE), axis=1)


def main(traces: str, tz: str) -> None:
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(5))
    rng = np.random.default_rng(0)
    for path in people_in(traces).values():
        for name, counts in scores(read_trace(path, tz).fixes, Calendar(tz), rng):
            totals[name] += counts
    print("| Damage | Right | Wrong | Right, filled | Wrong, filled |\n|---|---|---|---|---|")
    for name, counts in totals.items():
        print(f"| {name} |", " | ".join(f"{count / counts[0]:.1%}" for count in counts[1:]), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
