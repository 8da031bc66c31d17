"""Groups of at least k people that lie close together: MDAV, and a local search that improves on it.

MDAV (Domingo-Ferrer and Torra, 2005) is quadratic, so large tables are first halved into blocks.
Points are (rows, columns); `people` is (rows,); a grouping is a gapless group number for each row.
"""

from collections.abc import Iterator

import numpy as np

from waymask_sdc.microdata.columns import Floats, Ints, count_people, renumber


def blocks(points: Floats, people: Ints, k: int, most_rows: int) -> Iterator[Ints]:
    """Halve along the direction of most variance, while both halves keep k people."""
    pending = [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        halves = _halves(points, rows, k) if len(rows) > max(most_rows, 4 * k) else []
        if halves and all(len(np.unique(people[half])) >= k for half in halves):
            pending += halves
        else:
            yield rows


def _halves(points: Floats, rows: Ints, k: int) -> list[Ints]:
    """The cut of the middle half that leaves least variance along the principal axis."""
    centred = points[rows] - points[rows].mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    order = np.argsort(along, kind="stable")
    cuts = np.arange(len(rows) // (4 * k) + 1, 3 * len(rows) // (4 * k) + 1) * k
    between = np.cumsum(along[order])[cuts - 1] ** 2 / (cuts * (len(rows) - cuts))
    return np.split(rows[order], [cuts[between.argmax()]])


def squared_distances(points: Floats, others: Floats) -> Floats:
    """(points, others)"""
    return (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T


def centroids(points: Floats, groups: Ints) -> Floats:
    """(groups, columns)"""
    sums = np.column_stack([np.bincount(groups, column) for column in points.T])
    return sums / np.maximum(np.bincount(groups), 1)[:, None]


def mdav(points: Floats, people: Ints, k: int) -> Ints:
    """Group around the row farthest from the centre, then around the row farthest from that, and repeat."""
    groups, left = np.full(len(points), -1), np.arange(len(points))
    norms = (points**2).sum(axis=1)
    rest, anchor, count = points, None, 0
    while len(left):
        origin = rest.sum(axis=0) / len(rest) if anchor is None else anchor
        far = rest[(norms - 2 * (rest @ origin)).argmax()]
        taken = _nearest_people(norms - 2 * (rest @ far), people[left], k)
        if taken is None:
            placed = groups >= 0
            groups[left] = squared_distances(rest, centroids(points[placed], groups[placed])).argmin(axis=1)
            break
        if len(left) < 2 * k:
            taken = np.arange(len(left))
        groups[left[taken]], count = count, count + 1
        stays = groups[left] < 0
        left, rest, norms = left[stays], rest.compress(stays, axis=0), norms[stays]
        anchor = far if anchor is None else None
    return groups


def _nearest_people(distances: Floats, people: Ints, k: int) -> Ints | None:
    """The nearest rows, until they are of k people; None if there are not so many."""
    if len(distances) < k:
        return None
    nearest = np.argpartition(distances, k - 1)[:k]
    if len(set(people[nearest].tolist())) == k:
        return nearest
    order = np.argsort(distances, kind="stable")
    newcomers = np.sort(np.unique(people[order], return_index=True)[1])
    return order[: newcomers[k - 1] + 1] if len(newcomers) >= k else None


def refine(points: Floats, people: Ints, groups: Ints, k: int, rounds: int, rng: np.random.Generator) -> Ints:
    """Lower the sum of squares within groups by exchanges, and by dissolving and splitting groups."""
    people, least = renumber(people), _within_squares(points, groups)
    for done in range(rounds):
        if done % 4 == 1:
            tried = _split(points, people, _dissolve(points, groups), k)
        else:
            tried = _exchange(points, people, groups, k, rng)
        if (squares := _within_squares(points, tried)) <= least:
            groups, least = tried, squares
    return groups


def _within_squares(points: Floats, groups: Ints) -> float:
    return float(((points - centroids(points, groups)[groups]) ** 2).sum())


def _joining_costs(points: Floats, centres: Floats, sizes: Ints) -> Floats:
    """(points, groups): what each point would add to each group's sum of squares."""
    return squared_distances(points, centres) * (sizes / (sizes + 1))


def _exchange(points: Floats, people: Ints, groups: Ints, k: int, rng: np.random.Generator) -> Ints:
    """Take a random row out of every group and put them back in the best way, by linear assignment.

    That finds swaps, cycles and chains of moves at once. A group with people to spare may go without.
    """
    from scipy.optimize import linear_sum_assignment

    sizes = np.bincount(groups)
    shuffled = np.argsort(groups + rng.random(len(groups)))
    taken = shuffled[np.cumsum(sizes) - 1]
    stays = np.ones(len(groups), bool)
    stays[taken] = False
    costs = _joining_costs(points[taken], centroids(points[stays], groups[stays]), sizes - 1)
    present = np.zeros((people.max() + 1, len(sizes)), bool)
    present[people[stays], groups[stays]] = True
    short = count_people(groups[stays], people[stays]) < k
    costs[present[people[taken]] & short] = np.inf
    spare = np.flatnonzero(~short)
    # Each group with people to spare brings a blank row, which only such groups accept, and a second place.
    places = np.concatenate([np.arange(len(sizes)), spare])
    blank = np.where(short[places], np.inf, 0) * np.ones((len(spare), 1))
    chosen = linear_sum_assignment(np.vstack([costs[:, places], blank]))[1]
    moved = groups.copy()
    moved[taken] = places[chosen[: len(taken)]]
    return moved


def _dissolve(points: Floats, groups: Ints) -> Ints:
    """Hand a group's rows to other groups where that costs less than the group does."""
    sizes, centres = np.bincount(groups), centroids(points, groups)
    if len(sizes) == 1:
        return groups
    costs = _joining_costs(points, centres, sizes)
    costs[np.arange(len(points)), groups] = np.inf
    target = costs.argmin(axis=1)
    own = ((points - centres[groups]) ** 2).sum(axis=1)
    change = np.bincount(groups, costs[np.arange(len(points)), target] - own)
    moved, touched = groups.copy(), np.zeros(len(sizes), bool)
    for group in np.argsort(change)[: (change < 0).sum()]:
        rows = np.flatnonzero(groups == group)
        involved = np.append(target[rows], group)
        if not touched[involved].any():
            moved[rows], touched[involved] = target[rows], True
    return renumber(moved)


def _split(points: Floats, people: Ints, groups: Ints, k: int) -> Ints:
    groups = groups.copy()
    for group in np.flatnonzero(count_people(groups, people) >= 2 * k):
        rows = np.flatnonzero(groups == group)
        groups[rows] = groups.max() + 1 + mdav(points[rows], people[rows], k)
    return renumber(groups)
