"""The checks that decide, slot by slot, whether a context is released. See docs/guarantees.md."""

from waymask.checks.planning import CHECKS, load_policy, plan
from waymask.checks.policy import Policy, Stream

__all__ = ["CHECKS", "Policy", "Stream", "load_policy", "plan"]
