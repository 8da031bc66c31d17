"""The whole comparison: every defence against every attacker, then one setting changed at a time."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from waymask import Calendar, Study, Zone
from waymask.progress import Progress, silent
from waymask_server.trips import EventBlock
from waymask_sim.cohort import Cohort
from waymask_sim.compare.attackers import classifier, relearning
from waymask_sim.compare.case import MOST_LEARNING_DAYS, Variant, days_before, split_in_half
from waymask_sim.compare.defences import DEFENCES
from waymask_sim.compare.scores import Score, blocks_of, score
from waymask_sim.compare.trial import Task, Trial, run_trial
from waymask_sim.workers import run_each

ATTACKED_DAYS, SWEPT_DAYS = 28, 7
SWEPT_DEFENCES = ("naive", "hybrid", "adaptive")


@dataclass(frozen=True)
class Comparison:
    """`sweeps[setting][value][defence]`. `true` and `sent` are the streams under the default check."""

    cohort: Cohort
    study: Study
    scores: dict[str, Score]
    sweeps: dict[str, dict[str, dict[str, Score]]]
    true: EventBlock
    sent: EventBlock
    rounds: int
    visits: int
    """Hidden visits on the days attacked, in slots, over all rounds."""


def compare(
    cohort: Cohort,
    epsilon: float = 1.0,
    zones: tuple[Zone, ...] | None = None,
    seed: int = 0,
    rounds: int = 3,
    sweep: bool = True,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Only the noise of the publications is not fixed by `seed`."""
    calendar = cohort.calendar
    cohort = replace(cohort, people=tuple(split_in_half(person, calendar) for person in cohort.people))
    study, base = cohort.study(epsilon, zones), Variant(cohort.wishes, calendar.slot_minutes, ATTACKED_DAYS)
    names = tuple(
        name for name, defence in DEFENCES.items() if not (study.has_labels and defence.needs_positions)
    )
    swept = _sweeps(replace(base, days=SWEPT_DAYS)) if sweep else {}
    main = [replace(base, round=round) for round in range(rounds)]
    tasks = [Task(person, variant, names, thorough=True) for variant in main for person in cohort.people]
    long = [person for person in cohort.people if len(days_before(person, calendar)) >= MOST_LEARNING_DAYS]
    for variant in dict.fromkeys(variant for values in swept.values() for variant in values.values()):
        people = long if variant.history_days else cohort.people
        tasks += [Task(person, variant, SWEPT_DEFENCES, thorough=False) for person in people]

    trials: dict[Variant, list[Trial]] = {}
    done = run_each(partial(run_trial, study=study, seed=seed), tasks, executor, progress)
    for task, trial in zip(tasks, done, strict=True):
        trials.setdefault(replace(task.variant, round=0), []).append(trial)
    _add_classifier(trials[base], names, executor)
    for name in names:
        _add_relearning(trials[base], name)
    scored = run_each(partial(_scores, study=study), list(trials.items()), executor)
    scores = dict(zip(trials, scored, strict=True))
    sweeps = {
        setting: {value: scores[variant] for value, variant in values.items()}
        for setting, values in swept.items()
        if all(variant in scores for variant in values.values())
    }
    visits = sum(int(trial.visited.sum()) for trial in trials[base])
    return Comparison(
        cohort, study, scores[base], sweeps, *blocks_of(trials[base], "adaptive"), rounds, visits
    )


def _sweeps(base: Variant) -> dict[str, dict[str, Variant]]:
    wishes, settings = base.wishes, base.wishes.settings
    hidden = {str(count): replace(wishes, count=count, home=False) for count in (1, 2, 3)}
    hidden["home"] = replace(wishes, count=0, home=True)
    return {
        "δ": {
            f"{delta:g}": replace(base, wishes=replace(wishes, settings=replace(settings, delta=delta)))
            for delta in sorted({0.05, 0.1, 0.2, settings.delta})
        },
        "Slot, in minutes": {
            str(minutes): replace(base, slot_minutes=minutes)
            for minutes in sorted({30, 60, 120, base.slot_minutes})
        },
        "Places hidden": {name: replace(base, wishes=other) for name, other in hidden.items()},
        "Days of history": {
            str(days): replace(base, history_days=days) for days in (14, 21, MOST_LEARNING_DAYS)
        },
    }


def _add_classifier(trials: Sequence[Trial], defences: Sequence[str], executor: Executor | None) -> None:
    if not (trials := [trial for trial in trials if len(trial.visited)]):
        return
    visited, week, known = (
        np.concatenate([getattr(trial, name) for trial in trials])
        for name in ("visited", "week", "background")
    )
    seen = [np.concatenate([trial.results[name].evidence for trial in trials]) for name in defences]
    tables = [known, *(np.hstack([known, evidence]) for evidence in seen)]
    rows = [classifier.Rows(features, visited, week) for features in tables]
    before, *after = run_each(classifier.cross_predict, rows, executor)
    ends = np.cumsum([len(trial.visited) for trial in trials])[:-1]
    for name, chances in zip(defences, after, strict=True):
        for trial, gains in zip(trials, np.split(chances - before, ends), strict=True):
            trial.results[name].gains["classifier"] = gains


def _add_relearning(trials: Sequence[Trial], defence: str) -> None:
    results = [(trial.name, trial.results[defence]) for trial in trials if trial.results[defence].gap_shifts]
    shifts, names = (
        np.array([result.gap_shifts for _, result in results]),
        np.array([name for name, _ in results]),
    )
    for (_, result), gains in zip(results, relearning.relearning_gains(shifts, names), strict=True):
        result.gains["relearning"] = gains


def _scores(entry: tuple[Variant, list[Trial]], study: Study) -> dict[str, Score]:
    variant, trials = entry
    study = replace(study, calendar=Calendar(study.calendar.tz, variant.slot_minutes))
    delta = variant.wishes.settings.delta
    return {name: score(trials, name, study, delta) for name in trials[0].results}
