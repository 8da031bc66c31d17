"""Each auditor against brute force."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from waymask.errors import InputError
from waymask_sdc.queries import (
    BoundedSumAuditor,
    MaxAuditor,
    Prior,
    SumAuditor,
    fixed_by_maxima,
    fixed_by_sums,
)
from waymask_sdc.queries.span import Span


def random_sets(rng, count, people):
    sets = rng.random((count, people)) < rng.uniform(0.3, 0.8)
    return sets[sets.any(1)]


def fixed_in_fractions(sets):
    rows = []
    for members in sets:
        row = np.array([Fraction(int(member)) for member in members])
        for other in rows:
            row = row - row[np.flatnonzero(other)[0]] * other
        if row.any():
            pivot = np.flatnonzero(row)[0]
            rows = [other - other[pivot] * row / row[pivot] for other in rows] + [row / row[pivot]]
    return sorted(np.flatnonzero(row)[0] for row in rows if np.count_nonzero(row) == 1)


@pytest.mark.parametrize("prime", [2, 3, 1_048_583])
def test_the_span_is_exact_even_where_the_prime_divides_determinants(prime):
    rng = np.random.default_rng(prime)
    for _ in range(60):
        people = int(rng.integers(2, 12))
        sets, span = random_sets(rng, people + 1, people), Span.empty(people, prime)
        for count, members in enumerate(sets, 1):
            span = span.with_sets(members[None])
            assert span.fixed().tolist() == fixed_in_fractions(sets[:count])
        assert Span.empty(people, prime).with_sets(sets[:-2]).fixed().tolist() == fixed_in_fractions(
            sets[:-2]
        )


def test_arithmetic_modulo_a_prime_alone_would_miss_a_disclosure(monkeypatch):
    pairs = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1]], bool)
    assert Span.empty(3, prime=2).with_sets(pairs).fixed().size == 3
    monkeypatch.setattr(Span, "_holds", lambda *_: True)
    assert Span.empty(3, prime=2).with_sets(pairs).fixed().size == 0


def test_sums_with_huge_determinants():
    sets = np.random.default_rng(0).random((150, 150)) < 0.5
    assert fixed_by_sums(sets[:-1]).size == 0
    assert fixed_by_sums(sets).size == 150
    twins = np.hstack([sets, sets[:, 1:]])
    assert fixed_by_sums(np.vstack([twins, ~twins])).tolist() == [0]


def test_a_sum_is_refused_exactly_if_it_would_fix_a_value():
    rng, decisions = np.random.default_rng(1), set()
    for _ in range(40):
        auditor, past = SumAuditor(7), []
        for members in random_sets(rng, 10, 7):
            decisions.add(refused := bool(auditor.refusal(members)))
            assert refused == bool(fixed_in_fractions([*past, members]))
            if not refused:
                auditor.record(members)
                past.append(members)
    assert decisions == {True, False}


def test_sums_of_bounded_values_fix_whom_linear_programs_say():
    rng, more = np.random.default_rng(2), 0
    for _ in range(25):
        sets, values = random_sets(rng, 3, 6), rng.choice([0, 0, 1, 2], 6)
        ends = [
            [linprog(sign * unit, A_eq=sets, b_eq=sets @ values, bounds=(0, 2)).fun for sign in (1, -1)]
            for unit in np.eye(6)
        ]
        fixed = fixed_by_sums(sets, values == 0, values == 2).tolist()
        assert fixed == np.flatnonzero(abs(np.sum(ends, 1)) < 1e-7).tolist()
        more += len(fixed) > len(fixed_by_sums(sets))
    assert more


# Data are 2, 4 or 6. Every other order among them, and a value below each, is on this grid.
WORLDS = np.array(list(itertools.product(range(8), repeat=5)), np.int8)


def fixed_among(worlds):
    return np.flatnonzero(worlds.min(0) == worlds.max(0)).tolist()


def test_maxima_fix_whom_enumeration_says():
    rng = np.random.default_rng(3)
    for _ in range(100):
        sets, values, worlds = random_sets(rng, 4, 5), rng.choice([2, 4, 6], 5), WORLDS
        answers = [values[members].max() for members in sets]
        for members, answer in zip(sets, answers, strict=True):
            worlds = worlds[worlds[:, members].max(1) == answer]
        assert fixed_by_maxima(sets, answers).tolist() == fixed_among(worlds)


def test_a_maximum_is_refused_exactly_if_a_possible_answer_would_fix_a_value():
    rng, decisions = np.random.default_rng(4), set()
    for _ in range(100):
        auditor, values, worlds = MaxAuditor(5), rng.choice([2, 4, 6], 5), WORLDS
        for members in random_sets(rng, 8, 5):
            answers = worlds[:, members].max(1)
            decisions.add(refused := bool(auditor.refusal(members)))
            assert refused == any(fixed_among(worlds[answers == a]) for a in np.unique(answers[answers > 0]))
            if not refused:
                auditor.record(members, [values[members].max()])
                worlds = worlds[answers == values[members].max()]
    assert decisions == {True, False}


def test_a_maximum_on_the_floor_fixes_everyone_under_it():
    assert fixed_by_maxima([[True, True, False]], [0], low=0).tolist() == [0, 1]


def test_impossible_maxima_and_row_numbers_are_refused():
    with pytest.raises(InputError, match="no values"):
        fixed_by_maxima([[True, True], [True, False]], [1, 2])
    with pytest.raises(InputError, match="True and False"):
        SumAuditor(3).refusal([0, 1, 2])


class Enumerated:
    """All data sets of `people`, with their probabilities."""

    def __init__(self, people, prior):
        self.prior = prior
        self.worlds = np.array(list(itertools.product(prior.shares, repeat=people)), np.int8)
        self.weights = np.vectorize(prior.shares.get)(self.worlds).prod(1)

    def breached(self, rows):
        weights, least = self.weights[rows] / self.weights[rows].sum(), 1 - self.prior.change
        ratios = np.array([weights @ (self.worlds[rows] == v) / p for v, p in self.prior.shares.items()])
        return ((ratios < least + 1e-9) | (ratios > 1 / (least + 1e-9))).any()

    def outcomes(self, rows, members):
        sums = self.worlds[rows][:, members].sum(1)
        return {int(answer): rows[sums == answer] for answer in np.unique(sums)}


@pytest.mark.parametrize(
    ("people", "prior"), [(12, Prior({0: 0.6, 1: 0.4}, 0.8)), (8, Prior({-1: 0.3, 0: 0.4, 2: 0.3}, 0.9))]
)
def test_the_risk_of_a_bounded_sum_matches_enumeration(people, prior):
    rng, space, risks = np.random.default_rng(5), Enumerated(people, prior), []
    for _ in range(15):
        auditor, rows = BoundedSumAuditor(people, prior), np.arange(len(space.worlds))
        for members in random_sets(rng, 4, people):
            outcomes = space.outcomes(rows, members)
            unsafe = sum(space.weights[after].sum() for after in outcomes.values() if space.breached(after))
            risks.append(auditor.risk_of(members))
            assert risks[-1] == pytest.approx(unsafe / space.weights[rows].sum(), abs=1e-9)
            if not (safe := [answer for answer, after in outcomes.items() if not space.breached(after)]):
                break
            auditor.record(members, [answer := rng.choice(safe)])
            rows = outcomes[answer]
    assert sum(0.01 < risk < 0.99 for risk in risks) > 15


@pytest.mark.parametrize("sound", [True, False])
def test_the_chance_of_any_breach_stays_within_the_risk(sound):
    prior = Prior({0: 0.5, 1: 0.5}, change=0.9, risk=0.1)
    space = Enumerated(16, prior)
    queries = [
        np.isin(np.arange(16), range(start, end)) for start, end in [(0, 5), (5, 10), (10, 16), (0, 10)]
    ]

    def chance(rows, past, remaining):
        if space.breached(rows) or not remaining:
            return space.breached(rows) * space.weights[rows].sum()
        auditor, members = BoundedSumAuditor(16, prior), remaining[0]
        for asked, answer in past:
            auditor.record(asked, [answer])
        auditor.spent *= sound  # the broken auditor forgets what it has spent
        if auditor.refusal(members):
            return chance(rows, past, remaining[1:])
        outcomes = space.outcomes(rows, members).items()
        return sum(chance(after, [*past, (members, answer)], remaining[1:]) for answer, after in outcomes)

    assert (0 < chance(np.arange(2**16), [], queries) <= prior.risk) == sound


def test_a_sum_that_is_likely_zero_is_refused_and_a_large_one_answered():
    auditor = BoundedSumAuditor(1000, Prior({0: 0.9, 1: 0.1}))
    assert auditor.refusal(np.arange(1000) < 10)
    assert not auditor.refusal(np.arange(1000) < 500)
    auditor.record(np.arange(1000) < 500, [48])
    assert auditor.refusal(np.arange(1000) < 499)


def test_too_much_work_is_a_refusal():
    auditor = BoundedSumAuditor(100_000, Prior({0: 0.5, 1: 0.5}))
    assert "too large" in auditor.refusal(np.ones(100_000, bool))
