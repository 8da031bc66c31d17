"""Where many people pass the cap, every trip counts for less, so that fewer of them reach it.

The cap alone weighs everyone alike, however much they travel. Where people keep to their own few
flows, that is a bias, and lighter trips trade it for noise. Weights only ever lower what a person
adds, so the cap still bounds it.
"""

from dataclasses import replace

import numpy as np

from waymask_server import noise
from waymask_server.models.noisy import measure, measure_total
from waymask_server.models.tally import LEVELS, Tally

LEAST_CAPPED, LEAST_CAPPED_SHARE = 100, 0.1
"""The people left at the cap, and their share of the trips: a restless few never set the weight."""

_STEPS = 256  # weights are whole multiples of 1 / _STEPS
_NOISE, _BIAS = 0.22, 0.3  # factors of the two errors, as measured in generated towns


def choose_level(tally: Tally, zones: int, epsilon: float) -> tuple[int, float]:
    """The level at which people reach the cap, chosen from noisy figures; and what is left of `epsilon`."""
    for_total, rest = noise.split(epsilon, [0.004, 0.996])
    people = float(measure_total(tally, for_total).above_zero()[0]) / tally.cap
    if people * epsilon < 1000 or zones**2 > 0.4 * people * epsilon**2:  # the noise outweighs any bias
        return 0, rest
    share = float(np.clip(80 / (people * epsilon), 0.004, 0.04))
    for_levels, rest = noise.split(rest, [share, 1 - share])
    seen = measure(tally, tally.kind, 2 * LEVELS, for_levels)
    # (levels, 2): people without a routine, and with one. Noise alone seldom passes `doubt`.
    found, doubt = seen.values.reshape(LEVELS, 2) / tally.cap, 4 / for_levels
    at_or_above = np.cumsum(np.maximum(found - doubt, 0).sum(1)[::-1])[::-1]
    highest = int((at_or_above[1:] >= max(LEAST_CAPPED, LEAST_CAPPED_SHARE * people, 2 * doubt)).sum())
    if highest == 0:
        return 0, rest
    return int(np.argmin(_errors(found * (found > doubt), highest, zones**2, rest))), rest


def _errors(people: np.ndarray, highest: int, cells: int, epsilon: float) -> np.ndarray:
    """The cell error to expect at each level up to `highest`, against weighing people by their trips."""
    weights = np.array([_weights(level) for level in range(highest + 1)]) / _STEPS  # (choices, levels)
    counted = weights @ people.sum(1)
    shares = weights / counted[:, None]
    bias = _BIAS * np.sqrt(cells * (shares - shares[-1]) ** 2 @ people[:, 1])
    return np.hypot(_NOISE * cells / (epsilon * counted), bias)


def _weights(level: int) -> np.ndarray:
    """For each level of people, in steps: from 1 up to _STEPS."""
    return np.rint([_STEPS * trip_weight(max(level - own, 0)) for own in range(LEVELS)]).astype(np.int64)


def trip_weight(level: int) -> float:
    """What a trip counts for, until its maker reaches the cap."""
    return 2 ** (-level / 2)


def weighed(tally: Tally, level: int) -> Tally:
    """In finer parts, with the people below `level` counting in proportion to their trips."""
    if level == 0:
        return tally
    weight = _weights(level)[tally.kind // 2]
    parts, returned = tally.parts * weight, tally.returned * weight
    return replace(tally, parts=parts, returned=returned, grain=tally.grain * _STEPS)
