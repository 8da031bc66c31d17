"""Defences side by side on the same days, and the attackers that test them."""

from waymask_sim.compare.comparison import Comparison, Score, compare

__all__ = ["Comparison", "Score", "compare"]
