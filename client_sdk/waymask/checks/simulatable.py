"""MaskIt's simulatable check (Götz, Nath and Gehrke, SIGMOD 2012): decide without looking at the context.

A slot is *open* if releasing any context that is possible now would keep all past and future posteriors
in bounds. An open slot still shows a gap for a withheld context, so that gap must be in bounds too. A
closed slot tells nothing. The decisions depend only on the last release, and days are treated as
independent. With a smoothed chain a hidden context is always possible, so hardly any slot is open.
"""

import functools
from typing import NamedTuple

import numpy as np

from waymask.checks.policy import Output, Policy
from waymask.checks.secrets import Secrets
from waymask.model import Chain

_DAWN = (-1, 0)


class _Gap(NamedTuple):
    open: np.ndarray  # (T,): which slots are open if the gap lasts that long
    ends: np.ndarray  # (T, n): the chance that it ends with each release


class Simulatable(Policy[tuple[int, int]]):
    """The view is the slot and context of today's last release."""

    check = "simulatable"

    def __init__(self, chain: Chain, secrets: Secrets) -> None:
        super().__init__(chain, secrets)
        self._gap = functools.cache(self._follow_gap)
        self._ahead = functools.cache(self._look_ahead)

    def first_view(self, time: int) -> tuple[int, int]:
        return _DAWN

    def chances(self, view: tuple[int, int], time: int, blank: bool = False) -> np.ndarray:
        day, slot = divmod(time, self.chain.slots)
        return self.secrets.showable[:, None] * float(self._gap(self.chain.on(day), *view).open[slot])

    def next_view(
        self, view: tuple[int, int], time: int, chances: np.ndarray, output: Output
    ) -> tuple[tuple[int, int], np.ndarray]:
        slot = time % self.chain.slots
        if slot == self.chain.slots - 1:
            return _DAWN, self.no_marks
        return view if output is None else (slot, output), self.no_marks

    def expected_share(self, weekday: int) -> float:
        kind = self.chain.on(weekday)
        released = self._gap(kind, *_DAWN).ends.copy()
        for slot in range(kind.slots):
            for context in np.flatnonzero(released[slot]):
                released += released[slot, context] * self._gap(kind, slot, int(context)).ends
        return float(released.sum(1).mean())

    def _look_ahead(self, kind: Chain) -> list[np.ndarray]:
        """For each slot, P(secret | context) less its limit: (n, secrets), this slot's secrets first."""
        limits = kind.marginals() @ self.secrets.visits + self.secrets.delta + 1e-12
        ahead = [self.secrets.visits - limits[-1]]
        for move, limit in zip(kind.transitions[::-1], limits[-2::-1], strict=True):
            ahead.append(np.hstack([self.secrets.visits - limit, move @ ahead[-1]]))
        return ahead[::-1]

    def _follow_gap(self, kind: Chain, last_slot: int, last_context: int) -> _Gap:
        gap = _Gap(np.zeros(kind.slots, bool), np.zeros((kind.slots, kind.contexts)))
        showable, places = self.secrets.showable, len(self.secrets.hidden)
        tested = showable | self.secrets.visits.any(1)
        mass, past = np.eye(kind.contexts)[last_context], np.zeros((kind.contexts, 0))
        for slot, move in list(enumerate(kind.moves(kind.slots)))[last_slot + 1 :]:
            mass, past = mass @ move, move.T @ past
            excess = np.hstack([past, mass[:, None] * self._ahead(kind)[slot]])  # (n, secrets)
            past = excess[:, : past.shape[1] + places]
            if (excess[tested] <= 0).all() and (excess[~showable].sum(0) <= 0).all():
                gap.open[slot], gap.ends[slot] = True, mass * showable
                mass, past = mass * ~showable, past * ~showable[:, None]
        return gap
