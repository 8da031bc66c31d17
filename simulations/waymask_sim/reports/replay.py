"""The report and the summary of a demo or a replay."""

import statistics
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from waymask_files.plots import BLUE, GREEN, GRID, figure
from waymask_files.report import KeyFigure, KeyFigures, Notice, Paragraph, Plot, Section, Table, write_report
from waymask_server.forecast import PEOPLE_PER_ZONE
from waymask_server.trips import GAP
from waymask_sim.cohort import Cohort
from waymask_sim.flows import shares
from waymask_sim.replay import Life, Outcome
from waymask_sim.reports.days import Example, draw_day, draw_week
from waymask_sim.reports.maps import draw_stages
from waymask_sim.reports.pictures import save_small
from waymask_sim.reports.words import NOT_FOR_PUBLICATION, counted, decimal, people, percent, zone_names

_MOST_PEOPLE_LISTED = 200


def write_demo_report(path: Path, outcome: Outcome) -> None:
    intro = Paragraph(
        "Everyone here is generated; the rest is the real system. Each phone learned its owner's routine, "
        "decided hour by hour what to send, and uploaded it over HTTP to a collector, which published "
        "flows with differential privacy."
    )
    sections = [Section("Summary", [_verdict(outcome), _key_figures(outcome), intro]), *_findings(outcome)]
    write_report(path, "A town shares where it goes", sections, _setting(outcome))


def write_replay_report(path: Path, outcome: Outcome, cohort: Cohort, zones_given: bool) -> None:
    settings = cohort.wishes.settings
    terms = (
        f"Each person's phone learned from their first {cohort.learning_days} days. They then hid "
        f"{cohort.wishes}, with the {settings.check} check at δ = {settings.delta:g}, and uploaded daily."
    )
    drawn = "Its dates were" if zones_given else "Its zones and dates were"
    terms += f" The publication is a rehearsal. {drawn} taken from the traces, which ε does not cover."
    warning = Notice(NOT_FOR_PUBLICATION, "warning")
    sections = [
        Section("Summary", [warning, _verdict(outcome), _key_figures(outcome), Paragraph(terms)]),
        *_findings(outcome),
        Section("The people", [_people_table(outcome.lives), *notes_table(cohort.notes())]),
    ]
    path.touch(0o600)
    write_report(path, "A replay of recorded traces", sections, _setting(outcome))


def notes_table(notes: Sequence[str]) -> list[Table]:
    return [Table(["Not used"], [[note] for note in notes])] if notes else []


def write_picture(path: Path, outcome: Outcome) -> None:
    with figure(8.6, 5.3) as fig:
        rows = fig.add_gridspec(2, 1, height_ratios=[2.2, 3.1])
        top, bottom = fig.add_subfigure(rows[0]), fig.add_subfigure(rows[1])
        draw_day(top, Example.among(outcome.study, outcome.lives))
        draw_stages(bottom.subplots(1, 3), outcome)
        save_small(fig, path)


def summary_lines(outcome: Outcome) -> list[str]:
    rows = [f"  {row.label:<18}{row.value:>6}  {row.note}" for row in _key_figures(outcome).figures]
    return [_setting(outcome), *rows, _verdict(outcome).text]


def _setting(outcome: Outcome) -> str:
    study = outcome.study
    zones = counted(len(study.zones), "label" if study.has_labels else "zone")
    return f"{people(len(outcome.lives))}, {counted(study.days, 'day')}, {zones}, ε = {study.epsilon:g}"


def _verdict(outcome: Outcome) -> Notice:
    study, count = outcome.study, len(outcome.lives)
    if not outcome.too_few:
        return Notice(
            f"The published flows are within {outcome.error:.2f} total variation of the true ones: "
            f"{1 - outcome.error:.0%} of the trips are in the right flow.",
            "good",
        )
    text = (
        f"{people(count)} {'is' if count == 1 else 'are'} too few for ε = {study.epsilon:g}: "
        "the published flows are mostly noise, and no finding should be drawn from them."
    )
    needed = round(PEOPLE_PER_ZONE * len(study.zones) / min(study.epsilon, 2), -1)
    if needed > count:
        text += f" These zones take about {needed:,.0f} people."
    if not outcome.stages.travellers:
        text += " The collector saw no trip between zones."
    elif 2 * outcome.stages.travellers < count:
        text += f" The collector saw trips between zones of only {people(outcome.stages.travellers)}."
    return Notice(text, "warning")


def _key_figures(outcome: Outcome) -> KeyFigures:
    lives, stages = outcome.lives, outcome.stages
    hiders = [life for life in lives if life.hides]
    visits = sum(int(life.visited.sum()) for life in hiders)
    shown = sum(int((life.sent[life.visited] != GAP).sum()) for life in hiders)
    note = f"{percent(_sent(hiders))} for those who hide" if 0 < len(hiders) < len(lives) else "of all slots"
    figures = [
        KeyFigure("Hide a place", f"{len(hiders):,}", f"of {people(len(lives))}"),
        KeyFigure("Hidden slots sent", f"{shown:,}", f"of {visits:,} with a hidden visit"),
        KeyFigure("Slots sent", percent(_sent(lives)), note),
        KeyFigure("Trips kept", percent(stages.trips_kept), f"of {stages.true.sum():,} between zones"),
    ]
    error = KeyFigure("Flow error", decimal(outcome.error), "total variation")
    return KeyFigures(figures if outcome.too_few else [*figures, error])


