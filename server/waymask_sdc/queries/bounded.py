"""Probabilistic auditing of sums of small whole numbers (Kenthapadi, Mishra and Nissim, 2005).

Values are drawn independently from a public prior. A *breach* is a person and a value whose posterior is
not within a factor 1 - λ of its prior, either way. A query's *risk* is the probability, given only the past
answers, that its answer brings a breach. Queries are answered while their risks add up to at most δ, so
whatever the analyst does, the probability of any breach is at most δ.

The paper samples posteriors. Here they are computed, by a forward and a backward pass over the partial sums
of the queries that overlap; a query for which that is too much work is refused.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Floats, Ints, Mask, class_ids, first_rows
from waymask_sdc.queries.auditor import Number, masks

MAX_RANGE = 100
MAX_SUM_RANGE = 20_000
MAX_STEPS = 4_000_000
LEAST_PROBABILITY = 1e-200


@dataclass(frozen=True)
class Prior:
    """The public probability of each value, with λ as `change` and δ as `risk`."""

    shares: Mapping[int, float]
    change: float = 0.5
    risk: float = 0.05

    def __post_init__(self) -> None:
        if len(self.shares) < 2 or max(self.shares) - min(self.shares) > MAX_RANGE:
            raise InputError(f"a prior has two or more whole numbers, at most {MAX_RANGE} apart")
        if not all(share > 0 for share in self.shares.values()) or abs(sum(self.shares.values()) - 1) > 0.011:
            raise InputError("a prior's shares must be above 0 and add up to 1")
        if not (0 < self.change < 1 and 0 < self.risk < 1):
            raise InputError("the change and the risk must be above 0 and below 1")

    @property
    def low(self) -> int:
        return min(self.shares)

    @functools.cached_property
    def probabilities(self) -> Floats:
        """Of `low`, `low + 1`, and so on."""
        shares = np.array([self.shares.get(value, 0) for value in range(self.low, max(self.shares) + 1)])
        return shares / shares.sum()


class BoundedSumAuditor:
    def __init__(self, people: int, prior: Prior) -> None:
        self._prior = prior
        self._sets = np.zeros((0, people), bool)
        self._totals: list[int] = []  # counted from `prior.low`
        self._last: tuple[bytes, float] | None = None
        self.spent = 0.0

    def refusal(self, members: ArrayLike) -> str | None:
        risk, left = self.risk_of(members), self._prior.risk - self.spent
        if risk == math.inf:
            return "it is too large, or overlaps too many answered queries, for its risk to be computed"
        if risk > left:
            return (
                f"with probability {risk:.2g} its answer would change a belief about one person too much, "
                f"and only {left:.2g} is left to spend"
            )
        return None

    def record(self, sets: ArrayLike, answers: Sequence[Number]) -> None:
        for members, answer in zip(masks(sets, self._sets.shape[1]), answers, strict=True):
            self.spent += self.risk_of(members)
            self._sets, self._last = np.vstack([self._sets, members]), None
            self._totals.append(int(answer) - self._prior.low * int(members.sum()))

    def risk_of(self, members: ArrayLike) -> float:
        """The probability that the sum over `members` brings a breach; infinite if it cannot be computed."""
        (members,) = masks(members, self._sets.shape[1])
        if not self._last or self._last[0] != members.tobytes():
            linked = _linked(self._sets, members)
            sets = np.vstack([self._sets[linked], members])
            self._last = members.tobytes(), _risk(sets, np.array(self._totals, int)[linked], self._prior)
        return self._last[1]


def _linked(sets: Mask, members: Mask) -> Mask:
    """The sets joined to `members` by a chain of overlaps; the others are independent of it."""
    linked: Mask = np.zeros(len(sets), bool)
    while (touching := np.count_nonzero(sets & members, axis=1) > 0).sum() > linked.sum():
        linked, members = touching, members | sets[touching].any(0)
    return linked


@dataclass(frozen=True)
class _Step:
    """One group's moves between states, which are the partial sums of all the queries. Shapes: (moves,)."""

    size: int
    source: Ints
    target: Ints
    total: Ints
    probability: Floats  # of the group's total
    forward: Floats  # (states,): the probability of each source


