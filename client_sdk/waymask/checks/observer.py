"""What an observer who knows the policy concludes from its output, by Bayes' rule.

This is a plain forward-backward pass over states. It shares no arithmetic with the checks, so it can audit
them. Shapes: n contexts, M marks.
"""

from collections.abc import Sequence
from datetime import date

import numpy as np

from waymask.checks.policy import MONDAY, Output, Policy
from waymask.errors import InputError
from waymask.model import Chain


def prior(chain: Chain, slots: int, first_day: date = MONDAY) -> np.ndarray:
    """P(X_t = x) in a stream's first `slots`: shape (slots, n)."""
    rows = [np.eye(chain.contexts)[0]]
    for move in chain.moves(slots, first_day.weekday()):
        rows.append(rows[-1] @ move)
    return np.array(rows[1:])


def posterior(
    policy: Policy, output: Sequence[Output], chain: Chain | None = None, first_day: date = MONDAY
) -> np.ndarray:
    """P(X_t = x | output), shape (slots, n), for an observer who believes `chain` or else the policy's."""
    passes = _Passes(policy, output, chain or policy.chain, first_day)
    return np.array(
        [(ahead * behind).sum(1) for ahead, behind in zip(passes.forward, passes.backward, strict=True)]
    )


def day_gains(
    policy: Policy, output: Sequence[Output], chain: Chain | None = None, first_day: date = MONDAY
) -> np.ndarray:
    """What `output` adds to the chance that each hidden place is visited at all: shape (days, places)."""
    chain = chain or policy.chain
    passes, before = _Passes(policy, output, chain, first_day), prior(chain, len(output), first_day)
    gains = np.zeros((len(output) // chain.slots, len(policy.secrets.hidden)))
    for day, place in np.ndindex(gains.shape):
        first, away = day * chain.slots, 1 - policy.secrets.visits[:, place]
        unseen, seen = before[first] * away, passes.forward[first] * away[:, None]
        for slot in range(first + 1, first + chain.slots):
            unseen = unseen @ passes.moves[slot] * away
            seen = passes.step(seen, slot) / passes.scales[slot] * away[:, None]
        gains[day, place] = unseen.sum() - (seen * passes.backward[first + chain.slots - 1]).sum()
    return gains


class _Passes:
    """For each slot, `forward` times `backward` (n, M) is the posterior of its states."""

    def __init__(self, policy: Policy, output: Sequence[Output], chain: Chain, first_day: date) -> None:
        self._contexts = np.arange(chain.contexts)[:, None]
        self._rules = policy.rules_along(output, first_day)
        self._emissions = [
            1 - rule.chances if shown is None else rule.chances * (self._contexts == shown)
            for rule, shown in zip(self._rules, output, strict=True)
        ]
        self.moves = chain.moves(len(output), first_day.weekday())
        self.forward: list[np.ndarray] = []
        self.scales: list[float] = []
        for slot in range(len(output)):
            mass = self.step(self.forward[-1], slot) if slot else self.moves[0][:1].T * self._emissions[0]
            if not mass.any():
                raise InputError("this output cannot occur under that chain")
            self.scales.append(mass.sum())
            self.forward.append(mass / mass.sum())
        self.backward = [np.ones(self.forward[-1].shape)]
        for slot in range(len(output) - 1, 0, -1):
            behind = self.moves[slot] @ (self._emissions[slot] * self.backward[-1]) / self.scales[slot]
            self.backward.append(behind[self._contexts, self._rules[slot - 1].next_marks])
        self.backward.reverse()

    def step(self, mass: np.ndarray, slot: int) -> np.ndarray:
        """From the states of the slot before to those of `slot`, given its output."""
        marked = np.zeros(self._emissions[slot].shape)
        np.add.at(marked, (self._contexts, self._rules[slot - 1].next_marks), mass)
        return self.moves[slot].T @ marked * self._emissions[slot]
