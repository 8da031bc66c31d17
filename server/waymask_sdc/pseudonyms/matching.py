"""Two ways to match histories with pseudonyms, by the tokens that they share.

A token is a period with the values of some columns. Each side is a matrix of counts, holders by tokens.
Both ways return the pseudonym guessed for each history, or -1. Ties go by the holders' numbers, so those
must be in random order.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from waymask_sdc.microdata.columns import Floats, Ints, Mask, renumber

CANDIDATES = 32
_MOST_WORK, _WORK_A_BLOCK, _LEAST_TOKENS = 50_000_000, 4_000_000, 24
_STEPS = 10**6


def counts_of(holders: Ints, tokens: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(tokens)), (holders, tokens)), shape)


def join(known: sparse.csr_array, released: sparse.csr_array) -> Ints:
    """Each token is one vote, split among the pseudonyms that have it. Of equals, the smallest wins."""
    votes = 1 / np.maximum(_holders(released), 1)
    smallness = 1 + 1e-6 / np.maximum(np.diff(released.indptr), 1)
    guesses = np.full(known.shape[0], -1)
    for first, scores in _products(
        _weighted(known.sign(), votes), _weighted(released.sign(), by_row=smallness)
    ):
        sizes = np.diff(scores.indptr)
        rows = np.flatnonzero(sizes)
        starts = scores.indptr[rows]
        is_best = scores.data >= np.repeat(np.maximum.reduceat(scores.data, starts), sizes[rows])
        guesses[first + rows] = np.maximum.reduceat(np.where(is_best, scores.indices, -1), starts)
    return guesses


def assign(known: sparse.csr_array, released: sparse.csr_array, periods: Ints, by_size: bool = False) -> Ints:
    """The one-to-one matching of greatest total cosine, among each history's `CANDIDATES` likeliest.

    `periods`, shape (histories,), is sorted. A token weighs by the root of its count, and by its rarity.
    `by_size` gives up rarity, which misleads where values were moved, and favours holders of like size.
    """
    holders = _holders(released)
    rarity = np.log1p(max(np.bincount(periods).max(), holders.max()) / np.maximum(holders, 1)) * (holders > 0)
    sides = (_unit_rows(_weighted(side.sqrt(), None if by_size else rarity)) for side in (known, released))
    sizes = [side.sum(axis=1) * side.shape[0] / max(side.sum(), 1) for side in (known, released)]
    blocks = []
    for first, block in _products(*sides):
        if by_size:
            ratios = np.repeat(sizes[0][first : first + block.shape[0]], np.diff(block.indptr))
            ratios /= sizes[1][block.indices]
            block.data *= (4 * ratios / (1 + ratios) ** 2) ** 2
        blocks.append(_likeliest(block))
    scores = sparse.vstack(blocks, format="csr")
    guesses, rows = np.full(len(periods), -1), np.flatnonzero(np.diff(scores.indptr))
    for first, end in _runs(periods[rows]):
        guesses[rows[first:end]] = _best_matching(scores[rows[first:end]])
    return guesses


def _runs(numbers: Ints) -> Iterator[tuple[int, int]]:
    """The start and the end of each run of equal numbers."""
    return pairwise(np.flatnonzero(np.diff(numbers, prepend=-1, append=-1)))


def _holders(counts: sparse.csr_array) -> Ints:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _weighted(
    counts: sparse.csr_array, by_token: Floats | Mask | None = None, by_row: Floats | None = None
) -> sparse.csr_array:
    """Scales `counts` in place."""
    if by_token is not None:
        counts.data *= by_token[counts.indices]
    if by_row is not None:
        counts.data *= np.repeat(by_row, np.diff(counts.indptr))
    return counts


def _unit_rows(weights: sparse.csr_array) -> sparse.csr_array:
    return _weighted(weights, by_row=1 / np.sqrt(np.maximum(weights.power(2).sum(axis=1), 1e-300)))


def _products(known: sparse.csr_array, released: sparse.csr_array) -> Iterator[tuple[int, sparse.csr_array]]:
    """Blocks of `known @ released.T`, each with its first row. A token costs as much as it has holders."""
    holders = _holders(released)
    known = _weighted(known, holders > 0)
    known.eliminate_zeros()
    if holders[known.indices].sum() > _MOST_WORK:
        _keep_rarest(known, holders)
    by_token = released.T.tocsr()
    done = np.append(0, holders[known.indices].cumsum())[known.indptr[:-1]] // _WORK_A_BLOCK
    for first, end in _runs(done):
        yield first, known[first:end] @ by_token


def _keep_rarest(known: sparse.csr_array, holders: Ints) -> None:
    """Cut each history to its share of the work, but not below `_LEAST_TOKENS`. The rarest tell most."""
    sizes, costs = np.diff(known.indptr), holders[known.indices]
    starts = np.repeat(known.indptr[:-1].astype(np.int64), sizes)
    order = np.argsort(starts << 32 | costs, kind="stable")
    spent = np.append(0, costs[order].cumsum())
    within = spent[1:] - spent[starts] <= _MOST_WORK / np.count_nonzero(sizes)
    known.data[order[~within & (np.arange(len(order)) - starts >= _LEAST_TOKENS)]] = 0
    known.eliminate_zeros()


def _likeliest(scores: sparse.csr_array) -> sparse.csr_array:
    for row in np.flatnonzero(np.diff(scores.indptr) > CANDIDATES):
        values = scores.data[scores.indptr[row] : scores.indptr[row + 1]]
        values[np.argpartition(values, -CANDIDATES)[:-CANDIDATES]] = 0
    scores.eliminate_zeros()
    return scores.copy()  # without the room that the others took


def _best_matching(scores: sparse.csr_array) -> Ints:
    """Each row also gets a column of its own, for no match. Whole costs keep the solver exact."""
    rows, pseudonyms = scores.shape[0], np.unique(scores.indices)
    costs = _STEPS + 1 - np.ceil(np.minimum(scores.data, 1) * _STEPS)
    graph = sparse.csr_array((costs, renumber(scores.indices), scores.indptr), (rows, len(pseudonyms)))
    graph = sparse.hstack([graph, sparse.eye_array(rows) * (_STEPS + 1.0)], format="csr")
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    return np.append(pseudonyms, np.full(rows, -1))[min_weight_full_bipartite_matching(graph)[1]]
