"""Learning, planning and deciding, for a generated person who visits hidden places on most days."""

import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np

from waymask import Chain, plan
from waymask.checks import Policy
from waymask.checks.policy import MONDAY
from waymask.model import learn_chain
from waymask_sim.benchmarks import Figure, time_call, time_command

HISTORY_DAYS = 90
_USUAL, _LARGE = (48, 16, 3), (96, 60, 10)


class _Person:
    """Context 0 is home and the last is unknown. Each place has its hours, and a stay lasts about two."""

    def __init__(self, slots: int, contexts: int, hidden: int) -> None:
        self.rng = rng = np.random.default_rng(0)
        angle = 2 * np.pi * np.arange(slots)[:, None] / slots
        pull = np.exp(1.5 * np.cos(angle - rng.uniform(1.2, 4.4, contexts))) / np.arange(1, contexts + 1)
        pull[:, 0] = 1 + 8 * (np.cos(angle[:, 0]) > 0.3)
        moves = pull[:, None] * rng.gamma(0.7, size=(contexts, contexts))
        stay = np.exp(-12 / slots)
        moves = stay * np.eye(contexts) + (1 - stay) * moves / moves.sum(-1, keepdims=True)
        self.chain = Chain(np.eye(contexts)[0], moves[:-1], moves[-1])
        self.history = np.reshape(self.chain.sample(rng, HISTORY_DAYS), (HISTORY_DAYS, slots))
        self.hidden = rng.choice(np.arange(contexts // 4, contexts - 1), hidden, replace=False).tolist()

    def plan(self, check: str = "adaptive", learned: bool = True) -> Policy:
        contexts, dates = self.chain.contexts, [MONDAY + timedelta(day) for day in range(HISTORY_DAYS)]
        chain = learn_chain(self.history, contexts, dates, self.hidden) if learned else self.chain
        return plan(chain, self.hidden, [contexts - 1], check=check)

    def decide(self, policy: Policy, days: int) -> list[float]:
        """The seconds that each decision takes."""
        stream, seconds = policy.stream(), []
        for context in self.chain.sample(self.rng, days):
            started = time.perf_counter()
            stream.step(context, self.rng.random())
            seconds.append(time.perf_counter() - started)
        return seconds


def measure(scale: int, folder: Path) -> Iterator[Figure]:
    shape, days = (_USUAL, 28) if scale == 1 else (_LARGE, 7)
    person, size = _Person(*shape), "{} slots × {} contexts × {} hidden".format(*shape)
    yield time_call(f"learn {HISTORY_DAYS} days and plan", size, person.plan)
    if scale == 1:
        yield time_call("the same for hybrid", size, lambda: person.plan("hybrid"))
    for kind in ("learned", "exact"):
        seconds = person.decide(person.plan(learned=kind == "learned"), days)
        note = f"p99 {np.percentile(seconds, 99) * 1000:.1f} ms, worst {max(seconds) * 1000:.1f} ms"
        yield Figure(f"median decision, {kind} chain", "Python", size, float(np.median(seconds)), note=note)
    yield time_command(f"learn, plan and mask {days} days", size, "python", "-m", __name__, *shape, days)


if __name__ == "__main__":
    *_shape, _days = map(int, sys.argv[1:])
    _person = _Person(*_shape)
    _person.decide(_person.plan(), _days)
