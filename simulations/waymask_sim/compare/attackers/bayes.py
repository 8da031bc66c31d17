"""Bayes' rule over a chain. hmmlearn does the inference wherever the output is an HMM's emission.

It shares no code with the SDK's own observer, so each checks the other. hmmlearn wants one transition
matrix for all steps, so a few slots at a time are unrolled into states (slot, context).
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from hmmlearn.base import BaseHMM

from waymask import Chain
from waymask.checks.observer import day_gains, posterior, prior
from waymask_sim.compare.case import Case
from waymask_sim.compare.defences import Masked

_MOST_STATES = 130


class _Given(BaseHMM):
    """Its observations are the likelihoods themselves."""

    def _compute_likelihood(self, X: np.ndarray) -> np.ndarray:
        return X

    def _check(self) -> None:
        """Rows may sum to less than 1: states that the output rules out are left out."""


def smooth(start: np.ndarray, moves: Sequence[np.ndarray], likelihood: np.ndarray) -> np.ndarray:
    """P(X_t | all outputs), (slots, n). `start` is P(X_0), and `moves[t]` leads from slot t to the next."""
    blocks, coming = list(_blocks(likelihood)), np.ones(likelihood.shape)
    inner = {first: likelihood[first : last + 1].copy() for first, last in blocks}
    # Neighbouring blocks share a slot. Going back, `coming` takes on the likelihood of all later outputs.
    for first, last in reversed(blocks):
        inner[first][0] = likelihood[first] > 0
        inner[first][-1] *= coming[last]
        if first:
            coming[first] = _unrolled(np.ones(len(start)), moves[first:last], inner[first])[0]
    result, so_far = np.zeros(likelihood.shape), start * likelihood[0]
    for first, last in blocks:
        result[first : last + 1] = _unrolled(so_far, moves[first:last], inner[first])
        so_far = np.divide(result[last], coming[last], out=np.zeros(len(start)), where=coming[last] > 0)
    return result


def _blocks(likelihood: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and last slot of each block."""
    states, first = np.append(0, np.count_nonzero(likelihood, axis=1).cumsum()), 0
    while first < len(likelihood) - 1:
        last = max(int(states.searchsorted(states[first] + _MOST_STATES)) - 2, first + 1)
        yield first, last
        first = last


def _unrolled(start: np.ndarray, moves: Sequence[np.ndarray], likelihood: np.ndarray) -> np.ndarray:
    slot, context = likelihood.nonzero()
    source, target = (slot[:, None] + 1 == slot).nonzero()
    model = _Given(len(slot), implementation="scaling")
    model.startprob_ = start[context] * (slot == 0) / start.sum()
    model.transmat_ = np.zeros((len(slot), len(slot)))
    model.transmat_[source, target] = np.array(moves)[slot[source], context[source], context[target]]
    seen = likelihood / likelihood.max(1, keepdims=True)
    result = np.zeros(likelihood.shape)
    result[slot, context] = model.predict_proba(seen[:, context])[slot, np.arange(len(slot))]
    return result


def beliefs(case: Case, masked: Masked, chain: Chain, slots: slice = slice(None)) -> np.ndarray:
    """The chance of each hidden visit in `slots`, before and after the output: shape (2, slots, H)."""
    count = len(case.contexts)
    before = prior(chain, count, case.first_day)
    if masked.likelihood is None and masked.policy:
        after = posterior(masked.policy, masked.output, chain, case.first_day)
    elif masked.likelihood is not None:
        start, stop, _ = slots.indices(count)
        start, stop = max(start - chain.slots, 0), min(stop + chain.slots, count)  # a day either side
        moves, after = chain.moves(count, case.first_day.weekday())[start + 1 : stop], before.copy()
        after[start:stop] = smooth(before[start], moves, masked.likelihood[start:stop])
    return np.array([before[slots], after[slots]]) @ case.visits


def better_beliefs(case: Case, masked: Masked) -> np.ndarray:
    """As `beliefs`, each week by the chain of all other days."""
    week = 7 * case.study.calendar.slots
    parts = [
        beliefs(case, masked, chain, slice(at * week, (at + 1) * week))
        for at, chain in enumerate(case.better_chains)
    ]
    return np.concatenate(parts, axis=1)


def whole_day_gains(case: Case, masked: Masked) -> dict[str, np.ndarray]:
    """Gains on "visited at all today", each of shape (days * H,). Only for the outputs of a check."""
    if not masked.policy:
        return {}
    gains = partial(day_gains, masked.policy, masked.output, first_day=case.first_day)
    weeks = [gains(chain)[7 * at : 7 * at + 7] for at, chain in enumerate(case.better_chains)]
    return {"own day": gains().ravel(), "better day": np.concatenate(weeks).ravel()}
