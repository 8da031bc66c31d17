"""The wording of each figure, for the terminal and the page alike."""

import math
from typing import TYPE_CHECKING

import polars as pl

from waymask_sdc.risk.classes import ClassRisk

if TYPE_CHECKING:
    from waymask_sdc.protection.release import Release
    from waymask_sdc.protection.segments import Segmentation
    from waymask_sdc.risk.population import PopulationRisk

NOT_PRIVATE = "This output is not differentially private."
_LABELS = {
    "ncp": ("Certainty penalty (NCP)", ".2%"),
    "sse_over_sst": ("Variance lost (SSE/SST)", ".2%"),
    "bits_lost": ("Bits lost per row", ".2f"),
    "loss_bits": ("Loss H' - H, bits", ",.1f"),
    "share_of_entropy": ("Entropy lost", ".1%"),
    "share_of_cells": ("Share of key cells", ".2%"),
    "share_of_rows": ("Share of rows", ".1%"),
    "total_variation": ("Shift of the distribution", ".1%"),
    "risk": ("Risk R", ".3g"),
    "aic": ("AIC", ",.1f"),
    "alpha": ("α", ".6g"),
    "theta": ("θ", ".7g"),
    "log_likelihood": ("Log likelihood", ",.1f"),
    "population_uniques": ("Population uniques", ",.0f"),
    "estimated": ("Estimated", ",.0f"),
    "k": ("k", ","),
}


def label(name: str) -> str:
    return _LABELS[name][0] if name in _LABELS else name.replace("_", " ").capitalize()


def shown(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    return format(value, _LABELS[name][1] if name in _LABELS else ",.10g")


def worded(frame: pl.DataFrame) -> tuple[list[str], list[list[str]]]:
    """A table's header and rows as text."""
    rows = [[shown(name, value) for name, value in row.items()] for row in frame.iter_rows(named=True)]
    return list(map(label, frame.columns)), rows


def counting(person: str | None) -> str:
    if person is None:
        return "Each row counts as one person. If people have several rows, give --person."
    return f"People are counted by {person}."


def class_figures(risk: ClassRisk) -> dict[str, str]:
    figures = {
        "Rows": f"{risk.rows:,}",
        "People": f"{risk.people:,}",
        "Classes": f"{risk.classes:,}",
        "k (people in the smallest class)": f"{risk.k:,}",
        "Classes of one person": f"{risk.uniques:,}",
        "Mean risk (1 / class size)": f"{risk.mean_risk:.2%}",
    }
    if found := risk.attribute:
        c = f"above {found.recursive_c:.3g}" if math.isfinite(found.recursive_c) else "none"
        figures |= {
            f"Distinct l of {found.column}": f"{found.distinct_l:,}",
            "Entropy l": f"{found.entropy_l:.2f}",
            f"c for recursive (c, {found.recursive_l})": c,
            "t (earth mover's distance)": f"{found.t:.3f}",
        }
    return figures


def before_and_after(release: "Release") -> list[list[str]]:
    after = class_figures(release.after)
    rows = [[name, value, after[name]] for name, value in class_figures(release.before).items()]
    if release.linked:  # class sizes mislead where values are false, or people are missing
        rows = [
            *rows[:2],
            ["Rows traced from their true keys", *(f"{share:.2%}" for share in release.linked)],
        ]
    return rows


def loss_figures(release: "Release") -> dict[str, str]:
    return {label(name): shown(name, value) for name, value in release.loss.items()}


def population_figures(risk: "PopulationRisk") -> dict[str, str]:
    return {
        "Population uniques": f"{risk.population_uniques:,.0f}" + ("" if risk.reliable else " (unreliable)"),
        "Interval": f"{risk.interval[0]:,.0f} to {risk.interval[1]:,.0f}",
        "Model": risk.model + (" and nonparametric" if risk.averaged else ""),
        "Nonparametric estimate": f"{risk.nonparametric_uniques:,.0f}",
        "Population uniques in the sample": f"{risk.sample_uniques_in_population:,.0f}",
        "Mean risk in the population": f"{risk.population_mean_risk:.2%}",
    }


def segment_figures(result: "Segmentation") -> dict[str, str]:
    return {
        "Segments": f"{result.comparison['segments'][1]:,}",
        label("risk"): shown("risk", result.risk),
        "Own entropy H, bits": f"{result.entropy_bits:,.1f}",
        label("loss_bits"): shown("loss_bits", result.loss_bits),
        "Visits to unnamed places": f"{result.unnamed_share:.0%}",
    }


def record_figures(scores: pl.DataFrame) -> dict[str, str]:
    """`scores` is the result of `suda`, perhaps beside that of `uniqueness`."""
    figures = {
        "Rows": f"{scores.height:,}",
        "Rows with an unsafe set": f"{(scores['suda'] > 0).sum():,}",
        "Highest SUDA score": f"{scores['suda'].to_numpy().max():,}",
    }
    if "population_unique" in scores:
        figures["Rows unique in the population"] = f"{scores['population_unique'].sum():,.0f}"
    return figures
