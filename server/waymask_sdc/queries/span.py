"""The span of sets of people over the rationals, decided exactly and without large numbers.

Elimination runs modulo a prime, in floats that only ever hold whole numbers below 2^53. Rows independent
modulo the prime are independent; and while all rows are, a vector outside their span modulo the prime is
outside it. Each opposite finding is proved by p-adic lifting (Dixon, 1982) past Hadamard's bound. If a proof
fails, the work is done again with the next prime. People whom no set tells apart share one column.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from waymask_sdc.microdata.columns import Floats, Ints, Mask, class_ids, first_rows

PRIME = 1_048_583
BLOCK_ROWS = 24


class _UnluckyPrimeError(Exception):
    """The prime divides a determinant."""


@dataclass(frozen=True)
class Span:
    column_of: Ints  # (people,)
    basis: Mask  # (rank, columns): the sets that added to the span
    echelon: Floats  # (rank, columns + rank): the reduced basis, beside the matrix that reduces it
    pivots: Ints  # (rank,)
    prime: int

    @classmethod
    def empty(cls, people: int, prime: int = PRIME) -> "Span":
        return cls(
            np.zeros(people, np.int64), np.zeros((0, 1), bool), np.zeros((0, 1)), np.zeros(0, int), prime
        )

    def with_sets(self, sets: Mask) -> "Span":
        """The span after adding `sets`, shape (sets, people)."""
        span = self._split(sets)
        rows = sets[:, first_rows(span.column_of)]
        try:
            for start in range(0, len(rows), BLOCK_ROWS):
                span = span._with_rows(rows[start : start + BLOCK_ROWS])
        except _UnluckyPrimeError:
            return self._with_next_prime().with_sets(sets)
        return span

    def fixed(self) -> Ints:
        """The people whose unit vector lies in the span."""
        width = self.basis.shape[1]
        units = self.pivots[np.count_nonzero(self.echelon[:, :width], axis=1) == 1]
        units = units[np.bincount(self.column_of)[units] == 1]
        if not self._holds(units[:, None] == np.arange(width)):
            return self._with_next_prime().fixed()
        return np.flatnonzero(np.isin(self.column_of, units))

    def _with_next_prime(self) -> "Span":
        candidates = itertools.count(self.prime + 1)
        prime = next(n for n in candidates if all(n % d for d in range(2, math.isqrt(n) + 1)))
        return Span.empty(self.column_of.size, prime).with_sets(self.basis[:, self.column_of])

    def _split(self, sets: Mask) -> "Span":
        """Give the people whom `sets` tell apart columns of their own."""
        column_of = class_ids([self.column_of, *sets], self.column_of.size)
        parents = self.column_of[first_rows(column_of)]
        rank, width = self.basis.shape
        if parents.size == width:
            return self
        echelon = self.echelon.take(np.concatenate([parents, width + np.arange(rank)]), axis=1)
        pivots = np.searchsorted(parents, self.pivots)
        return Span(column_of, self.basis.take(parents, axis=1), echelon, pivots, self.prime)

    def _with_rows(self, rows: Mask) -> "Span":
        rank, width = self.basis.shape
        block = np.hstack([rows, np.zeros((len(rows), rank)), np.eye(len(rows))])
        block[:, : width + rank] -= rows[:, self.pivots] @ self.echelon
        kept, pivots = self._eliminate(self._reduce(block), width)
        span = self
        if kept:
            block = block[kept][:, np.r_[: width + rank, width + rank + np.array(kept)]]
            echelon = np.empty((rank + len(kept), block.shape[1]))
            np.dot(-self.echelon[:, pivots], block, out=echelon[:rank])
            echelon[:rank, : width + rank] += self.echelon
            echelon[rank:] = block
            basis, all_pivots = np.vstack([self.basis, rows[kept]]), np.r_[self.pivots, pivots]
            span = replace(self, basis=basis, echelon=self._reduce(echelon), pivots=all_pivots)
        if not span._holds(np.delete(rows, kept, axis=0)):
            raise _UnluckyPrimeError
        return span

    def _eliminate(self, block: Floats, width: int) -> tuple[list[int], list[int]]:
        """Reduce the rows against each other, in place. Returns those that remain, and their pivots."""
        kept, pivots = [], []
        for row in range(len(block)):
            if block[row, :width].any():
                pivot = int((block[row, :width] != 0).argmax())
                scaled = self._reduce(block[row] * pow(int(block[row, pivot]), -1, self.prime))
                block -= np.outer(block[:, pivot], scaled)
                self._reduce(block)[row] = scaled
                kept.append(row)
                pivots.append(pivot)
        return kept, pivots

    def _reduce(self, numbers: Floats) -> Floats:
        """To the residues nearest zero, in place, a cache-sized piece at a time."""
        flat = numbers.reshape(-1)
        for start in range(0, flat.size, 16384):
            piece = flat[start : start + 16384]
            piece -= np.rint(piece * (1 / self.prime)) * self.prime
        return numbers

    def _holds(self, vectors: Mask) -> bool:
        """Whether all `vectors`, shape (vectors, columns), lie in the span over the rationals.

        After k steps the k-th power of the prime divides every minor that has a vector as its extra row.
        """
        rank, width = self.basis.shape
        if rank == width or not vectors.any():
            return True
        largest_minor_bits = (rank + 2) / 2 * math.log2(rank + 2) - (rank + 1)
        basis, rest = self.basis.astype(float), vectors.astype(float)
        for _ in range(int(largest_minor_bits / math.log2(self.prime)) + 2):
            rest -= self._reduce(rest[:, self.pivots] @ self.echelon[:, width:]) @ basis
            rest /= self.prime
            if (rest != np.rint(rest)).any():
                return False
            if not rest.any():
                break
        return True
