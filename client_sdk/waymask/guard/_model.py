"""A model: which contexts there are, their chain and the policy. Learning one does no I/O."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from waymask.checks import Policy, load_policy, plan
from waymask.checks.probabilistic import MAX_CELLS
from waymask.guard._state import Settings
from waymask.model import Chain, learn_chain
from waymask.model.chain import MAX_CONTEXTS
from waymask.places import NOWHERE, Place, Setting
from waymask.places.labelling import Labelled
from waymask.places.nearness import part_ids
from waymask.places.place import hidden_ids

UNKNOWN = 0
MAX_SHARED = 40
"""The places with most time become contexts; the rest count as unknown."""
MAX_HIDDEN_CONTEXTS = 19


@dataclass(frozen=True)
class Contexts:
    """Context 0 is unknown; then one for each of `shared`; then one for each of `combinations`.

    `shared` and `hidden` hold place ids. A combination is a set of hidden places that one slot
    touches, as bits in the order of `hidden`. The last one holds them all.
    """

    shared: tuple[int, ...]
    hidden: tuple[int, ...]
    combinations: tuple[int, ...]

    def __len__(self) -> int:
        return 1 + len(self.shared) + len(self.combinations)

    @property
    def place_ids(self) -> NDArray[np.int64]:
        """The place that each context releases, or NOWHERE: shape (contexts,)."""
        return np.array([NOWHERE, *self.shared, *[NOWHERE] * len(self.combinations)], np.int64)

    @property
    def visits(self) -> dict[int, tuple[int, ...]]:
        """For each hidden place, the contexts that are a visit to it."""
        numbered = list(enumerate(self.combinations, 1 + len(self.shared)))
        return {
            id: tuple(context for context, bits in numbered if bits >> bit & 1)
            for bit, id in enumerate(self.hidden)
        }

    def among(self, places: Sequence[Place]) -> list[Place]:
        """Slots are labelled with these alone, so a place that is found later changes no context."""
        hidden = part_ids((place for place in places if place.id in self.hidden), places)
        return [place for place in places if place.id in self.shared or place.id in hidden]

    def of(self, slots: Labelled) -> NDArray[np.int64]:
        """Each slot's context. A combination not seen before takes the smallest that holds it."""
        contexts = (slots.place[:, None] == self.shared) @ np.arange(1, 1 + len(self.shared))
        for bits in np.unique(slots.touched[slots.touched != 0]).tolist():
            holding = next(at for at, other in enumerate(self.combinations) if other & bits == bits)
            contexts[slots.touched == bits] = 1 + len(self.shared) + holding
        return contexts


@dataclass(frozen=True, eq=False)
class Model:
    """`days`, shape (days, slots), holds the contexts that the chain was learned from, one row a date."""

    policy: Policy
    contexts: Contexts
    first_day: date
    days: NDArray[np.int64]
    dates: tuple[date, ...]
    place_names: dict[int, str]

    @property
    def chain(self) -> Chain:
        return self.policy.chain

    @property
    def place_ids(self) -> tuple[int | None, ...]:
        """One a context; None for unknown and for visits to hidden places."""
        return tuple(id or None for id in self.contexts.place_ids.tolist())

    @property
    def hidden(self) -> dict[int, tuple[int, ...]]:
        """For each hidden place's id, the contexts that are a visit to it."""
        return self.contexts.visits

    @property
    def hidden_names(self) -> dict[int, str]:
        return {id: self.place_names[id] for id in self.contexts.hidden}

    @property
    def names(self) -> tuple[str, ...]:
        """One a context."""
        shared = (self.place_names.get(id, f"Place {id}") for id in self.contexts.shared)
        hidden = list(self.hidden_names.values())
        together = (
            " + ".join(name for bit, name in enumerate(hidden) if bits >> bit & 1)
            for bits in self.contexts.combinations
        )
        return ("unknown", *shared, *together)

    def to_map(self) -> dict[str, Any]:
        return {
            "policy": self.policy.to_bytes(),
            "contexts": vars(self.contexts),
            "first_day": self.first_day.toordinal(),
            "days": self.days.astype(np.uint8).tobytes(),
            "dates": [day.toordinal() for day in self.dates],
        }

    @classmethod
    def from_map(cls, fields: dict[str, Any], places: Sequence[Place]) -> "Model":
        return cls(
            load_policy(fields["policy"]),
            Contexts(**{name: tuple(values) for name, values in fields["contexts"].items()}),
            date.fromordinal(fields["first_day"]),
            np.frombuffer(fields["days"], np.uint8).astype(np.int64).reshape(len(fields["dates"]), -1),
            tuple(map(date.fromordinal, fields["dates"])),
            {place.id: place.name for place in places},
        )


def learn_model(
    label: Callable[[Sequence[Place]], Labelled],
    dates: Sequence[date],
    places: Sequence[Place],
    settings: Settings,
    first_day: date,
) -> Model:
    """`label` gives the slots of `dates`, as labelled with the places that it is passed."""
    slots = label(places)
    plans_cells = hidden_ids(places) and settings.check in ("probabilistic", "hybrid")
    most = MAX_CELLS // (len(slots.place) // len(dates)) if plans_cells else MAX_CONTEXTS
    contexts = _choose_contexts(slots, hidden_ids(places), most)
    if len(used := contexts.among(places)) < len(places):
        slots = label(used)
    days = contexts.of(slots).reshape(len(dates), -1)
    hidden = range(1 + len(contexts.shared), len(contexts))
    never_shown = part_ids((place for place in places if place.setting is Setting.NEVER_SHOW_AREA), places)
    withheld = [UNKNOWN, *(at for at, id in enumerate(contexts.shared, 1) if id in never_shown)]
    chain = learn_chain(days, len(contexts), dates, hidden=tuple(hidden))
    policy = plan(chain, list(contexts.visits.values()), withheld, settings.delta, settings.check)
    return Model(policy, contexts, first_day, days, tuple(dates), {place.id: place.name for place in places})


def _choose_contexts(slots: Labelled, hidden: Sequence[int], most: int) -> Contexts:
    seen = Counter(slots.place[(slots.touched == 0) & (slots.place != NOWHERE)].tolist())
    needed = [1 << bit for bit in range(len(hidden))] + [(1 << len(hidden)) - 1] * bool(hidden)
    met = [bits for bits, _ in Counter(slots.touched[slots.touched != 0].tolist()).most_common()]
    combinations = list(dict.fromkeys(needed + met))[:MAX_HIDDEN_CONTEXTS]
    combinations.sort(key=lambda bits: (bits.bit_count(), bits))
    shared = sorted(id for id, _ in seen.most_common(min(MAX_SHARED, most - 1 - len(combinations))))
    return Contexts(tuple(shared), tuple(hidden), tuple(combinations))