def _sent(lives: Sequence[Life]) -> float:
    return float(np.concatenate([life.sent != GAP for life in lives]).mean())


def _findings(outcome: Outcome) -> list[Section]:
    return [_day_section(outcome), _flow_section(outcome), _error_section(outcome)]


def _day_section(outcome: Outcome) -> Section:
    example = Example.among(outcome.study, outcome.lives)
    life, day = example.life, example.date_of(example.day)
    with figure(8, 2.3) as fig:
        draw_day(fig, example)
    plots = [Plot(fig, f"{life.name} on {day:%A} {day.day} {day:%B %Y}.")]
    for seen, caption in enumerate(("The week around that day.", "The same week at the collector.")):
        with figure(4.4, 0.8 + 0.3 * len(example.week)) as fig:
            draw_week(fig, example, bool(seen))
        plots.append(Plot(fig, caption))
    text = "The collector gets a zone or a gap for each slot, under a pseudonym: no coordinate and no name. "
    if life.visited.any():
        text += (
            "A gap only during hidden visits would give them away, so the phone also leaves gaps when there "
            "is nothing to hide. Among people with such a day, this one sent the median share of slots."
        )
    else:
        text += "Nobody visited a hidden place in these days."
    return Section("One person's day", [Paragraph(text), *plots])


def _flow_section(outcome: Outcome) -> Section:
    captions = (
        f"All {counted(outcome.stages.true.sum(), 'trip')}, which nobody gets to see.",
        f"The {counted(outcome.stages.collected.sum(), 'trip')} that the operator can see.",
        "What the public gets: capped, noised and modelled.",
    )
    with ExitStack() as stack:
        figures = [stack.enter_context(figure(3.2, 3.3)) for _ in captions]
        draw_stages([fig.subplots() for fig in figures], outcome)
    study, text = outcome.study, "A line's width is its share of all trips, both ways together."
    if not study.has_labels:
        text += f" A zone is about {statistics.median(zone.area_km2 for zone in study.zones):,.1f} km²."
    return Section("Flows", [Paragraph(text), *map(Plot, figures, captions)])


def _error_section(outcome: Outcome) -> Section:
    stages, cap = outcome.stages, outcome.summary["cap"]
    steps = [
        ("Masking", "gaps for hidden visits and their cover, and for new places", stages.masking_error),
        ("The cap", f"nobody counts for more than {cap} trips", stages.cap_error),
        ("The noise", f"drawn afresh in each run, for ε = {outcome.study.epsilon:g}", outcome.noise_error),
        ("All three", "they partly cancel", outcome.error),
    ]
    table = Table(
        ["Step", "What it does", "Error"],
        [(step, what, decimal(error)) for step, what, error in steps],
        "Errors are total variation: the share of trips that would have to move to another flow.",
    )
    return Section("Where the error comes from", [table, *([] if outcome.too_few else _agreement(outcome))])


def _agreement(outcome: Outcome) -> list[Plot]:
    true, published = 100 * shares(outcome.stages.true), 100 * shares(outcome.published)
    shown = true + published > 0
    with figure(4.4, 3.6) as every:
        ax = every.subplots()
        ax.axline((0, 0), slope=1, color=GRID, zorder=0)
        ax.scatter(true[shown], published[shown], s=16, color=BLUE, alpha=0.65, linewidths=0)
        ax.set(xlabel="True share of trips (%)", ylabel="Published share (%)", title="Every flow")
    names = zone_names(outcome.study)
    top = np.unravel_index(np.argsort(-true, axis=None)[: min(10, np.count_nonzero(true))], true.shape)
    with figure(4.4, 3.6) as largest:
        ax, rows = largest.subplots(), np.arange(len(top[0]))
        ax.barh(rows - 0.19, true[top], 0.38, color=GREEN, label="true")
        ax.barh(rows + 0.19, published[top], 0.38, color=BLUE, label="published")
        ax.set_yticks(rows, [f"{names[start]} → {names[end]}" for start, end in zip(*top, strict=True)])
        ax.set(xlabel="Share of trips (%)", title="The largest flows", ylim=(len(rows) - 0.4, -0.6))
        ax.legend(loc="lower right")
    return [
        Plot(every, "A point on the line is exactly right."),
        Plot(largest, "From origin to destination."),
    ]


def _people_table(lives: Sequence[Life]) -> Table:
    rows = [
        (
            life.name,
            len(life.sent),
            len(life.places),
            int(life.visited.sum()),
            percent((life.place != 0).mean()),
            percent((life.true != GAP).mean()),
            percent(_sent([life])),
        )
        for life in lives[:_MOST_PEOPLE_LISTED]
    ]
    header = ["Person", "Days", "Places", "Hidden slots", "At a place", "At a place in the zones", "Sent"]
    caption = "Shares are of all slots after the days learned from. Time outside the zones is sent as gaps."
    cut = f" The first {len(rows)} people." if len(rows) < len(lives) else ""
    return Table(header, rows, caption + cut)
