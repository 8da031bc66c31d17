"""Flows as tables, with the zones' ids."""

from collections.abc import Mapping, Sequence

import polars as pl

from waymask_server.models.flows import Flows


def flow_frame(flows: Flows, ids: pl.Series) -> pl.DataFrame:
    """origin, destination and count; low and high too, if there are intervals."""
    ends = {"origin": ids.gather(flows.origin), "destination": ids.gather(flows.destination)}
    return pl.DataFrame({name: column for name, column in (vars(flows) | ends).items() if column is not None})


def stacked(tables: Sequence[Flows], labels: Sequence[Mapping[str, object]], ids: pl.Series) -> pl.DataFrame:
    """One table below the other, each with its labels as the first columns."""
    return pl.concat(
        flow_frame(flows, ids).select(*(pl.lit(value).alias(name) for name, value in label.items()), pl.all())
        for flows, label in zip(tables, labels, strict=True)
    )
