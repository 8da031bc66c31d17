"""What all checks share: a policy, and the stream that applies it slot by slot.

A check sees only the outputs, never the contexts. From them it states the chance of release in every
*state*, so an observer can compute the same chances. A state is a context and a *mark*: a number that sums
up the path so far, by a rule that the check also derives from the outputs. The stream alone knows the true
state, and tosses the coin. Shapes: n contexts, M marks.
"""

import functools
import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from waymask.checks.packing import pack, unpack
from waymask.checks.secrets import Secrets, context_numbers
from waymask.errors import InputError
from waymask.model import Chain

Output = int | None
View = TypeVar("View")
MONDAY = date(2024, 1, 1)


class Rule(NamedTuple):
    """How one slot was decided."""

    chances: np.ndarray  # (n, M): the chance of release in each state
    next_marks: np.ndarray  # (n, M): the mark that each state takes into the next slot


class Policy(ABC, Generic[View]):
    """A check, planned for one chain. Made by `plan`.

    A *view* is what a check keeps of the outputs so far, in values that `pack` can store. `time` counts
    slots from the start of a Monday.
    """

    check: ClassVar[str]

    def __init__(self, chain: Chain, secrets: Secrets) -> None:
        self.chain, self.secrets = chain, secrets
        self.no_marks = np.zeros((chain.contexts, 1), int)
        self._rules_along = functools.lru_cache(maxsize=700)(self._follow)

    @abstractmethod
    def first_view(self, time: int) -> View: ...

    @abstractmethod
    def chances(self, view: View, time: int, blank: bool = False) -> np.ndarray:
        """The chance of release in each state, shape (n, M). `blank`: the output will not be shown."""

    @abstractmethod
    def next_view(
        self, view: View, time: int, chances: np.ndarray, output: Output
    ) -> tuple[View, np.ndarray]:
        """The view once `output` has been seen, and each state's next mark."""

    def planned(self) -> dict[str, Any]:
        """Results of planning that are worth storing, as arguments of the constructor."""
        return {}

    def stream(self, first_day: date = MONDAY, state: bytes | None = None) -> "Stream":
        """Mask slot by slot from the start of `first_day`, or go on from a state that a stream saved."""
        return Stream(self, first_day, state)

    def mask(
        self, day: Iterable[int], rng: np.random.Generator | None = None, first_day: date = MONDAY
    ) -> list[Output]:
        """Release or suppress each context of one or more whole days. Coins are the system's unless `rng`.

        Each call stands alone. Under a chain with a night, days in a row must go in one call or one stream;
        under one with a weekend, `first_day` must be given.
        """
        toss = (random.SystemRandom() if rng is None else rng).random
        stream = self.stream(first_day)
        return [stream.step(context, toss()) for context in self._whole_days(day)]

    def likelihood(self, day: Iterable[int], output: Sequence[Output], first_day: date = MONDAY) -> float:
        """The exact chance that `mask(day)` gives `output`."""
        contexts = self._whole_days(day)
        if len(output) != len(contexts):
            raise InputError(f"the output has {len(output)} slots but the day has {len(contexts)}")
        if any(shown not in (None, context) for context, shown in zip(contexts, output, strict=True)):
            return 0.0
        likelihood, truth = 1.0, _Truth(self.chain, first_day)
        for context, shown, rule in zip(contexts, output, self.rules_along(output, first_day), strict=True):
            chance = truth.enter(context, rule.chances)
            likelihood *= 1 - chance if shown is None else chance
            truth.leave(rule.next_marks)
        return likelihood

    def rules_along(self, output: Sequence[Output], first_day: date = MONDAY) -> tuple[Rule, ...]:
        """The rule of each slot of `output`, as any observer can work it out."""
        return self._rules_along(tuple(output), first_day.weekday() * self.chain.slots)

    def to_bytes(self) -> bytes:
        secrets = {name: getattr(self.secrets, name) for name in ("hidden", "withheld", "delta")}
        chain = self.chain.to_map()
        return pack({"check": self.check, "chain": chain, "secrets": secrets, "planned": self.planned()})

    def _follow(self, output: tuple[Output, ...], start: int) -> tuple[Rule, ...]:
        rules, view = [], self.first_view(start)
        for time, shown in enumerate(output, start):
            chances = self.chances(view, time)
            view, next_marks = self.next_view(view, time, chances, shown)
            rules.append(Rule(chances, next_marks))
        return tuple(rules)

    def _whole_days(self, day: Iterable[int]) -> list[int]:
        contexts = context_numbers(day, self.chain.contexts)
        if len(contexts) % self.chain.slots:
            raise InputError(f"a day has {self.chain.slots} slots, but {len(contexts)} contexts were given")
        return contexts


class _Truth:
    """The device's side of a stream: the state that the person is really in."""

    def __init__(self, chain: Chain, first_day: date) -> None:
        self.chain = chain
        self.time = first_day.weekday() * chain.slots
        self.context: int | None = None
        self.mark = 0
        self.possible = True

    def enter(self, context: int, chances: np.ndarray) -> float:
        """Move to `context`, and give its chance of release: 0 once the day has probability zero."""
        day, slot = divmod(self.time, self.chain.slots)
        if self.context is None:
            move = self.chain.on(day).initial
        elif slot == 0:
            move, self.possible = self.chain.night_after(day - 1)[self.context], True
        else:
            move = self.chain.on(day).transitions[slot - 1, self.context]
        self.context, self.possible = context, self.possible and bool(move[context])
        return float(chances[context, self.mark]) * self.possible

    def leave(self, next_marks: np.ndarray) -> None:
        self.time, self.mark = self.time + 1, int(next_marks[self.context, self.mark])


class Stream:
    """One person's slots in order, across nights. Each slot must be stepped once, and only once."""

    def __init__(self, policy: Policy, first_day: date, state: bytes | None) -> None:
        self._policy = policy
        self._truth = truth = _Truth(policy.chain, first_day)
        if state is None:
            self._view = policy.first_view(truth.time)
        else:
            truth.time, truth.context, truth.mark, truth.possible, self._view = unpack(state)["stream"]

    def step(self, context: int, coin: float, blank: bool = False) -> Output:
        """Decide one slot, with a fresh `coin` uniform in [0, 1).

        `blank` forces a gap. It must be public: a weekly window or a pause, never a reaction to the context.
        """
        policy, truth = self._policy, self._truth
        (context,) = context_numbers([context], policy.chain.contexts)
        if not 0 <= coin < 1:
            raise InputError(f"a coin lies in [0, 1), not at {coin}")
        chances = policy.chances(self._view, truth.time, blank)
        output = context if coin < truth.enter(context, chances) else None
        self._view, next_marks = policy.next_view(self._view, truth.time, chances, output)
        truth.leave(next_marks)
        return None if blank else output

    def save(self) -> bytes:
        """The state to go on from. It holds the last true context, so it must stay on the device."""
        truth = self._truth
        return pack({"stream": [truth.time, truth.context, truth.mark, truth.possible, self._view]})
