"""What an observer who knows the policy concludes from its output, by Bayes' rule."""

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
    """P(X_t = x | output), shape (slots, n), for an observer who believes `chain`, or else the policy's own."""
    chain = chain or policy.chain
    contexts = np.arange(chain.contexts)[:, None]
    rules, moves = policy.rules_along(output, first_day), chain.moves(len(output), first_day.weekday())
    emissions = [
        1 - rule.chances if shown is None else rule.chances * (contexts == shown)
        for rule, shown in zip(rules, output, strict=True)
    ]
    forward, mass = [], np.eye(chain.contexts)[:, :1]  # (n, M)
    for move, emission, rule in zip(moves, emissions, rules, strict=True):
        mass = move.T @ mass * emission
        if not mass.any():
            raise InputError("this output cannot occur under that chain")
        forward.append(mass / mass.sum())
        mass = np.zeros((chain.contexts, rule.next_marks.max() + 1))
        np.add.at(mass, (contexts, rule.next_marks), forward[-1])

    rows, backward = [], np.ones(mass.shape)
    for move, emission, rule, mass in zip(*map(reversed, (moves, emissions, rules, forward)), strict=True):
        backward = backward[contexts, rule.next_marks]
        joint = (mass * backward).sum(1)
        rows.append(joint / joint.sum())
        backward = move @ (emission * backward) / joint.sum()
    return np.array(rows[::-1])
