"""From everyone's trials to the figures of one defence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from waymask import Study
from waymask_server.publication import PublicationSettings, draw_publication, read_flows, read_summary
from waymask_server.trips import EventBlock
from waymask_sim.compare.attackers import OF_SLOTS
from waymask_sim.compare.trial import Trial
from waymask_sim.flows import Stages, block_of, total_variation

FULL_STUDY = 2000
"""The noise is also measured with each person copied until there are this many."""
_ROUNDING = 1e-6
_RESAMPLES = 2000


@dataclass(frozen=True)
class Attack:
    """One attacker against one defence. For each person: its gains on true secrets, and on false ones."""

    delta: float
    on_visits: list[np.ndarray]
    elsewhere: list[np.ndarray]

    @classmethod
    def of(cls, delta: float, guesses: Iterable[tuple[str, np.ndarray, np.ndarray]]) -> "Attack":
        """Each guess is a person's name, gains (NaN where none could be had), and which secrets were true."""
        pooled: dict[str, tuple[list[float], list[float]]] = {}
        for name, gains, true in guesses:
            for found, wanted in zip(pooled.setdefault(name, ([], [])), (true, ~true), strict=True):
                found.extend(gains[wanted & ~np.isnan(gains)].tolist())
        return cls(delta, *([np.array(pair[side]) for pair in pooled.values()] for side in (0, 1)))

    @cached_property
    def gains(self) -> np.ndarray:
        return np.concatenate([[], *self.on_visits])

    @property
    def mean_gain(self) -> float:
        return _mean(self.gains)

    @property
    def breaches(self) -> float:
        """The share of true secrets on which it gains more than δ."""
        return _mean(self.gains > self.delta + _ROUNDING)

    @property
    def false_alarms(self) -> float:
        return _mean(np.concatenate([[], *self.elsewhere]) > self.delta + _ROUNDING)

    def resampled(self) -> np.ndarray:
        """`breaches` in bootstrap samples of the people. Attacks on the same people get the same samples."""
        counts = [((gains > self.delta + _ROUNDING).sum(), len(gains)) for gains in self.on_visits]
        drawn = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
        breaches, secrets = np.array(counts)[drawn].sum(1).T
        return breaches[secrets > 0] / secrets[secrets > 0]


@dataclass(frozen=True)
class Score:
    """`noise_errors` are for the people that there are, and for `FULL_STUDY`."""

    sent: float
    trips_kept: float
    stages: Stages
    noise_errors: tuple[float, float]
    attacks: dict[str, Attack]

    def breaches(self, attacker: str) -> float:
        return self.attacks[attacker].breaches if attacker in self.attacks else np.nan

    @property
    def worst(self) -> float:
        """The most breaches by any attacker whose secret is a visit in one slot."""
        return float(np.fmax.reduce([self.breaches(name) for name in OF_SLOTS]))


def blocks_of(trials: Sequence[Trial], defence: str) -> tuple[EventBlock, EventBlock]:
    """The true zones, and those sent, in each person's first round."""
    trials = [trial for trial in trials if trial.round == 0]
    days = [trial.first_day for trial in trials]
    sent = [trial.results[defence].zones for trial in trials]
    return block_of(days, [trial.true for trial in trials]), block_of(days, sent)


def score(trials: Sequence[Trial], defence: str, study: Study, delta: float) -> Score:
    true, sent = blocks_of(trials, defence)
    copies = -(-FULL_STUDY // (int(true.person[-1]) + 1))
    (stages, few), (_, full) = (_publish(study, true, sent, times) for times in (1, copies))
    results = [trial.results[defence] for trial in trials]
    guesses: dict[str, list[tuple[str, np.ndarray, np.ndarray]]] = {}
    for trial, result in zip(trials, results, strict=True):
        for attacker, gains in result.gains.items():
            guesses.setdefault(attacker, []).append((trial.name, gains, trial.truth(attacker)))
    attacks = {attacker: Attack.of(delta, made) for attacker, made in guesses.items()}
    shown = np.concatenate([result.shown for result in results])
    return Score(
        _mean(shown), _mean(np.concatenate([result.kept for result in results])), stages, (few, full), attacks
    )


def _publish(study: Study, true: EventBlock, sent: EventBlock, copies: int) -> tuple[Stages, float]:
    """The flows before the noise, and the noise's error."""
    person = (sent.person + (sent.person[-1] + 1) * np.arange(copies)[:, None]).ravel()
    block = EventBlock(person, np.tile(sent.day, copies), np.tile(sent.zones, (copies, 1)))
    files = draw_publication([block], study, 0, study.epsilon, 0.0, PublicationSettings()).files
    stages = Stages.of(study, true, sent, read_summary(files)["trip_weight"])
    return stages, total_variation(stages.capped, read_flows(files, study).matrix(len(study.zones)))


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
