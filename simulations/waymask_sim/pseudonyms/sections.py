"""A sweep as sections of a report."""

from collections.abc import Sequence

import numpy as np

from waymask import InputError, Study
from waymask_files.report import Block, KeyFigure, KeyFigures, Notice, Paragraph, Section, Table
from waymask_sdc.microdata.columns import Ints, Mask
from waymask_sdc.pseudonyms import SHARES, Linkage, fit_logistic, pages, wording
from waymask_sdc.pseudonyms.regression import FEWEST_PEOPLE
from waymask_sdc.pseudonyms.wording import rate
from waymask_server.trips import EventBlock
from waymask_sim.pseudonyms import plots
from waymask_sim.pseudonyms.sweeps import Sweep, Trial, sweep_streams

_QUICK_SLOTS = 200_000
_LEAST = SHARES[0]
_OUTCOMES = ("Right in every period", "Right in some period")


def stream_sections(study: Study, true: EventBlock, sent: EventBlock, seed: int = 0) -> list[Section]:
    """For a longer report. It stays quick by taking a sample of a large study's people."""
    try:
        return sections_of(sweep_streams(study, true, sent, seed, most_slots=_QUICK_SLOTS))
    except InputError as error:
        return [Section("Pseudonyms", [Notice(f"Not measured: {error.cause}.")])]


def sections_of(sweep: Sweep) -> list[Section]:
    linkages = [trial.linkage for trial in sweep.trials]
    sections = [
        Section("Pseudonyms linked to people", _linked(sweep)),
        Section("What rotation buys, and what it costs", _costs(sweep.trials, "Rotation alone")),
    ]
    if sweep.blurred_trials:
        blurred = [
            Paragraph(
                f"The same rotations, with {sweep.blur}. The attacker knows how far values were moved."
            ),
            *plots.rate_plots(sweep.blurred_trials),
            *_costs(sweep.blurred_trials, "Rotation and blurring"),
        ]
        sections.append(Section("Blurring the values too", blurred))
    return [
        *sections,
        Section("Does one more pseudonym help?", _regression(linkages)),
        Section("How many known points single a pseudonym out", _points(linkages)),
    ]


def summary_rows(trials: Sequence[Trial]) -> list[list[str]]:
    """A header, and each rotation's risk against the attacker who holds least, beside its utility."""
    rows = [["Rotation", "Linked", "Contest's rate", "Followed", *trials[0].costs]]
    for trial in trials:
        best = trial.linkage.strongest(_LEAST)
        risks = map(rate, (best.per_pseudonym, best.contest_rate, trial.linkage.followed))
        rows.append([str(trial.linkage.rotation), *risks, *trial.costs.values()])
    return rows


def _linked(sweep: Sweep) -> list[Block]:
    linkages = [trial.linkage for trial in sweep.trials]
    middle, ends = linkages[len(linkages) // 2], linkages[:: max(len(linkages) - 1, 1)]
    figures = [
        KeyFigure(
            f"Linked; rotation: {linkage.rotation}",
            rate(linkage.strongest(_LEAST).per_pseudonym),
            f"from {_LEAST:.0%} of the rows; by chance {rate(linkage.chance)}",
        )
        for linkage in ends
    ]
    points = wording.needed(linkages[0].singled_out[linkages[0].columns])
    figures.append(KeyFigure("Known points that single out 95%", points, f"rotation: {linkages[0].rotation}"))
    return [
        Notice(f"{wording.NOT_ANONYMOUS} {wording.ONLY_A_FLOOR}", "warning"),
        Paragraph(sweep.subject + wording.sampling(middle)),
        KeyFigures(figures),
        Paragraph(wording.TWO_RATES),
        *plots.rate_plots(sweep.trials),
        pages.attacks_table(middle, f"Each attack, with a rotation of {middle.rotation}."),
    ]


def _costs(trials: Sequence[Trial], title: str) -> list[Block]:
    header, *rows = summary_rows(trials)
    caption = (
        f"Linked is the rate per pseudonym, from {_LEAST:.0%} of the rows. Followed needs no outside "
        "knowledge: it is the share of pseudonyms that their habits match with the same person's next one."
    )
    return [plots.cost_plot(trials, title), Table(header, rows, caption)]


def _regression(linkages: Sequence[Linkage]) -> list[Block]:
    cases = [("All together", linkages, share) for share in SHARES] if len(linkages) > 1 else []
    cases += [(str(linkage.rotation), [linkage], _LEAST) for linkage in linkages if linkage.rotation.count]
    rows = []
    for name, pooled, share in cases:
        counts, people, outcomes = _observations(pooled, share)
        fits = (wording.odds(fit_logistic(counts, found, people)) for found in outcomes.values())
        rows.append([name, f"{share:.0%}", *fits])
    counts, _, outcomes = _observations(linkages, _LEAST)
    return [
        Paragraph(
            "A logistic regression of re-identification on a person's number of pseudonyms. The scoring rule "
            "alone can put the odds ratio for being right in every period below 1: each pseudonym is one "
            "more chance to miss. Being right in some period is what exposes a person. People with more "
            "pseudonyms also tend to have more rows, so neither ratio is the effect of rotating."
        ),
        plots.regression_plot(counts, outcomes),
        Table(
            ["Rotation", "Rows held", *_OUTCOMES],
            rows,
            "The odds ratio for one more pseudonym, and its 95% interval. There is no fit where an outcome "
            f"has under {FEWEST_PEOPLE} people, or where the number of pseudonyms separates the outcomes.",
        ),
    ]


def _observations(linkages: Sequence[Linkage], share: float) -> tuple[Ints, Ints, dict[str, Mask]]:
    """For each person under each rotation: their number of pseudonyms, who they are, and the outcomes."""
    parts = []
    for linkage in linkages:
        best, counts = linkage.strongest(share), linkage.pseudonyms_each
        parts.append((counts, np.arange(len(counts)), best.wholly, linkage.partly(best)))
    counts, people, *found = map(np.concatenate, zip(*parts, strict=True))
    return counts, people, dict(zip(_OUTCOMES, found, strict=True))


def _points(linkages: Sequence[Linkage]) -> list[Block]:
    curves = {str(linkage.rotation): linkage.singled_out[linkage.columns] for linkage in linkages}
    first = linkages[0]
    return [
        Paragraph(
            f"A point is one released row. In the plot, all of it is known: {', '.join(first.columns)}."
        ),
        pages.unicity_plot(curves, "Rotation"),
        pages.points_table(first, f"Rotation: {first.rotation}."),
    ]
