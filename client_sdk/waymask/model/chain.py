"""The chain: one transition matrix a slot. Shapes: n contexts, T slots a day."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from waymask.errors import InputError

MAX_CONTEXTS = 256
MAX_SLOTS = 288
SATURDAY = 5


@dataclass(frozen=True, eq=False, init=False)
class Chain:
    """How one person moves between contexts.

    `initial` (n,) is the first slot's distribution, and `transitions[t]` (T - 1, n, n) leads from slot t to
    the next. `overnight` (n, n) leads from the last slot to the next day's first; without it, days are
    independent. `weekend` replaces this chain on Saturdays and Sundays. `rivals` are other chains that the
    evidence allows; a chain without any is taken as exact.
    """

    initial: np.ndarray
    transitions: np.ndarray
    overnight: np.ndarray | None
    weekend: "Chain | None"
    rivals: tuple["Chain", ...]

    def __init__(
        self,
        initial: ArrayLike,
        transitions: ArrayLike,
        overnight: ArrayLike | None = None,
        weekend: "Chain | None" = None,
        rivals: Iterable["Chain"] = (),
    ) -> None:
        initial = _distributions("initial", initial, 1)
        n = len(initial)
        transitions = _distributions("transitions", transitions, 3, n)
        if overnight is not None:
            overnight = _distributions("overnight", overnight, 2, n)
        if n > MAX_CONTEXTS or len(transitions) >= MAX_SLOTS:
            raise InputError(f"a chain has at most {MAX_CONTEXTS} contexts and {MAX_SLOTS} slots")
        vars(self).update(
            initial=initial,
            transitions=transitions,
            overnight=overnight,
            weekend=weekend,
            rivals=tuple(rivals),
        )
        self._check_relatives()

    def _check_relatives(self) -> None:
        for other in filter(None, (self.weekend, *self.rivals)):
            same_night = (other.overnight is None) == (self.overnight is None)
            if other.transitions.shape != self.transitions.shape or not same_night:
                raise InputError(
                    "a weekend's or rival chain must have the same slots, contexts and kind of night"
                )
            if other.rivals or (other is self.weekend and other.weekend):
                raise InputError("give rivals and the weekend to the outermost chain")
        # A day that this chain calls impossible is suppressed, which a rival's filter would not expect.
        for rival, day in itertools.product(self.rivals, (0, SATURDAY - 1, SATURDAY, SATURDAY + 1)):
            if (
                (np.array(rival.moves(self.slots + 1, day)) > 0)
                > (np.array(self.moves(self.slots + 1, day)) > 0)
            ).any():
                raise InputError("a rival may not allow a move that the chain rules out")

    @property
    def contexts(self) -> int:
        return len(self.initial)

    @property
    def slots(self) -> int:
        return len(self.transitions) + 1

    @property
    def kinds(self) -> list["Chain"]:
        """The chain of each kind of day."""
        return [self, self.weekend] if self.weekend else [self]

    def on(self, weekday: int) -> "Chain":
        """The chain of one day; Monday is 0, and numbers go on past Sunday."""
        return self.weekend if self.weekend and weekday % 7 >= SATURDAY else self

    def night_after(self, weekday: int) -> np.ndarray:
        """The matrix (n, n) from the last slot of that day to the first of the next."""
        overnight = self.on(weekday).overnight
        return np.tile(self.on(weekday + 1).initial, (self.contexts, 1)) if overnight is None else overnight

    def moves(self, slots: int, weekday: int = 0) -> list[np.ndarray]:
        """The matrix (n, n) that leads into each of a stream's first `slots`; the first has equal rows."""
        moves = [np.tile(self.on(weekday).initial, (self.contexts, 1))]
        for day in range(weekday, weekday + -(-slots // self.slots)):
            moves += [*self.on(day).transitions, self.night_after(day)]
        return moves[:slots]

    def marginals(self, start: np.ndarray | None = None) -> np.ndarray:
        """P(X_t = x), shape (T, n), for a day that begins by `start`, or else by `initial`."""
        return (self.initial if start is None else start) @ self.from_dawn

    @functools.cached_property
    def from_dawn(self) -> np.ndarray:
        """P(X_t = y | X_0 = x), shape (T, n, n)."""
        products = [np.eye(self.contexts)]
        for move in self.transitions:
            products.append(products[-1] @ move)
        return np.array(products)

    def sample(self, rng: np.random.Generator, days: int = 1, weekday: int = 0) -> list[int]:
        """The contexts of `days` days in a row."""
        path, context = [], 0
        for move in self.moves(days * self.slots, weekday):
            cumulative = move[context].cumsum()
            context = int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
            path.append(context)
        return path

    def to_map(self) -> dict[str, Any]:
        return {
            "arrays": [self.initial, self.transitions, self.overnight],
            "weekend": self.weekend and self.weekend.to_map(),
            "rivals": [rival.to_map() for rival in self.rivals],
        }

    @classmethod
    def from_map(cls, stored: dict[str, Any]) -> "Chain":
        initial, transitions, overnight = stored["arrays"]
        weekend = stored["weekend"] and cls.from_map(stored["weekend"])
        return cls(initial, transitions, overnight, weekend, map(cls.from_map, stored["rivals"]))


def _distributions(name: str, values: ArrayLike, axes: int, n: int | None = None) -> np.ndarray:
    """A read-only copy whose rows sum to 1."""
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None
    if array.ndim != axes or (n is not None and array.shape[-2:] != (n, n)):
        wanted = ("(n,)", f"({n}, {n})", f"(slots - 1, {n}, {n})")[axes - 1]
        raise InputError(f"{name} must have shape {wanted}, not {array.shape}")
    sums = array.sum(-1, keepdims=True)
    wrong = ~((array >= 0).all(-1) & (abs(sums[..., 0] - 1) < 1e-5))
    if wrong.any():
        row = np.argwhere(wrong)[0].tolist() if axes > 1 else ""
        raise InputError(f"{name}{row} must be probabilities that sum to 1")
    # Rows that are right already stay as they are, so that a stored chain comes back bit for bit.
    array /= np.where(abs(sums - 1) > 1e-13, sums, 1)
    array.flags.writeable = False
    return array
