"""The logistic regression of re-identification on a person's number of pseudonyms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from waymask_sdc.microdata.columns import Floats, Ints, Mask

FEWEST_PEOPLE = 5
_Z_95 = 1.959964
_MOST_STEPS = 100


@dataclass(frozen=True)
class LogisticFit:
    intercept: float
    slope: float
    slope_error: float

    @property
    def odds_ratio(self) -> float:
        """What one more pseudonym multiplies the odds by."""
        return float(np.exp(self.slope))

    @property
    def interval(self) -> tuple[float, float]:
        """The odds ratio's 95% confidence interval."""
        low, high = np.exp(self.slope + np.array([-_Z_95, _Z_95]) * self.slope_error)
        return float(low), float(high)

    def chance(self, counts: Floats) -> Floats:
        return expit(self.intercept + self.slope * counts)


def fit_logistic(counts: Ints, found: Mask, people: Ints | None = None) -> LogisticFit | None:
    """Maximum likelihood, with a sandwich error that lets the rows of one of `people` depend on each other.

    None if an outcome has too few people to trust the error, or a number of pseudonyms separates the two.
    """
    people = np.arange(len(counts)) if people is None else people
    yes, no = counts[found], counts[~found]
    fewest = min(len(np.unique(people[outcome])) for outcome in (found, ~found))
    if fewest < FEWEST_PEOPLE or yes.min() >= no.max() or no.min() >= yes.max():
        return None
    design = np.column_stack([np.ones(len(counts)), counts])  # (rows, 2)
    weights = np.zeros(2)
    for _ in range(_MOST_STEPS):
        chance = expit(design @ weights)
        inverse = np.linalg.inv(design.T * (chance * (1 - chance)) @ design)
        step = inverse @ design.T @ (found - chance)
        if np.abs(step).max() < 1e-9:
            break
        while _loss(design @ (weights + step), found) > _loss(design @ weights, found) + 1e-9:
            step /= 2
        weights += step
    influence = (design @ inverse[1]) * (found - chance)
    error = np.linalg.norm(np.bincount(people, influence))
    return LogisticFit(float(weights[0]), float(weights[1]), float(error))


def _loss(log_odds: Floats, found: Mask) -> float:
    return float(np.logaddexp(0, np.where(found, -log_odds, log_odds)).sum())
