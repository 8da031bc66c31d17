"""The plots of a sweep."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from waymask_files.plots import BLUE, GREEN, MUTED, ORANGE, PURPLE, RED, SEQUENTIAL, figure
from waymask_files.report import Plot
from waymask_sdc.microdata.columns import Ints, Mask
from waymask_sdc.pseudonyms import SHARES, fit_logistic
from waymask_sdc.pseudonyms.pages import share_axis
from waymask_sim.pseudonyms.sweeps import Trial

_BINS = 12


def rate_plots(trials: Sequence[Trial]) -> list[Plot]:
    plots = []
    for title, name in (("Pseudonyms linked", "per_pseudonym"), ("The contest's rate", "contest_rate")):
        with figure(4.4, 3.5) as plot:
            axes = _by_rotation(plot.subplots(), trials, title)
            for share in SHARES:
                rates = [getattr(trial.linkage.strongest(share), name) for trial in trials]
                axes.plot(rates, "o-", color=SEQUENTIAL(0.1 + 0.85 * share), label=f"{share:.0%}")
            plot.legend(title="Rows that the attacker holds", loc="outside lower center", ncols=len(SHARES))
        plots.append(Plot(plot, f"{title}, by the strongest attack."))
    return plots


def cost_plot(trials: Sequence[Trial], title: str) -> Plot:
    with figure(7, 3.3) as plot:
        axes = _by_rotation(plot.subplots(), trials, title)
        linked = [trial.linkage.strongest(SHARES[0]).per_pseudonym for trial in trials]
        axes.plot(linked, "o-", color=RED, label=f"Linked, from {SHARES[0]:.0%} of the rows")
        followed = np.array([trial.linkage.followed for trial in trials], float)
        axes.plot(followed, "o-", color=ORANGE, label="Followed into the next period")
        axes.plot(
            [trial.linkage.chance for trial in trials], ":", color=MUTED, label="Linked by a blind guess"
        )
        for name, colour in zip(trials[0].kept, (BLUE, GREEN), strict=False):
            axes.plot([trial.kept[name] for trial in trials], "s--", color=colour, label=name)
        plot.legend(loc="outside right center")
    return Plot(plot, "Risk (solid) and utility (dashed), as shares.")


def regression_plot(counts: Ints, outcomes: Mapping[str, Mask]) -> Plot:
    """`counts` and each outcome have an entry for each person under each rotation."""
    edges = np.unique(np.geomspace(1, counts.max() + 1, _BINS + 1).round())
    bins = np.unique(np.digitize(counts, edges), return_inverse=True)[1]
    sizes, along = np.bincount(bins), np.geomspace(1, counts.max(), 100)
    with figure(7, 3.3) as plot:
        axes = plot.subplots()
        for (name, found), colour in zip(outcomes.items(), (BLUE, PURPLE), strict=True):
            count, share = (np.bincount(bins, values) / sizes for values in (counts, found))
            axes.scatter(
                count, share, s=15 + 120 * sizes / sizes.max(), color=colour, label=name, clip_on=False
            )
            if fit := fit_logistic(counts, found):
                axes.plot(along, fit.chance(along), color=colour)
        ticks = [tick for tick in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000) if tick <= counts.max()]
        axes.set(xscale="log", xlabel="A person's pseudonyms")
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        share_axis(axes, "People re-identified")
        plot.legend(loc="outside right center")
    return Plot(
        plot,
        f"All rotations together, from {SHARES[0]:.0%} of the rows. Dots are observed; lines are fitted.",
    )


def _by_rotation(axes: Axes, trials: Sequence[Trial], title: str) -> Axes:
    axes.set_xticks(range(len(trials)), [str(trial.linkage.rotation).replace(" ", "\n") for trial in trials])
    axes.set_xlabel("A new pseudonym after")
    share_axis(axes, title)
    return axes
