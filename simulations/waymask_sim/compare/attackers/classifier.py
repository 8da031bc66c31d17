"""The attacker who is trained on true visits. Each week is attacked by a model of everyone's other weeks.

Its prior is a second model, trained alike but shown no output, so the gain is the output's alone.
"""

from dataclasses import dataclass

import numpy as np

from waymask_sim.compare.case import Case

_MOST_TRAINING_ROWS = 60_000


@dataclass(frozen=True)
class Rows:
    """One row for each slot and hidden place."""

    features: np.ndarray  # (rows, features)
    visited: np.ndarray
    week: np.ndarray


def background(case: Case, prior: np.ndarray) -> np.ndarray:
    """What is known without any output: (S * H, features). `prior` has shape (S, H)."""
    day, slot = np.divmod(np.arange(len(prior)), case.study.calendar.slots)
    weekday = (day + case.first_day.weekday()) % 7
    learned, weekdays = case.visits[case.model.days], np.array([day.weekday() for day in case.model.dates])
    habit = np.array([learned[weekdays == at].sum(0) / max((weekdays == at).sum(), 1) for at in range(7)])
    columns = prior, slot[:, None], weekday[:, None], habit[weekday, slot], habit.mean(1)[weekday]
    return _stacked(*columns, prior.mean(0))


def evidence(suspicion: np.ndarray, bayes_gain: np.ndarray) -> np.ndarray:
    """What the output adds: (S * H, features), from two arrays of shape (days, slots, H)."""
    days, slots, _ = suspicion.shape
    flat = suspicion.reshape(days * slots, -1)
    padded = np.pad(flat, ((slots, slots), (0, 0)), mode="edge")
    around = [
        padded[slots + step :][: len(flat)].reshape(suspicion.shape) for step in (-slots, -2, -1, 1, 2, slots)
    ]
    daily = np.pad(suspicion.mean(1, keepdims=True), ((1, 1), (0, 0), (0, 0)), mode="edge")
    same_weekday = np.array([suspicion[day % 7 :: 7].mean(0) for day in range(days)])
    since, until = _run(flat >= 0.1, slots), _run(flat[::-1] >= 0.1, slots)[::-1]
    runs = [run.reshape(suspicion.shape) for run in (since, until, since + until)]
    means = (
        daily[:-2],
        daily[1:-1],
        daily[2:],
        same_weekday,
        suspicion.mean(0),
        same_weekday - suspicion.mean(0),
    )
    return _stacked(suspicion, bayes_gain.round(3), *around, *runs, *means)


def _run(suspect: np.ndarray, most: int) -> np.ndarray:
    """How many suspect slots in a row end at each slot: (S, H)."""
    slot = np.arange(len(suspect))[:, None]
    return np.minimum(slot - np.maximum.accumulate(np.where(suspect, -most, slot)), most)


def _stacked(*columns: np.ndarray) -> np.ndarray:
    return np.column_stack([column.ravel() for column in np.broadcast_arrays(*columns)]).astype(np.float32)


def cross_predict(rows: Rows) -> np.ndarray:
    """Each row's chance of a visit; NaN where the other weeks lack visits to learn from."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    chances = np.full(len(rows.week), np.nan)
    for week in np.unique(rows.week):
        others = np.random.default_rng(0).permutation(np.flatnonzero(rows.week != week))[:_MOST_TRAINING_ROWS]
        if 5 <= rows.visited[others].sum() < len(others):
            model = HistGradientBoostingClassifier(
                max_iter=60, max_depth=4, min_samples_leaf=30, l2_regularization=5, early_stopping=False
            )
            model.fit(rows.features[others], rows.visited[others])
            chances[rows.week == week] = model.predict_proba(rows.features[rows.week == week])[:, 1]
    return chances
