"""Learn a smoothed chain from labelled days.

A slot's counts are shrunk towards its neighbours', and those towards the whole day's. Held-out
likelihood picks the amounts, and decides whether weekends get a chain of their own. No move has
probability zero. Shapes: D days, T slots, n contexts, F folds; move T - 1 is the night.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waymask.errors import InputError
from waymask.model.chain import MAX_CONTEXTS, MAX_SLOTS, SATURDAY, Chain

FOLDS = 4
RIVAL_WEIGHT = 2.0
"""The rival chain takes the counts almost at face value: this is all the smoothing that it gets."""
HIDDEN_VISITS_A_DAY = 0.02
"""The floor: however seldom a hidden place was seen, the chain enters it at least this often."""


class Smoothing(NamedTuple):
    """Weights are pseudo-counts given to the coarser estimate."""

    width_hours: float = 1.0
    slot_weight: float = 16.0
    neighbour_weight: float = 8.0
    day_weight: float = 16.0


_CHOICES = {
    "width_hours": (0.5, 1.0, 2.0),
    "slot_weight": (4.0, 16.0, 64.0),
    "neighbour_weight": (2.0, 8.0, 32.0),
    "day_weight": (4.0, 16.0, 64.0),
}
_WEEKEND_WEIGHTS = (4.0, 16.0, 64.0)
_WEEKEND_EVIDENCE = 3.0  # in log likelihood: the split must be 20 times as likely


def learn_chain(
    days: ArrayLike, contexts: int, dates: Sequence[date] | None = None, hidden: Iterable[int] = ()
) -> Chain:
    """Fit a chain to `days` (D, T) of context numbers below `contexts`.

    `dates` tells which days follow one another and which are weekends; without it they are taken as
    consecutive, and of one kind. Contexts in `hidden` get a floor on their rate, and coarse rates.
    """
    hidden = sorted(set(hidden))
    days = _checked(days, contexts, dates, hidden)
    follows = np.ones(len(days) - 1, bool) if dates is None else np.diff(np.array(dates)) == timedelta(1)
    weekends = np.array([day.weekday() >= SATURDAY for day in dates or ()] or [False] * len(days))
    counts = _count(days, contexts, follows, weekends)  # (2 kinds, F, T, n, n)
    rest = counts.sum(1, keepdims=True) - counts
    tested, trained = counts.sum(0), rest.sum(0)

    smoothing = _best_smoothing(lambda choice: _log_likelihood(tested, _smooth(trained, choice)))
    pooled = _smooth(trained, smoothing)
    scores = {w: _log_likelihood(counts, _apart(rest, pooled, smoothing, w)) for w in _WEEKEND_WEIGHTS}
    weight = max(scores, key=scores.__getitem__)
    # The same second pass without the split, so that only the split itself can win.
    unsplit = [pooled, _apart(trained, pooled, smoothing, weight)]
    differ = scores[weight] - _WEEKEND_EVIDENCE > max(_log_likelihood(tested, moves) for moves in unsplit)

    # From here on, the first axis is the kind of day: one for all days, or weekdays and weekends.
    counts, firsts = counts.sum(1), [days[~weekends, 0], days[weekends, 0]]
    moves = _smooth(counts.sum(0, keepdims=True), smoothing)
    if differ and 0 < weekends.sum() < len(days):
        moves = _apart(counts, moves, smoothing, weight)
    else:
        counts, firsts = counts.sum(0, keepdims=True), [days[:, 0]]
    sharp = _shrink(counts, moves, RIVAL_WEIGHT)
    rival = _chain(_cover(sharp, hidden), firsts, RIVAL_WEIGHT)
    return _chain(_cover(moves, hidden), firsts, smoothing.slot_weight, [rival])


def _chain(moves: np.ndarray, firsts: list[np.ndarray], weight: float, rivals: Sequence[Chain] = ()) -> Chain:
    """From each kind of day's moves (T, n, n) and first contexts, shrunk towards where a day leads."""
    n = moves.shape[-1]
    expected = np.bincount(np.concatenate(firsts), minlength=n) / sum(map(len, firsts))
    initial = _shrink(
        np.bincount(firsts[0], minlength=n), functools.reduce(np.matmul, moves[0], expected), weight
    )
    weekend = _chain(moves[1:], firsts[1:], weight) if len(moves) > 1 else None
    return Chain(initial, moves[0, :-1], moves[0, -1], weekend, rivals)


