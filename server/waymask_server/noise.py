"""All of the server's randomness. Nothing here takes a seed.

Noise on counts is OpenDP's exact discrete Laplace (Canonne, Kamath, Steinke, NeurIPS 2020). Every
other draw that privacy rests on is made from the operating system's bytes, in whole numbers.
Wherever a float is rounded, it is towards more noise.
"""

import math
import os
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray
from opendp.domains import atom_domain, vector_domain
from opendp.measurements import make_laplace
from opendp.metrics import l1_distance
from opendp.mod import enable_features

from waymask.errors import InputError
from waymask.progress import Progress, silent

MAX_SCALE = 1e15
"""Beyond this, noise could overflow 64 bits."""

_CHUNK = 1 << 16


def laplace(
    counts: ArrayLike, sensitivity: int, epsilon: float, progress: Progress = silent
) -> NDArray[np.int64]:
    """Whole numbers plus noise: ε-DP if one person changes them by at most `sensitivity` in all.

    The mean absolute error is just under `sensitivity / epsilon`. About 10 µs a count.
    """
    exact = np.asarray(counts).astype(np.int64, casting="safe")
    enable_features("contrib")
    space = vector_domain(atom_domain(T="i64")), l1_distance(T="i64")
    scale = laplace_scale(sensitivity, epsilon)
    while (mechanism := make_laplace(*space, scale)).map(int(sensitivity)) > epsilon:
        scale = math.nextafter(scale, math.inf)
    noisy = exact.flatten()
    for start in range(0, noisy.size, _CHUNK):
        progress(start, noisy.size)
        noisy[start : start + _CHUNK] = mechanism(noisy[start : start + _CHUNK])
    return noisy.reshape(exact.shape)


def laplace_scale(sensitivity: int, epsilon: float) -> float:
    if sensitivity < 1 or not 0 < epsilon < math.inf:
        raise InputError(f"noise needs a sensitivity and an epsilon above 0, not {sensitivity} and {epsilon}")
    if sensitivity / epsilon > MAX_SCALE:
        raise InputError(f"epsilon {epsilon:g} is too small for a sensitivity of {sensitivity}")
    return sensitivity / epsilon


def laplace_margin(sensitivity: int, epsilon: float, confidence: float = 0.95) -> int:
    """The least whole number that the noise stays within, either way, with this probability."""
    scale = laplace_scale(sensitivity, epsilon)
    tail = (1 - confidence) * (1 + math.exp(-1 / scale)) / 2
    return max(0, math.ceil(-scale * math.log(tail)) - 1)


def split(epsilon: float, weights: Sequence[float]) -> list[float]:
    """Shares of a budget in proportion to `weights`. Their exact sum is never above it."""
    whole = sum(map(Fraction, weights))
    exact = [Fraction(epsilon) * Fraction(weight) / whole for weight in weights]
    return [float(share) if float(share) <= share else math.nextafter(float(share), 0) for share in exact]


def uniform_below(bounds: ArrayLike) -> NDArray[np.int64]:
    """For each bound, shape (draws,), a whole number from 0 up to it, each exactly as likely."""
    bounds = np.asarray(bounds).astype(np.uint64)
    words = np.frombuffer(os.urandom(8 * bounds.size), np.uint64)
    drawn = (words % bounds).astype(np.int64)
    uneven = words < -bounds % bounds  # the first 2^64 mod bound words would favour small numbers
    if uneven.any():
        drawn[uneven] = uniform_below(bounds[uneven])
    return drawn


def polya_urn(weights: NDArray[np.int64], ball: int, draws: int) -> NDArray[np.int64]:
    """How often each colour is drawn when every draw adds `ball` to its colour's weight.

    That is exactly Dirichlet-multinomial(draws, weights / ball).
    """
    if sum(weights.tolist()) + ball * draws >= 2**63:
        raise InputError("epsilon is too small for this many trips")
    counts = np.zeros(len(weights), np.int64)
    for done in range(0, draws, _CHUNK):
        edges = np.cumsum(weights + ball * counts)
        turn = np.arange(min(_CHUNK, draws - done))
        picked = uniform_below(edges[-1] + ball * turn)
        # A pick past the last edge is a ball added by an earlier turn, and has that turn's colour.
        source = np.where(picked < edges[-1], turn, (picked - edges[-1]) // ball)
        while ((earlier := source[source]) != source).any():
            source = earlier
        counts += np.bincount(np.searchsorted(edges, picked[source], side="right"), minlength=len(weights))
    return counts


def generator() -> np.random.Generator:
    """For work on figures that are already private, such as rounding them. Privacy never rests on it."""
    return np.random.default_rng()
