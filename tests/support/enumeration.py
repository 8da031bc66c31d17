"""Bayes' rule by brute force: every path of a small chain, and every output of each."""

import itertools

import numpy as np

from waymask import Chain
from waymask.checks.policy import MONDAY


def random_chain(
    seed, slots=4, contexts=3, overnight=False, rare=0.2, rare_contexts=(0,), sparse=None, **options
):
    """`rare_contexts` are entered `rare` times as readily. Odd seeds have impossible moves."""
    rng = np.random.default_rng(seed)
    weights = rng.gamma(1.0, size=(slots + 1, contexts, contexts)) + 0.05
    weights[..., list(rare_contexts)] *= rare
    if seed % 2 if sparse is None else sparse:
        weights *= (rng.random(weights.shape) < 0.7) | np.eye(contexts, dtype=bool)
    weights /= weights.sum(-1, keepdims=True)
    return Chain(weights[0, -1], weights[1:-1], weights[-1] if overnight else None, **options)


def joint(policy, days=1, chain=None, first_day=MONDAY):
    """For each output: its chance, then that of each secret with it. Slot secrets come before day secrets."""
    chain, places = chain or policy.chain, len(policy.secrets.hidden)
    moves, table = chain.moves(days * chain.slots, first_day.weekday()), {}
    paths = np.array(list(itertools.product(range(chain.contexts), repeat=len(moves))))
    sources = np.c_[np.zeros(len(paths), int), paths]
    chances = np.prod([move[sources[:, slot], paths[:, slot]] for slot, move in enumerate(moves)], axis=0)
    visits = policy.secrets.visits[paths]
    by_day = visits.reshape(len(paths), days, chain.slots, places).max(2)
    facts = np.c_[np.ones(len(paths)), visits.reshape(len(paths), -1), by_day.reshape(len(paths), -1)]
    # An output that shows any other context would be missing from the total, which callers check.
    for output in itertools.product(
        [None, *np.flatnonzero(policy.secrets.showable).tolist()], repeat=len(moves)
    ):
        fits = np.all(
            [chances > 0, *(paths[:, t] == x for t, x in enumerate(output) if x is not None)], axis=0
        )
        weights = chances[fits] * [policy.likelihood(path, output, first_day) for path in paths[fits]]
        if weights.any():
            table[output] = weights @ facts[fits]
    return table


def worst_gains(policy, days=1, **options):
    """The most that any output adds to a slot's secret and to a day's, and the share of slots released."""
    table = joint(policy, days, **options)
    rows = np.array(list(table.values()))
    assert abs(rows[:, 0].sum() - 1) < 1e-9
    gains = (rows[:, 1:] / rows[:, :1] - rows[:, 1:].sum(0)).max(0)
    by_day = days * len(policy.secrets.hidden)
    share = rows[:, 0] @ [np.mean([shown is not None for shown in output]) for output in table]
    return gains[:-by_day].max(), gains[-by_day:].max(), share
