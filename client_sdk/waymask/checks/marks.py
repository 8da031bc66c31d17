"""A mark is what the device remembers of its own hidden visits. Release chances may depend on it."""

import functools
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Marks:
    """A small automaton over M marks; a stream starts with mark 0."""

    entering: np.ndarray  # (n, M): the mark on entering a context, by the mark before
    released: np.ndarray  # (M,): the mark once a slot has been released
    at_dawn: np.ndarray  # (M,): the mark that a new day starts from

    @classmethod
    def none(cls, contexts: int) -> "Marks":
        return cls(np.zeros((contexts, 1), int), np.zeros(1, int), np.zeros(1, int))

    def __len__(self) -> int:
        return len(self.released)

    @functools.cached_property
    def matrices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The three maps as matrices that move mass: (n, M, M), (M, M) and (M, M)."""
        one_hot = np.eye(len(self))
        return one_hot[self.entering], one_hot[self.released], one_hot[self.at_dawn]
