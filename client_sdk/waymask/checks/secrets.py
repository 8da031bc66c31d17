"""What a person asks to have protected."""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from waymask.errors import InputError


@dataclass(frozen=True)
class Secrets:
    """Each entry of `hidden` lists the contexts that count as a visit to one hidden place."""

    contexts: int
    hidden: tuple[tuple[int, ...], ...]
    withheld: tuple[int, ...]
    delta: float

    @classmethod
    def of(
        cls, contexts: int, hidden: Iterable[int | Iterable[int]], withheld: Iterable[int], delta: float
    ) -> "Secrets":
        if not 0 < delta < 1:
            raise InputError(f"delta must lie between 0 and 1, not {delta}")
        if not isinstance(hidden, Iterable):
            raise InputError("hidden must be a list of contexts")
        places = (place if isinstance(place, Iterable) else [place] for place in hidden)
        return cls(
            contexts,
            tuple(tuple(context_numbers(place, contexts)) for place in places),
            tuple(context_numbers(withheld, contexts)),
            float(delta),
        )

    @functools.cached_property
    def visits(self) -> np.ndarray:
        """1 where a context is a visit to a hidden place: shape (n, hidden places)."""
        visits = np.zeros((self.contexts, len(self.hidden)))
        for column, place in enumerate(self.hidden):
            visits[list(place), column] = 1
        return visits

    @functools.cached_property
    def showable(self) -> np.ndarray:
        """Which contexts may ever be released: shape (n,)."""
        return ~self.visits.any(1) & ~np.isin(np.arange(self.contexts), self.withheld)


def context_numbers(values: Iterable[int], contexts: int) -> list[int]:
    try:
        numbers = [operator.index(value) for value in values]
    except TypeError:
        raise InputError("contexts must be given as a list of whole numbers") from None
    for number in numbers:
        if not 0 <= number < contexts:
            raise InputError(f"there is no context {number}: they are numbered from 0 to {contexts - 1}")
    return numbers
