import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from waymask.checks.adaptive.proposal import propose
from waymask.checks.adaptive.safety import make_safe


def problem(seed, contexts=5, secrets=9, marks=4):
    """Releasing nothing is safe, with a little slack."""
    rng = np.random.default_rng(seed)
    mass = rng.dirichlet(np.ones(contexts * marks)).reshape(contexts, 1, marks)
    joint = mass * rng.random((contexts, secrets, marks)) ** 3
    return mass[:, 0] * (np.arange(contexts) > 0)[:, None], joint - mass * (joint.sum((0, 2))[:, None] + 0.03)


@given(st.integers(0, 10_000))
def test_the_simplex_reaches_the_optimum_of_highs(seed):
    linprog = pytest.importorskip("scipy.optimize").linprog
    value, excess = problem(seed)
    by_context = np.einsum("jem,jk->jekm", excess, np.eye(len(value))).reshape(-1, value.size)
    silent = -excess.transpose(1, 0, 2).reshape(-1, value.size)
    bounds = np.r_[np.zeros(len(by_context)), silent.sum(1)]
    best = linprog(
        -value.ravel(), np.r_[by_context, silent], bounds, bounds=[(0, int(v > 0)) for v in value.flat]
    )
    assert (propose(value, excess) * value).sum() == pytest.approx(-best.fun, abs=1e-6)


@given(st.integers(0, 10_000), st.sampled_from([1, 1e-200]))
def test_any_proposal_is_made_safe_at_any_scale(seed, scale):
    value, breach = problem(seed)
    chances = make_safe(np.random.default_rng(seed).normal(0.7, 0.5, value.shape), breach * scale)
    assert ((chances >= 0) & (chances <= 1)).all()
    assert ((breach * chances[:, None]).sum(2) <= 0).all()
    assert ((breach * (1 - chances[:, None])).sum((0, 2)) <= 0).all()
