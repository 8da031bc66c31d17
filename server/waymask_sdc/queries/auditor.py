"""What every auditor offers. None is given the data, so a refusal cannot tell of them."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from waymask.errors import InputError
from waymask_sdc.microdata.columns import Mask

Number = float | Decimal


class Auditor(Protocol):
    def refusal(self, members: ArrayLike) -> str | None:
        """Why a query over `members`, a mask of shape (people,), must not be answered; None if it may be."""

    def record(self, sets: ArrayLike, answers: Sequence[Number]) -> None:
        """Add answered queries to the past. `sets` has shape (answers, people)."""


def masks(sets: ArrayLike, people: int | None = None) -> Mask:
    """`sets` with shape (sets, people). Lists of row numbers are refused, not misread."""
    array = np.atleast_2d(sets)
    if array.ndim != 2 or array.dtype != bool or people not in (None, array.shape[1]):
        raise InputError("give each set of people as a row of True and False, one for each person")
    return array
