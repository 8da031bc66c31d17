"""How long work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the work done and the work in all; the total is 0 where it is not known."""


def silent(done: int, total: int) -> None:
    """The default: report nothing."""
