"""What all checks share: a policy, and the stream that applies it slot by slot.

A check sees only the outputs, never the contexts. From them it states the chance of release for every
context and mark, so an observer can compute the same chances. The stream alone knows the true context
and mark, and tosses the coin.
"""

import functools
import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from waymask.checks.marks import Marks
from waymask.checks.packing import pack, unpack
from waymask.checks.secrets import Secrets, context_numbers
from waymask.errors import InputError
from waymask.model import Chain

Output = int | None
View = TypeVar("View")
MONDAY = date(2024, 1, 1)


class Policy(ABC, Generic[View]):
    """A check, planned for one chain. Made by `plan`.

    A *view* is what a check keeps of the outputs so far, in values that `pack` can store. `time` counts
    slots from the start of a Monday.
    """

    check: ClassVar[str]
    may_pass: ClassVar[bool] = False
    """Whether chances of 0 are safe in any slot. If not, a forced gap is drawn over the check's own output."""

    def __init__(self, chain: Chain, secrets: Secrets) -> None:
        self.chain, self.secrets = chain, secrets
        self.marks = Marks.none(chain.contexts)
        self._chances_along = functools.lru_cache(maxsize=700)(self._follow)

    @abstractmethod
    def first_view(self, time: int) -> View: ...

    @abstractmethod
    def chances(self, view: View, time: int) -> np.ndarray:
        """The chance of release, by context and mark: shape (n, M)."""

    @abstractmethod
    def next_view(self, view: View, time: int, chances: np.ndarray, output: Output) -> View: ...

    def planned(self) -> dict[str, Any]:
        """Results of planning that are worth storing, as arguments of the constructor."""
        return {}

    def stream(self, first_day: date = MONDAY, state: bytes | None = None) -> "Stream":
        """Mask slot by slot from the start of `first_day`, or go on from a state that a stream saved."""
        return Stream(self, first_day, state)

    def mask(
        self, day: Iterable[int], rng: np.random.Generator | None = None, first_day: date = MONDAY
    ) -> list[Output]:
        """Release or suppress each context of one or more whole days. Coins are the system's unless `rng`."""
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
        likelihood, truth = 1.0, _Truth(self, first_day)
        for context, shown, chances in zip(
            contexts, output, self.chances_along(output, first_day), strict=True
        ):
            chance = truth.enter(context, chances)
            likelihood *= 1 - chance if shown is None else chance
            truth.leave(shown)
        return likelihood

    def chances_along(self, output: Sequence[Output], first_day: date = MONDAY) -> np.ndarray:
        """The chances that held in each slot of `output`, as any observer can work out: (slots, n, M)."""
        return self._chances_along(tuple(output), first_day.weekday() * self.chain.slots)

    def to_bytes(self) -> bytes:
        secrets = {
            "hidden": self.secrets.hidden,
            "withheld": self.secrets.withheld,
            "delta": self.secrets.delta,
        }
        return pack(
            {"check": self.check, "chain": self.chain.to_map(), "secrets": secrets, "planned": self.planned()}
        )

    def _follow(self, output: tuple[Output, ...], start: int) -> np.ndarray:
        along = np.zeros((len(output), self.chain.contexts, len(self.marks)))
        view = self.first_view(start)
        for slot, shown in enumerate(output):
            along[slot] = self.chances(view, start + slot)
            if shown is not None and not along[slot, shown].any():
                break  # this output cannot occur
            view = self.next_view(view, start + slot, along[slot], shown)
        along.flags.writeable = False
        return along

    def _whole_days(self, day: Iterable[int]) -> list[int]:
        contexts = context_numbers(day, self.chain.contexts)
        if len(contexts) % self.chain.slots:
            raise InputError(f"a day has {self.chain.slots} slots, but {len(contexts)} contexts were given")
        return contexts


class _Truth:
    """The device's side of a stream: where the person is, and their mark."""

    def __init__(self, policy: Policy, first_day: date) -> None:
        self.chain, self.marks = policy.chain, policy.marks
        self.time = first_day.weekday() * self.chain.slots
        self.context: int | None = None
        self.mark = 0
        self.possible = True

    def enter(self, context: int, chances: np.ndarray) -> float:
        """Move to `context`, and give its chance of release: 0 once the day has probability zero."""
        day, slot = divmod(self.time, self.chain.slots)
        if self.context is None:
            move = self.chain.on(day).initial
        elif slot == 0:
            move = self.chain.night_after(day - 1)[self.context]
            self.mark, self.possible = self.marks.at_dawn[self.mark], True
        else:
            move = self.chain.on(day).transitions[slot - 1, self.context]
        self.possible = self.possible and bool(move[context])
        self.context, self.mark = context, int(self.marks.entering[context, self.mark])
        return float(chances[context, self.mark]) * self.possible

    def leave(self, output: Output) -> None:
        self.time += 1
        if output is not None:
            self.mark = int(self.marks.released[self.mark])


class Stream:
    """One person's slots in order, across nights. Each slot must be stepped once, and only once."""

    def __init__(self, policy: Policy, first_day: date, state: bytes | None) -> None:
        self._policy, self._truth = policy, _Truth(policy, first_day)
        truth = self._truth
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
        if blank and policy.may_pass:
            chances = np.zeros(policy.marks.entering.shape)
        else:
            chances = policy.chances(self._view, truth.time)
        output = context if coin < truth.enter(context, chances) else None
        self._view = policy.next_view(self._view, truth.time, chances, output)
        truth.leave(output)
        return None if blank else output

    def save(self) -> bytes:
        """The state to go on from. It holds the last true context, so it must stay on the device."""
        truth = self._truth
        return pack({"stream": [truth.time, truth.context, truth.mark, truth.possible, self._view]})
