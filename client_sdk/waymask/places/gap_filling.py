"""Recover places through noisy and missing fixes, with a hidden Markov model. Needs hmmlearn: not for phones.

The states are a person's main places and "elsewhere", in steps of ten minutes. A step emits its best
fix, spread by the place's size and the fix's accuracy, and its time of day. Baum-Welch fits the
transitions (Rabiner, Proc. IEEE 1989). Weakness: a short outing that falls wholly in a gap is missed.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM
from numpy.typing import NDArray

from waymask.places.labelling import locate
from waymask.places.place import NOWHERE, Place
from waymask.places.readings import Readings, apart_m, centres_m, fix_readings, points_m
from waymask.study import Calendar
from waymask.traces import Fixes

STEP_S = 600
LONGEST_GAP_S = 20 * 3600
SURE = 0.8
"""The posterior that a place needs to be filled in."""
FILLED_ACCURACY_M = 1.0
"""No receiver of a phone claims this, so filled fixes can be told apart in an export."""
MOST_STATES = 30
_MOST_STEPS = 100 * 86400 // STEP_S
_ELSEWHERE_M = 1000.0
_OUTLIERS = 0.01
_TIME_OF_DAY_WEIGHT = 0.05  # neighbouring steps tell nearly the same


class _GivenEmissions(BaseHMM):
    """The samples are themselves log-likelihoods, shape (steps, states)."""

    def _compute_log_likelihood(self, X: np.ndarray) -> np.ndarray:
        return X

    def _get_n_fit_scalars_per_param(self) -> dict[str, Any]:
        return {"t": 0}


def filling_fixes(fixes: Fixes, places: Sequence[Place], calendar: Calendar) -> Fixes:
    """A fix at a place's centre for each step in which no fix lies at a place, and the model is sure."""
    main = sorted(places, key=lambda place: -place.hours)[:MOST_STATES]
    readings = fix_readings(fixes.time, fixes.lat, fixes.lon, fixes.accuracy_m)
    steps, lengths = _steps(readings["time"])
    if not main or len(steps) < 2:
        return fixes[:0]
    best = _best_of_each_step(readings.compress(readings["time"] >= steps[0] * STEP_S))
    rows = np.searchsorted(steps, best["time"] // STEP_S)
    evidence = np.zeros((len(steps), len(main) + 1))
    evidence[rows] = _position_evidence(best, main)
    times = (steps + 0.5) * STEP_S
    hours = Calendar(calendar.tz).numbers_at(times) % 24
    evidence += (
        _TIME_OF_DAY_WEIGHT * _time_evidence(hours[rows], evidence[rows].argmax(1), len(main) + 1)[hours]
    )
    posterior = _posterior(evidence, lengths)[:, :-1]
    wanted = posterior.max(1) >= SURE
    wanted[rows[locate(best, places) != NOWHERE]] = False
    lat, lon = np.array([(place.lat, place.lon) for place in main])[posterior.argmax(1)[wanted]].T
    return Fixes.from_arrays(times[wanted], lat, lon, np.full(len(lat), FILLED_ACCURACY_M))


def _steps(times: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The numbers of the latest steps that lie between fixes not too far apart, and each run's length."""
    seen = np.unique(times // STEP_S).astype(np.int64)
    runs = np.split(seen, np.flatnonzero(np.diff(seen) * STEP_S > LONGEST_GAP_S) + 1)
    steps = np.concatenate([np.arange(run[0], run[-1] + 1) for run in runs if len(run)] or [seen])[
        -_MOST_STEPS:
    ]
    return steps, np.diff([0, *np.flatnonzero(np.diff(steps) > 1) + 1, len(steps)])


def _best_of_each_step(readings: Readings) -> Readings:
    ordered = readings.take(np.lexsort((readings["accuracy_m"], readings["time"] // STEP_S)))
    return ordered.take(np.unique(ordered["time"] // STEP_S, return_index=True)[1])


def _position_evidence(readings: Readings, places: Sequence[Place]) -> NDArray[np.float64]:
    """Log-likelihood of each fix at each place, against elsewhere, which is last: (fixes, places + 1)."""
    distances = apart_m(points_m(readings["lat"], readings["lon"])[:, None], centres_m(places))
    accuracy_m = readings["accuracy_m"].astype(float)[:, None]
    variance = np.array([place.radius_m / 2 for place in places]) ** 2 + accuracy_m**2
    ratio = np.exp(-(distances**2) / (2 * variance)) * (_ELSEWHERE_M**2 + accuracy_m**2) / variance
    return np.log(np.column_stack([ratio + _OUTLIERS, np.ones(len(readings))]))


def _time_evidence(hours: np.ndarray, states: np.ndarray, count: int) -> NDArray[np.float64]:
    """How much likelier each state is at each hour than overall, as logs: shape (24, states)."""
    seen = np.bincount(hours * count + states, minlength=24 * count).reshape(24, count)
    overall = (seen.sum(0) + 1) / (seen.sum() + count)
    return np.log((seen + 4 * overall) / (seen.sum(1, keepdims=True) + 4) / overall)


def _posterior(evidence: np.ndarray, lengths: np.ndarray) -> NDArray[np.float64]:
    states = evidence.shape[1]
    prior = 1 + 0.5 / states + 5 * np.eye(states)
    model = _GivenEmissions(
        states,
        transmat_prior=prior,
        n_iter=8,
        tol=-np.inf,
        params="t",
        init_params="",
        implementation="scaling",
    )
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.9 * np.eye(states) + 0.1 / states
    return model.fit(evidence, lengths).predict_proba(evidence, lengths)
