"""The adaptive check: run the observer's own filter, and release as much as it allows."""

import functools
from typing import NamedTuple

import numpy as np

from waymask.checks.adaptive.marks import merge
from waymask.checks.adaptive.outlook import MARGIN, Outlook, outlook
from waymask.checks.adaptive.proposal import propose
from waymask.checks.adaptive.safety import make_safe
from waymask.checks.policy import Output, Policy
from waymask.checks.secrets import Secrets
from waymask.model import Chain

MAX_PAST_DAYS = 3


class Belief(NamedTuple):
    """What the observer knows on reaching a slot.

    `table` has shape (n, 1 + places + past secrets, M). For each context and mark it holds the mass, the
    part of it that has visited each place today, and the mass times each past secret's excess.
    """

    table: np.ndarray
    prior: np.ndarray  # (n,): of today's first slot


class Adaptive(Policy[Belief]):
    check = "adaptive"
    most_marks = 10

    def __init__(self, chain: Chain, secrets: Secrets) -> None:
        super().__init__(chain, secrets)
        self._group = np.unique(secrets.visits, axis=0, return_inverse=True)[1].ravel()
        self._groups = np.eye(self._group.max() + 1)[self._group]
        self._past = 1 + len(secrets.hidden)
        self._room = secrets.delta * MARGIN / 2
        self._outlooks = functools.lru_cache(maxsize=2)(self._look_ahead)

    def first_view(self, time: int) -> Belief:
        prior = self.chain.on(time // self.chain.slots).initial
        table = np.zeros((self.chain.contexts, self._past, 1))
        table[:, 0, 0] = prior
        return Belief(table, prior)

    def chances(self, view: Belief, time: int, blank: bool = False) -> np.ndarray:
        if not self.secrets.hidden:
            return self.secrets.showable[:, None] * 1.0
        table, prior = view
        if blank:
            return np.zeros(table[:, 0].shape)
        day, slot = divmod(time, self.chain.slots)
        ahead = self._outlook(day, prior)
        mass, visited = table[:, :1], table[:, 1 : self._past]
        today = (
            visited + (mass - visited) * ahead.later_today[slot, ..., None] - mass * ahead.day_limit[:, None]
        )
        coming = np.concatenate([ahead.now[slot], ahead.ahead[slot]], axis=1)[..., None] * mass
        excess = np.concatenate([today, coming, table[:, self._past :]], axis=1)
        showable = self.secrets.showable & (ahead.ahead[slot] <= 0).all(1)
        worth = 1 + 3 * np.concatenate([today, table[:, self._past :]], axis=1).max(1).clip(0) / mass[
            :, 0
        ].clip(1e-300)
        proposal = propose(mass[:, 0], excess, showable, self._room, worth)
        return make_safe(proposal * showable[:, None], mass[:, 0], excess, self._room)

    def next_view(
        self, view: Belief, time: int, chances: np.ndarray, output: Output
    ) -> tuple[Belief, np.ndarray]:
        if not self.secrets.hidden:
            return view, self.no_marks
        table, prior = view
        day, slot = divmod(time, self.chain.slots)
        ahead, past = self._outlook(day, prior), self._past

        table = np.concatenate([table, ahead.now[slot, ..., None] * table[:, :1]], axis=1)
        table[:, 1:past] = np.maximum(table[:, 1:past], self.secrets.visits[..., None] * table[:, :1])
        if output is not None:
            seen = np.zeros_like(table)
            seen[output] = table[output] * chances[output]
        else:
            seen = table * (1 - chances[:, None])
        # Only a day of probability zero can give an output that has none; it then tells nothing.
        table = seen / total if (total := seen[:, 0].sum()) else table

        if slot < self.chain.slots - 1:
            move = self.chain.on(day).transitions[slot]
        elif self.chain.overnight is None:
            return self.first_view(time + 1), np.zeros(chances.shape, int)
        else:
            yesterday = table[:, 1:past] - table[:, :1] * ahead.day_limit[:, None]
            table = np.concatenate([table, yesterday], axis=1)
            table[:, 1:past] = 0
            move, prior = self.chain.night_after(day), ahead.next_prior
        table = self._forget(table)
        n, rows, marks = table.shape
        groups = (
            (self._groups.T @ table.reshape(n, -1))
            .reshape(-1, rows, marks)
            .transpose(0, 2, 1)
            .reshape(-1, rows)
        )
        live = groups[:, 0].nonzero()[0]
        weight = 1 / (1 + abs(groups[:, 1:].sum(0)) / self.secrets.delta)
        weight[: past - 1] = (ahead.day_limit < 1) * 0.7
        merged = np.zeros(len(groups), int)
        merged[live] = merge(groups[live, 0], groups[live, 1:] / groups[live, :1] * weight, self.most_marks)
        next_marks = merged.reshape(-1, marks)[self._group]
        table = table @ np.eye(merged.max() + 1)[next_marks]
        table = (move.T @ table.reshape(n, -1)).reshape(table.shape)
        return Belief(table, prior), next_marks

    def _forget(self, table: np.ndarray) -> np.ndarray:
        """Drop past secrets that are in bounds in every state, for they stay so. Merge any beyond the limit."""
        live = (table > self._room * table[:, :1]).any((0, 2))
        live[: self._past] = True
        table = table[:, live]
        surplus = table.shape[1] - self._past - MAX_PAST_DAYS * self.chain.slots * len(self.secrets.hidden)
        if surplus > 0:
            oldest = slice(self._past, self._past + surplus + 1)
            table[:, oldest.stop - 1] = table[:, oldest].max(1)
            table = np.delete(table, slice(oldest.start, oldest.stop - 1), axis=1)
        return table

    def _outlook(self, day: int, prior: np.ndarray) -> Outlook:
        return self._outlooks(day % 7 if self.chain.weekend else 0, prior.tobytes())

    def _look_ahead(self, weekday: int, prior: bytes) -> Outlook:
        return outlook(self.chain, self.secrets, weekday, np.frombuffer(prior))
