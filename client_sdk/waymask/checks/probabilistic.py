"""MaskIt's probabilistic check (Götz, Nath and Gehrke, SIGMOD 2012): one chance for each slot and context.

A release cuts the chain, so a posterior depends only on the two releases around its gap. Call a (slot,
context) a *cell*, and let W[u, v] be the chance of reaching cell v from cell u with every slot between
suppressed. A hidden cell c in a gap from u to v has posterior W[u, c] W[c, v] / W[u, v]. Chances are raised
greedily, likeliest cell first, while that stays in bounds. Days are treated as independent.

Planning takes O(T⁴ n³ h) time at worst and O(T² n²) memory; a decision is one look-up.
"""

from typing import Any

import numpy as np

from waymask.checks.policy import Output, Policy
from waymask.checks.secrets import Secrets
from waymask.errors import InputError
from waymask.model import Chain

GRID = 10
MAX_CELLS = 2400


class Probabilistic(Policy[None]):
    check = "probabilistic"

    def __init__(self, chain: Chain, secrets: Secrets, tables: list[np.ndarray] | None = None) -> None:
        super().__init__(chain, secrets)
        self.tables = tables or [_plan(kind, secrets) for kind in chain.kinds]  # each (T, n)

    def planned(self) -> dict[str, Any]:
        return {"tables": self.tables}

    def first_view(self, time: int) -> None:
        return None

    def chances(self, view: None, time: int, blank: bool = False) -> np.ndarray:
        day, slot = divmod(time, self.chain.slots)
        return self.tables[self.chain.kinds.index(self.chain.on(day))][slot, :, None]

    def next_view(
        self, view: None, time: int, chances: np.ndarray, output: Output
    ) -> tuple[None, np.ndarray]:
        return None, self.no_marks

    def expected_share(self, weekday: int) -> float:
        kind = self.chain.on(weekday)
        return float((kind.marginals() * self.tables[self.chain.kinds.index(kind)]).sum(1).mean())


def _plan(chain: Chain, secrets: Secrets) -> np.ndarray:
    prior = chain.marginals()
    wanted = (prior > 0) & secrets.showable
    if not secrets.hidden:
        return wanted * 1.0
    if prior.size > MAX_CELLS:
        raise InputError(f"this check plans at most {MAX_CELLS} slots × contexts; use the adaptive one")
    gaps = _Gaps(chain, secrets)
    for cell in np.argsort(-prior.ravel(), kind="stable"):
        if wanted.flat[cell]:
            gaps.raise_chance(*divmod(int(cell), chain.contexts))
    return gaps.chance[1:-1]


class _Gaps:
    """W over all cells. A row of cells before the day and one after it hold its two ends."""

    def __init__(self, chain: Chain, secrets: Secrets) -> None:
        n, rows = chain.contexts, chain.slots + 2
        self.n = n
        self.chance = np.zeros((rows, n))
        self.chance[[0, -1], 0] = 1
        to_end = np.zeros((n, n))
        to_end[:, 0] = 1
        self.weight = np.zeros((rows * n, rows * n))
        for row, move in enumerate([*chain.moves(chain.slots), to_end]):
            here, there = self._row(row), self._row(row + 1)
            self.weight[here, there] = move
            self.weight[: row * n, there] = self.weight[: row * n, here] @ move

        limit = chain.marginals() @ secrets.visits + secrets.delta + 1e-12  # (T, places)
        slots, places = np.nonzero(limit < 1)
        # (cells, secrets): which cells make up each secret, over its limit
        members = np.zeros((rows, n, len(slots)))
        members[slots + 1, :, np.arange(len(slots))] = (secrets.visits[:, places] / limit[slots, places]).T
        self.hidden = np.flatnonzero(members.any(2))
        self.members = members.reshape(rows * n, -1)[self.hidden]
        self.largest = self.members.max(1, initial=0)  # (cells,): each one's greatest weight in a secret
        self.size = (self.members > 0).sum(0).max(initial=1)  # the most cells in a secret

    def _row(self, row: int) -> slice:
        return slice(row * self.n, (row + 1) * self.n)

    def raise_chance(self, slot: int, context: int) -> None:
        """Give one cell the highest chance on the grid that keeps every gap in bounds."""
        row, n = slot + 1, self.n
        cell = np.array([row * n + context])
        ends = np.flatnonzero(self.chance)
        before, after = ends[ends < row * n], ends[ends >= (row + 1) * n]
        if not (self._safe(before, cell) and self._safe(cell, after)):
            return
        # Suppressing more is post-processing, so the safe chances are a range from 0.
        safe, unsafe, trial = 0, GRID + 1, GRID
        while unsafe - safe > 1:
            self._set(row, context, trial / GRID)
            safe, unsafe = (trial, unsafe) if self._safe(before, after) else (safe, trial)
            trial = 1 if trial == GRID else (safe + unsafe) // 2
        self._set(row, context, safe / GRID)

    def _set(self, row: int, context: int, chance: float) -> None:
        self.chance[row, context] = chance
        here = self._row(row)
        into, onward = self.weight[: here.start, here], self.weight[here, here.stop :]
        self.weight[: here.start, here.stop :] = into * (1 - self.chance[row]) @ onward

    def _safe(self, starts: np.ndarray, stops: np.ndarray) -> bool:
        """Whether all posteriors are in bounds in the gaps from any of `starts` to any of `stops`."""
        from_starts = self.weight[starts]
        total, into = from_starts[:, stops], from_starts[:, self.hidden]
        onward = self.weight[self.hidden][:, stops]
        # A 4-norm bounds the largest secret from above, and clears most gaps in one product.
        bound = (into * self.largest * self.size) ** 4 @ onward**4
        start, stop = np.nonzero((bound >= total**4) & (total > 0))
        return bool(((into[start] * onward.T[stop]) @ self.members <= total[start, stop, None]).all())
