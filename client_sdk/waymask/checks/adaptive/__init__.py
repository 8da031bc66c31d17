"""The adaptive check."""

from waymask.checks.adaptive.check import Adaptive

__all__ = ["Adaptive"]
