"""The defences. Waymask's checks run in a real Guard; the others are what people use today.

Each gives what a study would collect, and what an attacker sees. The attacker sees places, which tell
more than the zones that a collector gets. Shapes are those of `case`.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import numpy as np

from waymask.checks import Policy
from waymask.checks.packing import pack
from waymask.study.zones import METRES_PER_DEGREE, distance_m
from waymask_server.trips import GAP
from waymask_sim.compare.case import Case

PRIVACY_ZONE_M = 250
CELL_DEGREES = 0.01
LAPLACE_PER_M = math.log(4) / 200
"""Geo-indistinguishability (Andrés et al., CCS 2013): odds change by at most 4 within 200 m."""


@dataclass(frozen=True)
class Masked:
    """`likelihood` is P(output | context) up to a factor a slot; None if it also depends on the path."""

    shown: np.ndarray  # (S,) bool
    zones: np.ndarray  # (S,)
    suspicion: np.ndarray  # (S, H), 0 to 1: how well the slot's output alone fits a visit
    likelihood: np.ndarray | None  # (S, n)
    policy: Policy | None = None
    output: tuple[int | None, ...] = ()


@dataclass(frozen=True)
class Defence:
    title: str
    what: str
    apply: Callable[[Case], Masked]
    needs_positions: bool = False


def _from_kernel(case: Case, kernel: np.ndarray, shown: np.ndarray, zones: np.ndarray) -> Masked:
    """`kernel`, (S, P), is P(output | place)."""
    suspicion = kernel[:, case.hidden_ids] / kernel.max(1, keepdims=True)
    zones = np.where(shown, zones, GAP).astype(np.uint32)
    return Masked(shown, zones, suspicion, kernel @ case.places_of_contexts)


def _suppress(case: Case, ids: np.ndarray) -> Masked:
    """Show every place but `ids`."""
    symbol = np.arange(case.positions.shape[1])
    symbol[ids] = 0
    output = symbol[case.where]
    return _from_kernel(case, (output[:, None] == symbol) * 1.0, output != 0, case.true_zones)


def _nothing(case: Case) -> Masked:
    return _suppress(case, np.zeros(0, int))


def _naive(case: Case) -> Masked:
    return _suppress(case, case.hidden_ids)


def _privacy_zone(case: Case) -> Masked:
    apart_m = distance_m(*case.positions[:, :, None], *case.positions[:, case.hidden_ids])
    return _suppress(case, np.flatnonzero((apart_m <= PRIVACY_ZONE_M).any(1)))


def _coarse(case: Case) -> Masked:
    cells = np.round(case.positions / CELL_DEGREES) * CELL_DEGREES
    sent = cells[:, case.where]
    return _moved(case, (sent[:, :, None] == cells[:, None]).all(0) * 1.0, sent)


def _planar_laplace(case: Case) -> Masked:
    rng, (lat, lon) = case.rng("laplace"), case.positions[:, case.where]
    step = rng.gamma(2, 1 / LAPLACE_PER_M, len(lat)) * np.exp(2j * np.pi * rng.random(len(lat)))
    step /= METRES_PER_DEGREE
    sent = np.array([lat + step.imag, lon + step.real / np.cos(np.radians(lat))])
    return _moved(case, np.exp(-LAPLACE_PER_M * distance_m(*sent[:, :, None], *case.positions)), sent)


def _moved(case: Case, kernel: np.ndarray, sent: np.ndarray) -> Masked:
    """The positions `sent`, (2, S), stand in for the true ones."""
    kernel, shown = np.nan_to_num(kernel), case.where != 0
    kernel[:, 0] = ~shown
    zones = case.study.zones_at(*sent)
    return _from_kernel(case, kernel, shown, np.where(zones < 0, GAP, zones))


def _check(check: str, case: Case) -> Masked:
    phone = case.phone(check)
    with phone.guard as guard:
        model = case.model_of(guard)
        _remember_chances(model.policy, _skipped_times(case))
        phone.live_until(case.first_day + timedelta(case.days))
        before = guard.calendar.number(case.first_day) - 1
        places, zoned = guard.releases(before), guard.releases(before, case.study)
    output = tuple(release.place and model.place_ids.index(release.place) for release in places)
    zones = np.array([GAP if release.zone is None else release.zone for release in zoned], np.uint32)
    shown = np.array([context is not None for context in output])
    rules, likelihood = model.policy.rules_along(output, case.first_day), None
    if all(rule.chances.shape[1] == 1 for rule in rules):
        chances = np.array([rule.chances[:, 0] for rule in rules])
        named = np.eye(model.chain.contexts)[[context or 0 for context in output]]
        likelihood = np.where(shown[:, None], chances * named, 1 - chances)
    suspicion = np.outer(~shown, np.ones(len(case.hidden_ids)))
    return Masked(shown, zones, suspicion, likelihood, model.policy, output)


def _skipped_times(case: Case) -> set[int]:
    """The slots that summer time skips, counted as a policy counts them."""
    calendar = case.study.calendar
    lengths = [np.diff(calendar.edges(case.first_day + timedelta(day))) for day in range(case.days)]
    return set((np.flatnonzero(np.ravel(lengths) == 0) + case.first_day.weekday() * calendar.slots).tolist())


def _remember_chances(policy: Policy, skipped: set[int]) -> None:
    """The attacker works out the same chances as the Guard, from the same view. They are most of the cost.

    It also knows that a `skipped` slot is blank whatever happens.
    """
    solve, solved = policy.chances, {}

    def chances(view: object, time: int, blank: bool = False) -> np.ndarray:
        if time in skipped:
            return 0 * solve(view, time, True)
        key = hashlib.blake2b(pack({"call": [view, time, blank]})).digest()
        if key not in solved:
            solved[key] = solve(view, time, blank)
        return solved[key]

    policy.chances = chances  # type: ignore[method-assign]


DEFENCES = {
    "none": Defence("No defence", "every place is sent", _nothing),
    "naive": Defence("Blank the hidden place", "a gap during visits, and only then", _naive),
    "zone": Defence(
        "Privacy zone", f"a gap at any place within {PRIVACY_ZONE_M} m of it", _privacy_zone, True
    ),
    "coarse": Defence("Coarse location", f"positions rounded to {CELL_DEGREES}°, about 1 km", _coarse, True),
    "laplace": Defence(
        "Planar Laplace", f"fresh noise a slot, {2 / LAPLACE_PER_M:.0f} m on average", _planar_laplace, True
    ),
    "simulatable": Defence(
        "MaskIt simulatable", "decides without the present place", partial(_check, "simulatable")
    ),
    "probabilistic": Defence(
        "MaskIt probabilistic",
        "one chance of a gap for each slot and place",
        partial(_check, "probabilistic"),
    ),
    "hybrid": Defence("MaskIt hybrid", "the better of those two for each person", partial(_check, "hybrid")),
    "adaptive": Defence("Waymask", "the adaptive check, which is the default", partial(_check, "adaptive")),
}
