"""The observer's filter for one chain: the belief over states, and over each secret in each state.

Every step is linear in the table, so it is exact for any chances and any marks that depend on the outputs
alone. Shapes: n contexts, M marks, h hidden places.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from waymask.checks.adaptive.outlook import Gains, Outlook, look_ahead
from waymask.checks.policy import Output
from waymask.model import Chain

MAX_PAST_DAYS = 3


class Belief(NamedTuple):
    """`table` (n, 1 + h + past secrets, M) holds, for each state given the outputs so far: its mass, the
    part of it that has visited each place today, and its mass times each past secret's excess."""

    table: np.ndarray
    prior: np.ndarray  # (n,): of today's first slot, before any output
    ages: np.ndarray  # (past secrets,): the slots since each one
    last_release: Sequence[int] = ()  # its context and time


class Filter:
    """A secret is within its bound while its excess is at most `room`."""

    def __init__(self, chain: Chain, visits: np.ndarray, gains: Gains, room: float) -> None:
        self.chain, self.visits, self.gains, self.room = chain, visits, gains, room
        self.first_past = 1 + visits.shape[1]
        self._outlooks = functools.lru_cache(maxsize=2)(self._look_ahead)

    def first(self, time: int) -> Belief:
        prior = self.chain.on(time // self.chain.slots).initial
        table = np.zeros((self.chain.contexts, self.first_past, 1))
        table[:, 0, 0] = prior
        return Belief(table, prior, np.zeros(0))

    def outlook(self, belief: Belief, time: int) -> Outlook:
        weekday = time // self.chain.slots % 7 if self.chain.weekend else 0
        return self._outlooks(weekday, belief.prior.tobytes())

    def excess(self, belief: Belief, time: int) -> np.ndarray:
        """Mass times excess, (n, secrets, M): today's secrets, the past ones, then this and later slots'."""
        outlook, slot = self.outlook(belief, time), time % self.chain.slots
        mass, visited, past = self._parts(belief.table)
        today = visited + (mass - visited) * outlook.later_today[slot, ..., None]
        today -= mass * outlook.day_limit[:, None]
        coming = np.concatenate([outlook.now[slot], outlook.ahead[slot]], axis=1)[..., None] * mass
        return np.concatenate([today, past, coming], axis=1)

    def see(self, belief: Belief, time: int, chances: np.ndarray, output: Output) -> Belief:
        """Condition on a slot's output, and count its secrets as past; at the day's end, the day's too."""
        outlook, slot = self.outlook(belief, time), time % self.chain.slots
        emission = 1 - chances if output is None else chances * (np.arange(len(chances)) == output)[:, None]
        total = (belief.table[:, 0] * emission).sum()
        # Only a day of probability zero can give an output that has none.
        table = belief.table * (emission / total)[:, None] if total > 1e-290 else belief.table
        mass, visited, past = self._parts(table)
        visited = np.maximum(visited, self.visits[..., None] * mass)
        rows = [mass, visited, past, outlook.now[slot, ..., None] * mass]
        if slot == self.chain.slots - 1:
            rows[1] = np.zeros_like(visited)
            rows.append(visited - mass * outlook.day_limit[:, None])
        table = np.concatenate(rows, axis=1)
        ages = np.zeros(table.shape[1] - self.first_past)
        ages[: len(belief.ages)] = belief.ages + 1
        last_release = belief.last_release if output is None else (output, time)
        return self._forget(Belief(table, belief.prior, ages, last_release))

    def advance(self, belief: Belief, time: int, next_marks: np.ndarray) -> Belief:
        """Give each state its next mark, and move on one slot."""
        prior, (day, slot) = belief.prior, divmod(time, self.chain.slots)
        if slot < self.chain.slots - 1:
            move = self.chain.on(day).transitions[slot]
        else:
            move = self.chain.night_after(day)
            prior = prior @ self.chain.on(day).from_dawn[-1] @ move
        table = belief.table @ np.eye(next_marks.max() + 1)[next_marks]
        return belief._replace(
            table=(move.T @ table.reshape(len(move), -1)).reshape(table.shape), prior=prior
        )

    def _parts(self, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return table[:, :1], table[:, 1 : self.first_past], table[:, self.first_past :]

    def _forget(self, belief: Belief) -> Belief:
        """Drop past secrets that are in bounds in every state: no later output can lift them.

        If too many are left, the oldest give way to their maximum in each state, which bounds them all.
        """
        table, first = belief.table, self.first_past
        live = (table > self.room * table[:, :1]).any((0, 2))
        live[:first] = True
        past = live[first:].nonzero()[0] + first
        surplus = len(past) - MAX_PAST_DAYS * self.chain.slots * self.visits.shape[1]
        if surplus > 0:
            table[:, past[surplus]] = table[:, past[: surplus + 1]].max(1)
            live[past[:surplus]] = False
        return belief._replace(table=table[:, live], ages=belief.ages[live[first:]])

    def _look_ahead(self, weekday: int, prior: bytes) -> Outlook:
        return look_ahead(self.chain, self.visits, self.gains, weekday, np.frombuffer(prior))
