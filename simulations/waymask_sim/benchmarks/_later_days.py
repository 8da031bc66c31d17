"""How the checks fare on days that their chain was not learned from, against a better-informed observer.

    python -m waymask_sim.benchmarks._later_days PEOPLE.json.gz [REPEATS]

The file is a list of people, each with a chain (`initial`, `transitions`), `withheld`, `learned_days` and
`later_days` (lists of contexts), and `cases` "home", "one" and "three", each with `hidden`. Each later day is
masked by itself. Its observer knows the policy, and fits a chain on all the person's other days. For
comparison, days drawn from the given chain are masked with that chain taken as exact.
"""

import gzip
import itertools
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from waymask import Chain, plan
from waymask.checks.auditing import ceiling
from waymask.checks.observer import day_gains, posterior, prior
from waymask.commands import progress_line
from waymask.model import learn_chain
from waymask_server.trips import GAP, EventBlock, trips_of

DELTA = 0.1
EXACT_DAYS = 40


def lightly_smoothed(days: np.ndarray, contexts: int) -> Chain:
    """An estimate unlike the SDK's: a few pseudo-counts from the next slots and the whole day."""

    def shrink(counts: np.ndarray, towards: np.ndarray | float, weight: float) -> np.ndarray:
        return (counts + weight * towards) / (counts.sum(-1, keepdims=True) + weight)

    counts = np.zeros((days.shape[1] - 1, contexts, contexts))
    np.add.at(counts, (np.arange(len(counts)), days[:, :-1], days[:, 1:]), 1)
    padded = np.pad(counts, ((1, 1), (0, 0), (0, 0)))
    usual = shrink(np.bincount(days.ravel(), minlength=contexts), 1 / contexts, 1)
    nearby = shrink(counts + padded[2:] + padded[:-2], shrink(counts.sum(0), usual, 1), 2)
    return Chain(shrink(np.bincount(days[:, 0], minlength=contexts), usual, 1), shrink(counts, nearby, 2))


def outcomes(
    person: dict[str, Any], repeats: int, rng: np.random.Generator
) -> Iterator[tuple[str, str, Any]]:
    """For each check and measure, whether it held in each slot, visit or day."""
    contexts, learned = len(person["initial"]), len(person["learned_days"])
    days = np.array(person["learned_days"] + person["later_days"])
    others = [np.delete(days, day, axis=0) for day in range(learned, len(days))]
    observers = [
        {"SDK's smoothing": learn_chain(rest, contexts), "light smoothing": lightly_smoothed(rest, contexts)}
        for rest in others
    ]
    for hidden in (person["cases"][case]["hidden"] for case in ("one", "three")):
        chain = learn_chain(days[:learned], contexts, hidden=hidden)
        for check in ("hybrid", "adaptive"):
            policy = plan(chain, hidden, person["withheld"], DELTA, check)
            for day, chains in list(zip(days[learned:], observers, strict=True)) * repeats:
                output, slots = policy.mask(day, rng), np.flatnonzero(np.isin(day, hidden))
                shown = np.array([x is not None for x in output])
                yield check, "released", shown
                yield check, "trips kept", trips_kept(day[None], shown[None], person["withheld"])
                for name, better in chains.items() if len(slots) else ():
                    gains = posterior(policy, output, better) - prior(better, len(day))
                    yield check, f"visits breached, {name}", gains[slots, day[slots]] > DELTA
                    whole_day = day_gains(policy, output, better)[0]
                    yield check, f"days breached, {name}", whole_day[np.isin(hidden, day)] > DELTA


def exact_outcomes(person: dict[str, Any], rng: np.random.Generator) -> Iterator[tuple[str, str, Any]]:
    chain = Chain(person["initial"], person["transitions"])
    days = np.reshape(chain.sample(rng, EXACT_DAYS), (EXACT_DAYS, -1))
    for (case, secrets), check in itertools.product(person["cases"].items(), ("hybrid", "adaptive")):
        policy = plan(chain, secrets["hidden"], person["withheld"], DELTA, check)
        shown = np.array([[x is not None for x in policy.mask(day, rng)] for day in days])
        yield check, f"exact, {case}: released", shown.ravel()
        yield check, f"exact, {case}: trips kept", trips_kept(days, shown, person["withheld"])
        yield "ceiling", f"exact, {case}: released", [ceiling(policy)]


def trips_kept(days: np.ndarray, shown: np.ndarray, withheld: list[int]) -> list[bool]:
    """For each trip of `days` (D, T), those to hidden places too, whether that day's output has it."""

    def trips(visible: np.ndarray) -> Counter[tuple[int, ...]]:
        rows = np.arange(len(days))
        found = trips_of(EventBlock(rows, rows, np.where(visible, days, GAP).astype(np.uint32)))
        return Counter(zip(found.day, found.origin, found.destination, strict=True))

    made, seen = trips(~np.isin(days, withheld)), trips(shown)
    return [True] * (made & seen).total() + [False] * (made - seen).total()


def main(path: str, repeats: str = "1") -> None:
    people, rng = json.loads(gzip.decompress(Path(path).read_bytes())), np.random.default_rng(0)
    results: dict[tuple[str, str], list[float]] = defaultdict(list)
    with progress_line("People") as progress:
        for done, person in enumerate(people, 1):
            for check, measure, values in [
                *outcomes(person, int(repeats), rng),
                *exact_outcomes(person, rng),
            ]:
                results[measure, check] += list(values)
            progress(done, len(people))
    for (measure, check), values in sorted(results.items()):
        print(f"{measure:36} {check:9} {np.mean(values):.3f} of {len(values):,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
