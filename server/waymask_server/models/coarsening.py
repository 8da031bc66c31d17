"""Origins as seen from a destination: one by one nearby, and in ever larger groups farther off."""

from dataclasses import dataclass

import numpy as np

from waymask_server import noise
from waymask_server.models.geography import Geography

OPENING = 0.4
"""Origins are merged if the radius of their group is under this share of its distance."""


@dataclass(frozen=True)
class OriginTree:
    """The origins that are kept, halved again and again. Each node is a span of `order`."""

    geography: Geography
    order: np.ndarray  # (kept,) zones
    place: np.ndarray  # (zones,) in `order`; past its end if dropped
    before: np.ndarray  # (kept + 1,) noisy trips from the zones before each place
    spans: np.ndarray  # (nodes, 2)
    centres: np.ndarray  # (nodes, 3)
    radii: np.ndarray  # (nodes,)
    children: np.ndarray  # (nodes,) the first of two, or 0 for a single zone

    @classmethod
    def of(cls, geography: Geography, leaving: np.ndarray) -> "OriginTree":
        order = np.flatnonzero(leaving)
        spans, balls, children = [(0, len(order))] if len(order) else [], [], []
        for start, end in spans:  # grows as it is read
            points = geography.points[order[start:end]]
            balls.append((*points.mean(0), np.linalg.norm(points - points.mean(0), axis=1).max()))
            children.append(len(spans) if end - start > 1 else 0)
            if end - start > 1:
                halves = geography.halves(order[start:end], leaving)
                order[start:end] = np.concatenate(halves)
                spans += [(start, start + len(halves[0])), (start + len(halves[0]), end)]
        place = np.full(geography.size, len(order))
        place[order] = np.arange(len(order))
        shapes, before = np.array(balls).reshape(-1, 4), np.r_[0, np.cumsum(leaving[order])]
        nodes = np.array(spans, np.int64).reshape(-1, 2)
        return cls(
            geography, order, place, before, nodes, shapes[:, :3], shapes[:, 3], np.array(children, int)
        )

    def colours(self, destination: int) -> np.ndarray:
        """Spans, (colours, 2), that do not overlap: single zones nearby, and larger groups farther off."""
        whole, nodes = [np.zeros(0, int)], np.arange(min(1, len(self.spans)))
        while len(nodes):
            distance = np.linalg.norm(self.centres[nodes] - self.geography.points[destination], axis=1)
            stays = (self.children[nodes] == 0) | (self.radii[nodes] < OPENING * distance)
            whole.append(nodes[stays])
            nodes = (self.children[nodes[~stays], None] + [0, 1]).ravel()
        spans = self.spans[np.concatenate(whole)]
        return spans[self.geography.loops | (spans[:, 0] != self.place[destination])]

    def spread(self, spans: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each span's trips go to its zones, as their noisy totals do. Returns zones and their trips."""
        rng = noise.generator()
        spans, drawn = spans[drawn > 0], drawn[drawn > 0]
        place = np.concatenate([np.arange(*span) for span in spans])
        span = np.repeat(np.arange(len(spans)), np.diff(spans)[:, 0])
        start, end = self.before[spans[span].T]
        shift = rng.random(len(spans))[span]
        upto = [
            np.floor((self.before[place + i] - start) / (end - start) * drawn[span] + shift) for i in (0, 1)
        ]
        count = (upto[1] - upto[0]).astype(np.int64)
        return self.order[place[count > 0]], count[count > 0]