def _risk(sets: Mask, totals: Ints, prior: Prior) -> float:
    """`sets` are the past queries, whose sums are `totals`, and last the new one."""
    sets = sets[:, sets.any(0)]
    top = prior.probabilities.size - 1
    if not sets[-1].any():
        return 0.0
    if sets.shape[1] * top > MAX_SUM_RANGE or not (passed := _forward(sets, totals, prior)):
        return math.inf
    steps, answers = passed
    if not answers.sum() > LEAST_PROBABILITY:
        return math.inf
    possible = prior.probabilities > 0
    safe = answers > LEAST_PROBABILITY
    backward = sparse.eye_array(answers.size, format="csr")  # (states, answers)
    for step in reversed(steps):
        if step.target.size * backward.nnz / backward.shape[0] > 20 * MAX_STEPS:
            return math.inf
        rest = _sum_of(step.size - 1, prior)
        through = (step.forward[step.source], (step.total, step.target))
        elsewhere = sparse.csr_array(through, (rest.size + top, backward.shape[0])) @ backward
        # P(the answers | one member has the value v) = sum over s of rest[s - v] * elsewhere[s].
        shifted = np.array([np.pad(rest, (value, top - value)) for value in np.flatnonzero(possible)])
        ratios = (shifted @ elsewhere) / np.maximum(answers, LEAST_PROBABILITY)
        margin = 1 - prior.change + 1e-9
        safe &= ((ratios >= margin) & (ratios <= 1 / margin)).all(0)
        moves = (step.probability, (step.source, step.target))
        backward = sparse.csr_array(moves, (step.forward.size, backward.shape[0])) @ backward
    return float(answers[~safe].sum() / answers.sum())


def _forward(sets: Mask, totals: Ints, prior: Prior) -> tuple[list[_Step], Floats] | None:
    """The steps, and the joint probability of the past and each new answer. None if there are too many."""
    group = class_ids(~sets, sets.shape[1])
    sizes, membership = np.bincount(group), sets[:, first_rows(group)].T.astype(np.int64)
    reach = membership * sizes[:, None] * (prior.probabilities.size - 1)  # (groups, queries)
    to_come = reach.sum(0) - reach.cumsum(0)
    states, forward, steps = np.zeros((1, len(sets)), np.int64), np.ones(1), []
    allowance = MAX_STEPS
    for size, member, later in zip(sizes.tolist(), membership, to_come, strict=True):
        probabilities = _sum_of(size, prior)
        missing = (totals - states[:, :-1])[:, member[:-1] > 0]
        least = (missing - later[:-1][member[:-1] > 0]).max(1, initial=0)
        options = np.maximum(missing.min(1, initial=probabilities.size - 1) - least + 1, 0)
        if (allowance := allowance - options.sum() * max(1, len(sets) // 4)) < 0 or not options.any():
            return None
        source = np.repeat(np.arange(len(states)), options)
        total = np.arange(source.size) - (options.cumsum() - options - least)[source]
        reached = states[source] + total[:, None] * member
        target = class_ids(reached.T, source.size)
        steps.append(_Step(size, source, target, total, probabilities[total], forward))
        states = reached[first_rows(target)]
        forward = np.bincount(target, forward[source] * probabilities[total]).astype(float)
    return steps, forward


def _sum_of(people: int, prior: Prior) -> Floats:
    """The distribution of the sum of that many values, by repeated squaring."""
    if people == 0:
        return np.ones(1)
    half = _sum_of(people // 2, prior)
    doubled = np.convolve(half, half)
    return np.convolve(doubled, prior.probabilities) if people % 2 else doubled
