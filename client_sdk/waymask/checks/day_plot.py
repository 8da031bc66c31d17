"""One day as the observer sees it. This module needs matplotlib, so a phone never imports it."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from matplotlib.figure import Figure

from waymask.checks.observer import posterior, prior
from waymask.checks.policy import Policy
from waymask.study import Calendar


def plot_day(
    policy: Policy, contexts: Sequence[int], day: date, names: Sequence[str], calendar: Calendar
) -> Figure:
    """Mask `contexts` with throw-away coins, and draw prior, posterior and bound for each hidden place."""
    output = policy.mask(contexts, first_day=day)
    visits, edges = policy.secrets.visits, np.arange(calendar.slots + 1)
    before = prior(policy.chain, calendar.slots, day) @ visits
    after = posterior(policy, output, first_day=day) @ visits
    bound = np.minimum(1, before + policy.secrets.delta)
    gaps = [shown is None for shown in output]

    figure = Figure(figsize=(8, 1.2 + 2.1 * len(names)), layout="constrained")
    figure.suptitle(f"What an observer could conclude about {day:%A %d %B %Y}")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for place, (axes, name) in enumerate(zip(panels, names, strict=True)):
        top = 1.15 * bound[:, place].max()
        axes.stairs(top * np.array(gaps), edges, fill=True, color="#eceff3", label="gap")
        axes.stairs(bound[:, place], edges, baseline=None, color="#d55e00", linestyle="--", label="bound")
        axes.stairs(before[:, place], edges, baseline=None, color="#667085", label="prior")
        axes.stairs(after[:, place], edges, baseline=None, color="#0072b2", linewidth=2, label="posterior")
        there = np.flatnonzero(visits[list(contexts), place]) + 0.5
        axes.plot(there, np.full(len(there), 0.95 * top), "v", color="#1c2430", label="really there")
        axes.set(xlim=(0, calendar.slots), ylim=(0, top), ylabel="chance of being there")
        axes.set_title(name, loc="left", parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    ticks = range(0, calendar.slots, max(1, calendar.slots // 8))
    panels[-1].set_xticks(ticks, map(calendar.clock_of, ticks))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure
