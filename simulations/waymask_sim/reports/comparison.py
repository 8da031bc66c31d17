"""The report of a comparison, and its headline table."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from waymask_files.plots import figure
from waymask_files.report import Notice, Paragraph, Plot, Section, Table, write_report
from waymask_sim.compare import Comparison, Score
from waymask_sim.compare.attackers import ATTACKERS, OF_DAYS
from waymask_sim.compare.comparison import ATTACKED_DAYS, SWEPT_DAYS
from waymask_sim.compare.defences import DEFENCES
from waymask_sim.compare.scores import FULL_STUDY
from waymask_sim.reports import bars
from waymask_sim.reports.pictures import save_small
from waymask_sim.reports.replay import notes_table
from waymask_sim.reports.words import NOT_FOR_PUBLICATION, counted, decimal, people, percent

_FEW_VISITS, _FEW_PEOPLE, _FEW_TRIPS = 100, 10, 1000
_TITLES = {name: title for name, (title, _) in ATTACKERS.items()} | OF_DAYS


def write_comparison_report(path: Path, result: Comparison, more: Sequence[Section]) -> None:
    sections = [
        _summary(result),
        _costs(result),
        _attacks(result),
        _default_and_hybrid(result),
        *([_sweeps(result)] if result.sweeps else []),
        *more,
        Section("Method", [*map(Paragraph, _method(result)), *notes_table(result.cohort.notes())]),
    ]
    path.touch(0o600)
    write_report(path, "Defences and attackers", sections, setting(result))


def write_picture(path: Path, result: Comparison) -> None:
    with figure(8.6, 3.9) as fig:
        bars.draw_headline(fig, result)
        save_small(fig, path)


def setting(result: Comparison) -> str:
    cohort = result.cohort
    return (
        f"{people(len(cohort.people))} hiding {cohort.wishes}, δ = {cohort.wishes.settings.delta:g}; "
        f"{counted(len(result.true.day), 'day')} attacked in {counted(result.rounds, 'round')}, "
        f"with {counted(result.visits, 'hidden slot')}"
    )


def headline(result: Comparison) -> Table:
    header = [
        "Defence",
        "Slots sent",
        "Trips kept",
        "Visits exposed: own chain",
        "Visits exposed: best attacker",
    ]
    rows = [
        (
            DEFENCES[name].title,
            *map(percent, (score.sent, score.trips_kept, score.breaches("own"), score.worst)),
        )
        for name, score in result.scores.items()
    ]
    caption = (
        "A hidden visit is exposed if the output adds more than δ to the attacker's chance of it. "
        "The best attacker is whichever of the four that guess visits exposes most."
    )
    return Table(header, rows, caption)


def markdown(table: Table) -> list[str]:
    rows = [list(map(str, row)) for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    cells = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return [f"| {' | '.join(row)} |" for row in cells]


def cautions(result: Comparison) -> list[Notice]:
    texts = [
        f"The attacker “{title}” does better against the default than against MaskIt's hybrid."
        for name, title in _TITLES.items()
        if _excess(result, name)[0] > 0
    ]
    if result.visits < _FEW_VISITS or len(result.cohort.people) < _FEW_PEOPLE:
        texts.append(
            f"With {people(len(result.cohort.people))} and {counted(result.visits, 'hidden slot')}, "
            "the attackers' figures are rough. A dash marks one that cannot be had."
        )
    return [Notice(text, "warning") for text in texts]


def _summary(result: Comparison) -> Section:
    with figure(8.6, 3.9) as fig:
        bars.draw_headline(fig, result)
    plot = Plot(fig, "All mask the same days, none of them learned from. Slots at no place are never sent.")
    return Section(
        "Summary", [Notice(NOT_FOR_PUBLICATION, "warning"), *cautions(result), plot, headline(result)]
    )


def _errors(score: Score) -> list[str]:
    errors = score.stages.masking_error, score.stages.cap_error, *score.noise_errors
    return [f"{score.stages.collected.sum():,}", *map(decimal, errors)]


def _error_header(result: Comparison) -> list[str]:
    count = len(result.cohort.people)
    sizes = people(count), people(count * math.ceil(FULL_STUDY / count))
    return ["Trips between zones", "Error of masking", "Of the cap", *(f"Of noise, {size}" for size in sizes)]


def _thin(result: Comparison) -> list[Notice]:
    notice = Notice("With so few trips between zones the errors are rough. Smaller --zones give more.")
    return [notice] if result.scores["none"].stages.true.sum() < _FEW_TRIPS else []


def _costs(result: Comparison) -> Section:
    rows = [
        (
            DEFENCES[name].title,
            percent(score.sent),
            percent(score.trips_kept),
            *_errors(score),
        )
        for name, score in result.scores.items()
    ]
    study, trips = result.study, result.scores["none"].stages.true.sum()
    text = (
        "A trip is a move from one place to the next, and is kept if both its ends are sent, however "
        f"blurred. Errors are total variation in the flows between {counted(len(study.zones), 'zone')} "
        f"({counted(trips, 'true trip')}), each step against the one before. The noise is for ε = "
        f"{study.epsilon:g}; the last column copies each person to fill a study of the usual size."
    )
    header = ["Defence", "Slots sent", "Trips kept", *_error_header(result)]
    legend = Table(
        ["Defence", "What it does"], [(DEFENCES[name].title, DEFENCES[name].what) for name in result.scores]
    )
    return Section("What each costs", [legend, Paragraph(text), Table(header, rows), *_thin(result)])


def _attacks(result: Comparison) -> Section:
    def table(measure: str, heading: str, caption: str) -> Table:
        shown = decimal if measure == "mean_gain" else percent
        rows = [
            [DEFENCES[name].title]
            + [shown(getattr(score.attacks.get(attacker), measure, math.nan)) for attacker in ATTACKERS]
            for name, score in result.scores.items()
        ]
        return Table([heading, *(title for title, _ in ATTACKERS.values())], rows, caption)

    with figure(8, 3.9) as fig:
        bars.draw_breaches(fig, result)
    text = (
        "An attacker's gain is its chance of a secret after seeing the output, less its chance before. A "
        "gain above δ is a breach. The secret is a visit in one slot, except for the last attacker, "
        "which applies only to defences that learn."
    )
    return Section(
        "What each gives away",
        [
            Paragraph(text),
            Table(["Attacker", "What it knows and does"], list(ATTACKERS.values())),
            Plot(fig, "Breaches of δ, as a share of true secrets."),
            table("mean_gain", "Mean gain", "The mean gain over the prior, on true secrets."),
            table("false_alarms", "False alarms", "Gains above δ where there was no visit."),
        ],
    )


def _excess(result: Comparison, attacker: str) -> tuple[float, float]:
    """A 95% interval for the default's breaches less the hybrid's."""
    ours, theirs = (result.scores[name].attacks.get(attacker) for name in ("adaptive", "hybrid"))
    if not ours or not theirs or sum(len(gains) > 0 for gains in ours.on_visits) < 5:
        return math.nan, math.nan
    low, high = np.quantile(ours.resampled() - theirs.resampled(), [0.025, 0.975]).round(3) + 0
    return float(low), float(high)


def _default_and_hybrid(result: Comparison) -> Section:
    rows = []
    for attacker, title in _TITLES.items():
        low, high = _excess(result, attacker)
        rates = (percent(result.scores[name].breaches(attacker)) for name in ("adaptive", "hybrid"))
        verdict = "worse" if low > 0 else "better" if high < 0 else "no clear difference"
        interval = f"{100 * low:+.1f} to {100 * high:+.1f}"
        rows.append((title, *rates, *(("–", "too few people") if math.isnan(low) else (interval, verdict))))
    header = ["Attacker", "Breaches: Waymask", "MaskIt hybrid", "Difference, in points", "Waymask is"]
    return Section(
        "The default beside MaskIt", [Table(header, rows, "95% intervals, by resampling the people.")]
    )


def _sweeps(result: Comparison) -> Section:
    plots, rows = [], []
    for name, values in result.sweeps.items():
        with figure(8, 2.5) as fig:
            bars.draw_sweep(fig, name, values)
        plots.append(Plot(fig))
        for value, scores in values.items():
            score = scores["adaptive"]
            shares = map(percent, (score.sent, score.trips_kept, score.breaches("better")))
            rows.append((name, value, *shares, *_errors(score)))
    text = (
        f"One setting changes at a time, on each person's first {SWEPT_DAYS} days attacked. The attacker "
        "has the better chain, and a breach is judged by that run's δ. The history is swept for those "
        "with 28 days of it."
    )
    header = ["Setting", "Value", "Slots sent", "Trips kept", "Breaches", *_error_header(result)[:3]]
    header += ["Of noise", "Of noise, with copies"]
    return Section(
        "Settings", [Paragraph(text), *plots, Table(header, rows, "Waymask's default check."), *_thin(result)]
    )


def _method(result: Comparison) -> list[str]:
    return [
        "Each person's Guard learns from the first half of their days, 14 at least and 28 at most. Up to "
        f"{ATTACKED_DAYS} days that follow are masked and attacked. A slot that touches a hidden place is "
        "a visit.",
        "Each round draws the hidden places and coins anew. Flows, settings and pseudonyms use the first.",
        "Attackers know the defence and which places are hidden. Against the four checks they see "
        "places, as an app's own backend would; a collector sees only zones. No weekly window is set. "
        "hmmlearn computes Bayes' rule, except against the adaptive check, whose chances depend on the "
        "path: there the SDK's observer does.",
        "MaskIt's checks treat days as independent, while the attacker follows the chain across the night. "
        "That is how the person's own chain can breach them.",
        "These are five attackers, not all there could be. Low figures here are evidence, and no proof.",
    ]
