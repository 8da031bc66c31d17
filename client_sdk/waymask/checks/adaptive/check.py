"""The adaptive check: run the observer's own filter, and release as much as it allows.

Each slot: the filters give every secret's excess in every state (`belief`, `outlook`); a linear programme
proposes chances (`steering`, `proposal`); they are verified (`safety`); the output is seen, and the states
get their next marks (`marks`). The argument is in docs/adaptive-check.md. A decision's time and memory do
not grow with the length of the stream.
"""

from collections.abc import Iterator

import numpy as np

from waymask.checks.adaptive import steering
from waymask.checks.adaptive.belief import Belief, Filter
from waymask.checks.adaptive.marks import Marker
from waymask.checks.adaptive.outlook import Gains
from waymask.checks.adaptive.proposal import propose
from waymask.checks.adaptive.safety import make_safe
from waymask.checks.policy import Output, Policy
from waymask.checks.secrets import Secrets
from waymask.model import Chain

LEARNED_SHARE = Gains(slot=0.37, day=0.45)
"""A learned chain spends only this much of δ. The rest is for an observer whose chain is better."""
MARGIN = 1e-5
"""Limits lie this share of the gain below the bound. The verifier allows half; the rest is for rounding."""
TINY_MASS = 1e-250


class Adaptive(Policy[list[Belief]]):
    """The view is one belief for the chain and one for each of its rivals, or none if nothing is hidden."""

    check = "adaptive"

    def __init__(self, chain: Chain, secrets: Secrets) -> None:
        super().__init__(chain, secrets)
        shares = LEARNED_SHARE if chain.rivals else Gains(1, 1)
        gains = Gains(*(share * secrets.delta * (1 - MARGIN) for share in shares))
        chains = [chain, *chain.rivals] if secrets.hidden else []
        self._filters = [Filter(each, secrets.visits, gains, gains.slot * MARGIN / 2) for each in chains]
        self._marker = Marker(secrets.visits, steering.most_marks(chain)) if chains else None

    def first_view(self, time: int) -> list[Belief]:
        return [each.first(time) for each in self._filters]

    def chances(self, view: list[Belief], time: int, blank: bool = False) -> np.ndarray:
        usable = self.secrets.showable[:, None]
        if not view:
            return usable * 1.0
        if blank or self._is_usual_hour(view, time):
            return np.zeros(view[0][0][:, 0].shape)
        aims, breaches = [], []
        for each, belief in self._beliefs(view):
            mass = belief.table[:, :1]
            usable = usable & (mass[:, 0] > TINY_MASS)
            excess = each.excess(belief, time)
            breaches.append(excess - each.room * mass)
            aims.append(steering.aim(each, belief, excess))
            if each.chain is self.chain:
                value = steering.value(each, belief, excess, time)
        proposal = propose(value * usable, np.concatenate(aims, axis=1))
        return make_safe(np.where(usable, proposal, 0), np.concatenate(breaches, axis=1))

    def next_view(
        self, view: list[Belief], time: int, chances: np.ndarray, output: Output
    ) -> tuple[list[Belief], np.ndarray]:
        at_night = (time + 1) % self.chain.slots == 0
        if not self._marker or (at_night and self.chain.overnight is None):
            return self.first_view(time + 1), np.zeros(chances.shape, int)
        seen = [each.see(belief, time, chances, output) for each, belief in self._beliefs(view)]
        marks = self._marker.next_marks(seen[0].table, steering.memory(self._filters[0], seen[0], time))
        return [each.advance(belief, time, marks) for each, belief in self._beliefs(seen)], marks

    def _is_usual_hour(self, view: list[Belief], time: int) -> bool:
        """Whether a learned chain gives a visit in this slot a chance of δ or more.

        Little could be released there, and that little would tell an observer who knows more: above all, on
        which weekdays the person does not go.
        """
        slot = time % self.chain.slots
        priors = (each.outlook(belief, time).priors[slot] for each, belief in self._beliefs(view))
        return bool(self.chain.rivals) and any(prior.max() >= self.secrets.delta for prior in priors)

    def _beliefs(self, view: list[Belief]) -> Iterator[tuple[Filter, Belief]]:
        """A view that was stored comes back as plain lists."""
        return zip(self._filters, map(Belief._make, view), strict=True)
