"""Segments of people who go to the same places, by pLSA (Hofmann, 1999).

Visits are a sparse (people, places) matrix. Many segments are made by splitting a few ways at a time.
EM does not know the loss, so people are then exchanged between segments wherever that lowers it.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Floats, Ints, members, renumber

_MOST_BRANCHES = 8
_EM_STEPS = 40
_STARTS = 3
_EXCHANGES, _SEGMENTS_PER_EXCHANGE = 60, 100


def fit_plsa(
    visits: sparse.csr_array, topics: int, steps: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """P(topic | person) as (people, topics), and P(place | topic) as (places, topics), by EM."""
    people, places = visits.shape
    per_person = np.diff(visits.indptr)
    mixture, profiles = np.full((people, topics), 1 / topics), rng.random((places, topics)) + 0.5
    profiles /= profiles.sum(axis=0)
    ratio = visits.copy()
    for _ in range(steps):
        expected = np.einsum(
            "ij,ij->i", mixture.repeat(per_person, axis=0), profiles.take(visits.indices, axis=0)
        )
        ratio.data = visits.data / expected
        mixture, profiles = mixture * (ratio @ profiles) + 1e-30, profiles * (ratio.T @ mixture) + 1e-30
        mixture /= mixture.sum(axis=1, keepdims=True)
        profiles /= profiles.sum(axis=0)
    return mixture, profiles


def pool(visits: sparse.csr_array, segments: Ints) -> sparse.csr_array:
    """(segments, places)"""
    return sparse.csr_array((np.ones(len(segments)), (segments, np.arange(len(segments))))) @ visits


def entropy_bits(visits: sparse.csr_array, segments: Ints) -> float:
    """The sum, over people, of the entropy of their segment's visits."""
    pooled = pool(visits, segments).tocoo()
    shares = pooled.data / np.bincount(pooled.row, pooled.data)[pooled.row]
    return float(entr(shares) @ np.bincount(segments)[pooled.row] / np.log(2))


def find_segments(visits: sparse.csr_array, count: int, k: int, progress: Progress = silent) -> Ints:
    """Each person's segment, of `count` segments with at least k people each."""
    rng = np.random.default_rng(0)
    leaves: list[Ints] = []
    pending = [(np.arange(visits.shape[0]), count)]
    while pending:
        people, wanted = pending.pop()
        if wanted == 1:
            leaves.append(people)
            progress(len(leaves), 2 * count)
            continue
        own = _rows_of(visits, people)
        tries = [_split(own, wanted, k, rng) for _ in range(_STARTS)]
        branches, quotas = tries[np.argmin([entropy_bits(own, branches) for branches, _ in tries])]
        pending += [(people[inside], quota) for inside, quota in zip(members(branches), quotas, strict=True)]
    segments = np.zeros(visits.shape[0], np.int64)
    for start in range(0, count, _SEGMENTS_PER_EXCHANGE):
        block = leaves[start : start + _SEGMENTS_PER_EXCHANGE]
        people, first = np.concatenate(block), np.arange(len(block)).repeat(list(map(len, block)))
        segments[people] = start + _exchange(_rows_of(visits, people), first, rng)
        progress(count + start + len(block), 2 * count)
    return segments


def _rows_of(visits: sparse.csr_array, people: Ints) -> sparse.csr_array:
    """Those people's visits, without the places that none of them went to."""
    own = visits[people]
    return sparse.csr_array((own.data, renumber(own.indices.astype(np.int64)), own.indptr))


def _exchange(visits: sparse.csr_array, segments: Ints, rng: np.random.Generator) -> Ints:
    """Again and again, take one person out of each segment and put them back for the least entropy."""
    sizes, pooled = np.bincount(segments), pool(visits, segments).T.toarray()  # (places, segments)
    terms, totals = entr(pooled).sum(axis=0), pooled.sum(axis=0)

    def add(people: sparse.csr_array, into: Ints, sign: int) -> None:
        owner = into.repeat(np.diff(people.indptr))
        old = pooled[people.indices, owner]
        pooled[people.indices, owner] = new = np.maximum(old + sign * people.data, 0)
        terms[:] += np.bincount(owner, entr(new) - entr(old))
        totals[:] += sign * np.bincount(owner, people.data)

    for _ in range(_EXCHANGES):
        taken = np.argsort(segments + rng.random(len(segments)))[sizes.cumsum() - 1]
        people = visits[taken]
        add(people, segments[taken], -1)
        there = pooled[people.indices]  # (the visits of those taken, segments)
        gained = np.add.reduceat(entr(there + people.data[:, None]) - entr(there), people.indptr[:-1])
        joint = totals + people.sum(axis=1)[:, None]
        segments[taken] = linear_sum_assignment(sizes * ((terms + gained) / joint + np.log(joint)))[1]
        add(people, segments[taken], 1)
    return segments


def _split(visits: sparse.csr_array, wanted: int, k: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each person's branch, and how many of the wanted segments each branch is to make."""
    topics = min(wanted, _MOST_BRANCHES)
    mixture, _ = fit_plsa(visits, topics, _EM_STEPS, rng)
    branches = mixture.argmax(axis=1)
    cumulative = np.bincount(branches, minlength=topics).cumsum() * (wanted - topics) // len(branches)
    quotas = 1 + np.diff(cumulative, prepend=0)
    return _fill(branches, mixture, quotas * k), quotas


def _fill(branches: Ints, mixture: Floats, least: Ints) -> Ints:
    """Bring each branch up to its least size, with the people who mind the move least."""
    spare = np.bincount(branches, minlength=len(least)) - least
    for short in np.flatnonzero(spare < 0):
        regret = mixture[np.arange(len(branches)), branches] - mixture[:, short]
        for person in np.argsort(regret, kind="stable"):
            if spare[short] == 0:
                break
            if spare[branches[person]] > 0:
                spare[branches[person]] -= 1
                spare[short] += 1
                branches[person] = short
    return branches
