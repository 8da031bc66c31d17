"""How often an attacker who holds part of the original records links pseudonyms to people.

After the PWSCUP 2017 contest. These attacks show that a release is unsafe; a low rate never shows it safe.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np
import polars as pl
from scipy import sparse

from waymask.errors import InputError
from waymask.progress import Progress, silent
from waymask_sdc.microdata.columns import Floats, Ints, Mask, class_ids, codes_in, first_rows, renumber
from waymask_sdc.pseudonyms.evidence import Evidence, Field, restored
from waymask_sdc.pseudonyms.histories import Histories
from waymask_sdc.pseudonyms.matching import assign, counts_of, join
from waymask_sdc.pseudonyms.periods import FilePath, Rotation
from waymask_sdc.pseudonyms.unicity import unicity

SHARES = (0.25, 0.5, 0.75, 1.0)
_GRIDS = 8


@dataclass(frozen=True)
class Attack:
    method: str  # "join", "rare values" or "whole rows"; the last two are kinds of similarity
    columns: tuple[str, ...]  # those joined on; none for similarity
    share: float  # of the original rows, that the attacker holds
    linked: Mask  # (pseudonyms,): given to its own person
    wholly: Mask  # (people,): right in every period, those without a pseudonym too

    @property
    def per_pseudonym(self) -> float:
        return float(self.linked.mean())

    @property
    def contest_rate(self) -> float:
        return float(self.wholly.mean())


@dataclass(frozen=True)
class Linkage:
    rotation: Rotation
    columns: tuple[str, ...]
    crowd: int  # people with a released row. Of very many, a sample is sought among all the pseudonyms
    owners: Ints  # (pseudonyms,) of the people sought, who are numbered from 0
    attacks: list[Attack]
    chance: float  # the rate per pseudonym of guessing within each period
    followed: float | None  # with no original row, the share of pseudonyms matched to their successor
    singled_out: dict[tuple[str, ...], Floats]  # by the columns of a point: the share, for 1 point and up

    @property
    def pseudonyms_each(self) -> Ints:
        return np.bincount(self.owners)

    def strongest(self, share: float, joins: bool | None = None) -> Attack:
        """By the rate per pseudonym. `joins` restricts it to the joins, or to similarity."""
        rivals = (one for one in self.attacks if one.share == share and joins in (None, bool(one.columns)))
        return max(rivals, key=lambda attack: (attack.per_pseudonym, attack.contest_rate))

    def partly(self, attack: Attack) -> Mask:
        """For each person, whether any of their pseudonyms is linked."""
        return np.bincount(self.owners, attack.linked) > 0


def measure_linkage(
    table: pl.DataFrame,
    person: str,
    time: str,
    rotate: str | Rotation = "month",
    *,
    columns: Sequence[str] = (),
    released: pl.DataFrame | None = None,
    mapping: pl.DataFrame | None = None,
    seed: int = 0,
    progress: Progress = silent,
    path: FilePath | None = None,
    released_path: FilePath | None = None,
) -> Linkage:
    """Attack `released`, whose `mapping` has a person and a pseudonym in each row.

    Without those two, attack what `pseudonymize` would make of `table`. `columns` are what the attacker
    knows of a row; by default, all that are released.
    """
    rotation, original = Rotation.parse(rotate), Histories.of(table, person, time, path)
    if released is not None and mapping is not None:
        changed = restored(
            Histories.of(released, person, time, released_path), mapping, rotation, released_path
        )
    elif released is None and mapping is None:
        changed = original if columns else original.without(list(original.identifying()))
    else:
        raise InputError("a release can be scored only with its map: give both --released and --map")
    return attack(Evidence.of(original, changed, columns), rotation, seed, progress)


def attack(evidence: Evidence, rotation: Rotation, seed: int = 0, progress: Progress = silent) -> Linkage:
    contest, fields = _Contest(evidence, rotation, seed), evidence.fields
    joins = [*combinations(fields, 2), *combinations(fields, 3)] or [tuple(fields)]
    attacks: list[Attack] = []
    for one in chain(contest.similarities(), *map(contest.joins, joins)):
        attacks.append(one)
        progress(len(attacks), len(SHARES) * (len(joins) + 2))
    points = {_names(chosen): chosen for chosen in [fields, *combinations(fields, 2)]}
    singled_out = {names: contest.singled_out(chosen) for names, chosen in points.items()}
    chance = len(np.unique(contest.released.periods)) / contest.released.size
    owners, crowd = renumber(contest.released.people[contest.scored]), len(np.unique(contest.released.people))
    return Linkage(rotation, _names(fields), crowd, owners, attacks, chance, contest.followed(), singled_out)


def _names(fields: Sequence[Field]) -> tuple[str, ...]:
    return tuple(field.name for field in fields)


@dataclass(frozen=True)
class _Side:
    """The rows of one table, by holder: a person in a period. Holders are in random order in each period."""

    holders: Ints  # (rows,)
    people: Ints  # (holders,)
    periods: Ints  # (holders,), sorted

    @classmethod
    def of(cls, people: Ints, periods: Ints, rng: np.random.Generator) -> "_Side":
        units = class_ids([people, periods], len(people))
        holders = class_ids([periods, rng.permutation(units.max() + 1)[units]], len(people))
        rows = first_rows(holders)
        return cls(holders, people[rows], periods[rows])

    @property
    def size(self) -> int:
        return len(self.people)

    def find(self, people: Ints, periods: Ints) -> Ints:
        """The holder that each of `people` is in each of `periods`, or -1."""
        return codes_in(pl.Series(people << 32 | periods), pl.Series(self.people << 32 | self.periods))

    def counts(
        self, tokens: list[Ints], sizes: list[int], rows: Mask | slice = slice(None)
    ) -> sparse.csr_array:
        """Holders by tokens, with each kind of token beside the last."""
        holders = self.holders[rows]
        kinds = [
            counts_of(holders, kind[rows], (self.size, size))
            for kind, size in zip(tokens, sizes, strict=True)
        ]
        return sparse.hstack(kinds, format="csr")


class _Contest:
    """One release against each attacker. An attacker who holds more rows holds those of the lesser ones."""

    def __init__(self, evidence: Evidence, rotation: Rotation, seed: int) -> None:
        self.evidence, self.rng, self.split = evidence, np.random.default_rng(seed), evidence.original_rows
        self.drawn = self.rng.permutation(self.split) / self.split
        first_days = rotation.bounds(evidence.days)[0]
        self.periods = renumber(first_days - first_days.min())
        people, periods = np.split(evidence.people, [self.split]), np.split(self.periods, [self.split])
        self.known, self.released = (_Side.of(*side, self.rng) for side in zip(people, periods, strict=True))
        self.scored = evidence.targeted[self.released.people]
        self.truth = self.released.find(self.known.people, self.known.periods)
        if (self.truth < 0).all():
            raise InputError("the release and the original have no person in common, in any period")

    def joins(self, fields: Sequence[Field]) -> Iterator[Attack]:
        for share, known, released in self._counts([[field.codes for field in fields]]):
            yield self._scored(join(known, released), "join", _names(fields), share)

    def similarities(self) -> Iterator[Attack]:
        """By the rare values that rows share; then by whole rows, in several grids if values moved."""
        fields = self.evidence.fields
        grids = _GRIDS if any(field.scale is not None for field in fields) else 1
        offsets = (self.rng.permutation(grids) / grids for _ in fields)
        rough = [list(map(Field.rough, fields, grid)) for grid in zip(*offsets, strict=True)]
        for method, kinds in (("rare values", _likenesses(fields)), ("whole rows", rough)):
            for share, known, released in self._counts(kinds):
                guesses = assign(known, released, self.known.periods, by_size=kinds is rough)
                yield self._scored(guesses, method, (), share)

    def singled_out(self, fields: Sequence[Field]) -> Floats:
        points = class_ids([self.periods, *(field.codes for field in fields)], len(self.periods))
        return unicity(self.released.holders, points[self.split :], self.rng)

    def followed(self) -> float | None:
        """Match each period's pseudonyms with the next one's, by their habits."""
        side, periods = self.released, self.periods[self.split :]
        successors = np.where(self.scored, side.find(side.people, side.periods + 1), -1)
        habits = _likenesses([field for field in self.evidence.fields if not field.is_date])
        if not habits or (successors < 0).all():
            return None
        both = np.concatenate([periods + 1, periods])
        twice = ([np.tile(codes[self.split :], 2) for codes in kind] for kind in habits)
        earlier, later, sizes = _tokens(twice, both, len(periods))
        guesses = assign(
            side.counts(earlier, sizes, self.scored[side.holders]), side.counts(later, sizes), side.periods
        )
        return float(np.mean((guesses == successors)[successors >= 0]))

    def _counts(self, kinds: list[list[Ints]]) -> Iterator[tuple[float, sparse.csr_array, sparse.csr_array]]:
        known, released, sizes = _tokens(kinds, self.periods, self.split)
        counts = self.released.counts(released, sizes)
        for share in SHARES:
            yield share, self.known.counts(known, sizes, self.drawn < share), counts

    def _scored(self, guesses: Ints, method: str, columns: tuple[str, ...], share: float) -> Attack:
        linked = np.zeros(self.released.size, bool)
        linked[guesses[(guesses == self.truth) & (guesses >= 0)]] = True
        missed = np.zeros_like(self.evidence.targeted)
        missed[self.known.people[guesses != self.truth]] = missed[self.released.people[~linked]] = True
        return Attack(
            method, columns, share, linked[self.scored], ~missed[np.unique(self.released.people[self.scored])]
        )


def _tokens(
    kinds: Iterable[list[Ints]], periods: Ints, split: int
) -> tuple[list[Ints], list[Ints], list[int]]:
    """For each kind, the tokens of the rows before `split` and from it on, and how many there are."""
    tokens: list[np.ndarray] = [
        class_ids([periods, *codes], len(periods)).astype(np.int32) for codes in kinds
    ]
    return (
        [kind[:split] for kind in tokens],
        [kind[split:] for kind in tokens],
        [kind.max() + 1 for kind in tokens],
    )


def _likenesses(fields: Sequence[Field]) -> list[list[Ints]]:
    """What two rows may share: one value, two, or all."""
    sizes = sorted({1, 2, len(fields)} - {0})
    return [[field.codes for field in chosen] for size in sizes for chosen in combinations(fields, size)]
