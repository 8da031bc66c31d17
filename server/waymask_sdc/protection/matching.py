"""Pairs of least total cost (after Takemura, 2002), by the blossom algorithm on nearest-neighbour graphs.

The algorithm is cubic, so nodes are matched in blocks of neighbours in a given order.
"""

from collections.abc import Callable, Sequence

import numpy as np
import rustworkx

from waymask.progress import Progress
from waymask_sdc.microdata.columns import Column, Floats, Ints, Mask

Costs = Callable[[Ints, Ints], Floats]
"""The cost of pairing each of some nodes with each of some others; inf where they may not be paired."""

_BLOCK_NODES = 1000
_NEIGHBOURS = 8
_COST_STEPS = 10_000


def sort_order(keys: Sequence[Column], rows: Ints, ties: Floats | None = None) -> Ints:
    """An order of `rows` that keeps similar ones close: by the keys of fewest values first."""
    by_size = sorted(keys, key=lambda key: (key.numbers is not None, key.size))
    last_first = [key.codes[rows] for key in reversed(by_size)]
    return np.lexsort([np.zeros(len(rows)) if ties is None else ties, *last_first])


def match(order: Ints, needy: Mask, costs: Costs, progress: Progress) -> Ints:
    """(pairs, 2). As many needy nodes as possible get a partner, needy or not, at the least total cost."""
    blocks = np.array_split(order, -(-len(order) // _BLOCK_NODES))
    pairs = [np.empty((0, 2), np.int64)]
    for done, block in enumerate(blocks):
        progress(done, len(blocks))
        if needy[block].any():
            pairs.append(block[_match_block(needy[block], costs(block[needy[block]], block))])
    return np.concatenate(pairs)


def _match_block(needy: Mask, costs: Floats) -> Ints:
    """`costs` is (needy nodes, nodes)."""
    sources = np.flatnonzero(needy)
    costs[np.arange(len(sources)), sources] = np.inf
    most = min(_NEIGHBOURS, len(needy))
    nearest = np.argpartition(costs, most - 1, axis=1)[:, :most]
    cost = np.take_along_axis(costs, nearest, axis=1).ravel()
    ends = np.sort([sources.repeat(most), nearest.ravel()], axis=0)[:, np.isfinite(cost)]
    cost = cost[np.isfinite(cost)]
    once = np.unique(ends[0] * len(needy) + ends[1], return_index=True)[1]
    steps = np.rint(cost[once] * _COST_STEPS / (cost.max(initial=0) or 1)).astype(np.int64)
    weights = needy[ends[:, once]].sum(axis=0) * _COST_STEPS * len(needy) - steps
    nodes, numbered = np.unique(ends[:, once].ravel(), return_inverse=True)
    graph: rustworkx.PyGraph = rustworkx.PyGraph()
    graph.add_nodes_from(range(len(nodes)))
    graph.add_edges_from(list(zip(*numbered.reshape(2, -1).tolist(), weights.tolist(), strict=True)))
    matched = sorted(map(sorted, rustworkx.max_weight_matching(graph, weight_fn=int)))
    return nodes[np.array(matched, np.int64).reshape(-1, 2)]
