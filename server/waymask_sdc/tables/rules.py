"""Which cells are sensitive, and how wide a range of doubt each needs.

A cell's range is the rise in its value that would let it pass the rule. All rules look at people: one
person's rows in a cell are one contribution.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Floats

MAX_DOMINANT = 10


@dataclass(frozen=True)
class Rules:
    """A cell is primary if it holds fewer than `min_people`, but somebody.

    Where contributions differ in size, it is also primary if the second largest contributor could estimate
    the largest within `p_percent`, or, with `dominance` (n, k), if n people make up over k% of it. A sum
    over too few people must stay in doubt by `range_percent` either way.
    """

    min_people: int = 5
    p_percent: float = 10.0
    dominance: tuple[int, float] | None = None
    range_percent: float = 30.0

    def __post_init__(self) -> None:
        if self.min_people < 1:
            raise InputError(f"the least number of people must be 1 or more, not {self.min_people}")
        if not 0 <= self.p_percent <= 100:
            raise InputError(f"p% must be from 0 to 100, not {self.p_percent}")
        if not 0 < self.range_percent <= 100:
            raise InputError(f"the range must be above 0% and at most 100%, not {self.range_percent}")
        if self.dominance and not (1 <= self.dominance[0] <= MAX_DOMINANT and 1 <= self.dominance[1] < 100):
            raise InputError(
                f"dominance takes 1 to {MAX_DOMINANT} people and a percentage from 1 to below 100, "
                f"not {self.dominance}"
            )

    @property
    def ranks(self) -> int:
        """How many of a cell's largest contributions the rules read."""
        return max(2, self.dominance[0] if self.dominance else 0)

    def ranges_of_counts(self, people: Floats) -> dict[str, Floats]:
        """By rule, how far above its value each cell must be able to lie; 0 where the rule passes it."""
        return {"too few people": np.where(people > 0, np.maximum(self.min_people - people, 0), 0)}

    def ranges_of_sums(self, values: Floats, people: Floats, largest: NDArray) -> dict[str, Floats]:
        """The same for sums, in whole units. `largest` has shape (cells, ranks)."""
        few = (people > 0) & (people < self.min_people)
        ranges = {"too few people": few * np.maximum(values * self.range_percent / 100, 1)}
        if self.dominance:
            count, percent = self.dominance
            ranges["dominance"] = largest[:, :count].sum(1) * 100 / percent - values
        ranges["p%"] = largest[:, 0] * self.p_percent / 100 - (values - largest[:, :2].sum(1))
        if self.p_percent or self.dominance:
            ranges["all zero"] = 1.0 * ((people > 0) & (values == 0))
        return {rule: np.maximum(np.ceil(np.round(needed, 6)), 0) for rule, needed in ranges.items()}
