"""The collector's figures in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from typing import Any

from waymask_server.collector.context import Counters

Metric = tuple[str, str, Mapping[str, float]]
"""A name, its help, and a value for each set of labels. Names ending in _total are counters."""


def exposition(status: Mapping[str, Any] | None, counters: Counters, waiting: int) -> str:
    replies = {f'{{code="{code}"}}': count for code, count in sorted(counters.replies.items())}
    metrics: list[Metric] = [
        ("replies_total", "Replies to devices.", replies),
        ("commits_total", "Groups of writes.", {"": counters.commits}),
        ("commit_seconds_total", "Time spent on groups of writes.", {"": counters.commit_s}),
        ("waiting_writes", "Writes waiting for the next group.", {"": waiting}),
        ("upkeep_failures_total", "Failed runs of publishing and deleting.", {"": counters.upkeep_failures}),
        ("store_up", "Whether the database answers.", {"": int(status is not None)}),
        *(_of_study(status) if status else ()),
    ]
    lines = []
    for name, help, values in metrics:
        kind = "counter" if name.endswith("_total") else "gauge"
        lines += [f"# HELP waymask_{name} {help}", f"# TYPE waymask_{name} {kind}"]
        lines += [f"waymask_{name}{labels} {value}" for labels, value in values.items()]
    return "\n".join(lines) + "\n"


def _of_study(status: Mapping[str, Any]) -> Iterator[Metric]:
    begun = {f'{{epoch="{row["epoch"]}"}}': row for row in status["epochs"] if row["state"] != "future"}
    for name, key, help in (
        ("events", "events", "Released slots stored."),
        ("keys", "keys", "Keys that have uploaded and not erased."),
        ("dropped_events_total", "dropped", "Released slots that came after their epoch was published."),
    ):
        yield name, help, {labels: row[key] for labels, row in begun.items()}
    states = [row["state"] for row in status["epochs"]]
    names = "future", "open", "closed", "published", "held", "full"
    yield "epochs", "Epochs in each state.", {f'{{state="{name}"}}': states.count(name) for name in names}
    yield "epsilon_spent", "Paid by a device that stayed throughout.", {"": status["spent"]["epsilon"]}
    yield "epsilon_limit", "What participants agreed to.", {"": status["limit"]["epsilon"]}
