"""The work on one person, which any worker can do: mask their days in each way, and attack the result."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np

from waymask import Study
from waymask_sim.compare.attackers import OF_DAYS
from waymask_sim.compare.case import Case, Variant
from waymask_sim.compare.defences import DEFENCES, Masked
from waymask_sim.people import Recorded


@dataclass(frozen=True)
class Task:
    """Unless it is `thorough`, only the attacker with the better chain is run."""

    person: Recorded
    variant: Variant
    defences: tuple[str, ...]
    thorough: bool


@dataclass
class Result:
    """Of one defence. Gains have one entry for each slot, or day, and hidden place."""

    shown: np.ndarray  # (S,)
    kept: np.ndarray  # (trips,)
    zones: np.ndarray  # (days, slots)
    gains: dict[str, np.ndarray] = field(default_factory=dict)
    evidence: np.ndarray | None = None
    gap_shifts: tuple[float, float] | None = None


@dataclass
class Trial:
    name: str
    round: int
    first_day: date
    true: np.ndarray  # (days, slots) of zones
    visited: np.ndarray  # (S * H,)
    results: dict[str, Result] = field(default_factory=dict)
    background: np.ndarray | None = None

    def truth(self, attacker: str) -> np.ndarray:
        """Whether each of its secrets is true."""
        if attacker == "relearning":
            return np.array([True, False])
        by_day = self.visited.reshape(*self.true.shape, len(self.visited) // self.true.size)
        return by_day.any(1).ravel() if attacker in OF_DAYS else self.visited

    @property
    def week(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.true)) // 7, len(self.visited) // len(self.true))


def run_trial(task: Task, study: Study, seed: int) -> Trial:
    from waymask_sim.compare.attackers import bayes

    case = Case(task.person, task.variant, study, seed)
    trial = Trial(
        task.person.name,
        task.variant.round,
        case.first_day,
        case.true_zones.reshape(case.days, -1),
        case.visited.ravel(),
    )
    for name in task.defences:
        masked = DEFENCES[name].apply(case)
        kept = masked.shown[case.trips].all(0)
        result = trial.results[name] = Result(masked.shown, kept, masked.zones.reshape(trial.true.shape))
        if len(case.hidden_ids):
            before, after = bayes.better_beliefs(case, masked)
            result.gains["better"] = (after - before).ravel()
            if task.thorough:
                _attack_further(case, masked, trial, result)
            if task.thorough and name in ("hybrid", "adaptive"):
                result.gains |= bayes.whole_day_gains(case, masked)
    return trial


def _attack_further(case: Case, masked: Masked, trial: Trial, result: Result) -> None:
    from waymask_sim.compare.attackers import bayes, classifier, relearning, weekly

    before, after = bayes.beliefs(case, masked, case.model.chain)
    by_day = (*trial.true.shape, -1)
    suspicion = masked.suspicion.reshape(by_day)
    result.gains["own"] = (after - before).ravel()
    result.gains["weekly"] = weekly.weekly_gain(suspicion, before.reshape(by_day)).ravel()
    result.evidence = classifier.evidence(suspicion, (after - before).reshape(by_day))
    result.gap_shifts = relearning.gap_shifts(case, masked)
    trial.background = classifier.background(case, before)