def _checked(days: ArrayLike, contexts: int, dates: Sequence[date] | None, hidden: list[int]) -> np.ndarray:
    try:
        days = np.asarray(days)
    except ValueError:
        raise InputError("every day must have the same number of slots") from None
    if days.ndim != 2 or not days.size or days.dtype.kind not in "iu":
        raise InputError("days must be whole numbers in shape (days, slots), with at least one day")
    if contexts > MAX_CONTEXTS or days.shape[1] > MAX_SLOTS:
        raise InputError(f"a chain has at most {MAX_CONTEXTS} contexts and {MAX_SLOTS} slots")
    if min([days.min(), *hidden]) < 0 or max([days.max(), *hidden]) >= contexts:
        raise InputError(f"contexts must be numbered from 0 to {contexts - 1}")
    if dates is not None and len(dates) != len(days):
        raise InputError(f"there are {len(days)} days but {len(dates)} dates")
    return days.astype(np.intp)


def _count(days: np.ndarray, n: int, follows: np.ndarray, weekends: np.ndarray) -> np.ndarray:
    """Moves by kind of day and by fold. Folds are runs of days, as the chain must serve later weeks."""
    count, slots = days.shape
    nexts = np.roll(days.ravel(), -1).reshape(days.shape)
    real = np.ones(days.shape)
    real[:, -1] = [*follows, False]
    shape = (2, FOLDS, slots, n, n)
    fold = np.arange(count) * FOLDS // count
    cells = np.ravel_multi_index((np.c_[weekends * 1], np.c_[fold], np.arange(slots), days, nexts), shape)
    return np.bincount(cells.ravel(), real.ravel(), int(np.prod(shape))).reshape(shape)


def _best_smoothing(score: Callable[[Smoothing], float]) -> Smoothing:
    best = Smoothing()
    scores = {best: score(best)}
    for name, values in _CHOICES.items():
        for choice in {best._replace(**{name: value}) for value in values} - set(scores):
            scores[choice] = score(choice)
        best = max(sorted(scores), key=scores.__getitem__)
    return best


def _log_likelihood(counts: np.ndarray, moves: np.ndarray) -> float:
    seen = counts > 0
    return float(counts[seen] @ np.log(moves[seen]))


def _shrink(counts: np.ndarray, towards: np.ndarray, weight: float) -> np.ndarray:
    return (counts + weight * towards) / (counts.sum(-1, keepdims=True) + weight)


def _blur(counts: np.ndarray, width_hours: float) -> np.ndarray:
    """Counts (..., T, n, n) summed over nearby slots, round the clock."""
    slots = counts.shape[-3]
    apart = abs(np.arange(slots)[:, None] - np.arange(slots))
    kernel = np.exp(-np.minimum(apart, slots - apart) * 24 / slots / width_hours)
    return (kernel @ counts.reshape(*counts.shape[:-2], -1)).reshape(counts.shape)


def _smooth(counts: np.ndarray, smoothing: Smoothing) -> np.ndarray:
    """Counts (..., T, n, n) to probabilities of the same shape."""
    n = counts.shape[-1]
    stay = np.eye(n)
    whole_day = counts.sum(-3, keepdims=True)
    arrivals = (whole_day * (1 - stay)).sum(-2, keepdims=True) + 0.5
    # A context seen little is assumed to be left as the others are, each of which counts alike.
    stays, totals = (whole_day * stay).sum(-1, keepdims=True), whole_day.sum(-1, keepdims=True)
    sticky = ((stays + 1) / (totals + 2)).mean(-2, keepdims=True)
    generic = sticky * stay + (1 - sticky) * arrivals / arrivals.sum(-1, keepdims=True)
    daily = _shrink(whole_day, generic, smoothing.day_weight)

    # Each destination has its hours, wherever one comes from: seen against expected arrivals.
    nearby = _blur(counts, smoothing.width_hours)
    seen = (nearby * (1 - stay)).sum(-2, keepdims=True)
    expected = (nearby.sum(-1, keepdims=True) * daily * (1 - stay)).sum(-2, keepdims=True)
    timed = daily * (stay + (1 - stay) * (seen + 0.5) / (expected + 0.5))
    timed /= timed.sum(-1, keepdims=True)
    return _shrink(counts, _shrink(nearby, timed, smoothing.neighbour_weight), smoothing.slot_weight)


def _apart(counts: np.ndarray, pooled: np.ndarray, smoothing: Smoothing, weight: float) -> np.ndarray:
    """Each kind of day's own counts, shrunk towards the chain of all days."""
    nearby = _shrink(_blur(counts, smoothing.width_hours), pooled, weight)
    return _shrink(counts, nearby, 4 * smoothing.slot_weight)


def _cover(moves: np.ndarray, hidden: list[int]) -> np.ndarray:
    """Round the odds of entering each hidden context to a power of two, and raise them to the floor."""
    slots, n, _ = moves.shape[-3:]
    if not hidden or len(hidden) == n:
        return moves
    is_hidden = np.isin(np.arange(n), hidden)
    odds = moves / moves[..., ~is_hidden].sum(-1, keepdims=True)
    coarse = np.maximum(2 ** np.round(np.log2(odds)), HIDDEN_VISITS_A_DAY / slots)
    odds = np.where(is_hidden, coarse, odds)
    return odds / odds.sum(-1, keepdims=True)
