"""Laplace answers: ε-DP for one key in one epoch, drawn once and charged to the study's ledger.

A mean splits ε evenly between its two totals; the rest is arithmetic on the noisy figures. Whether a query is
refused depends only on the query, the settings, the clock and the ledger.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from waymask import WaymaskError
from waymask.progress import Progress, silent
from waymask_server import noise
from waymask_server.epochs import blocks_with_progress, check_epoch
from waymask_server.folder import StudyFolder
from waymask_server.ledger import Cost, Files, open_ledger
from waymask_server.noisy.question import Question
from waymask_server.publication.settings import check_budget
from waymask_server.recovery import epoch_key

VERSION = 1
FILE = "answer.json"
CONFIDENCE = 0.95


def ask(
    folder: StudyFolder,
    text: str,
    epsilon: float,
    now_s: float,
    epoch: int | None = None,
    clamp_km: tuple[float, float] | None = None,
    cap: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """The `answer`, an interval from `low` to `high` that covers the noise, and the terms of the query.

    The same query at the same ε gets the stored reply, and costs nothing more. `epoch` may be left out of
    a study that has just one. `cap` is by default that of the publications.
    """
    study, settings = folder.study, folder.settings
    if not settings.query_epsilon:
        raise WaymaskError("noisy queries are off. To keep some ε for them, set query_epsilon in study.toml")
    if epoch is None and study.epochs > 1:
        raise WaymaskError(f"say which epoch, from 0 to {study.epochs - 1}")
    check_epoch(folder, epoch := epoch or 0)
    check_budget(epsilon, 0)
    question = Question(study, epoch, text, settings.publication.cap if cap is None else cap, clamp_km)
    key = hashlib.sha256(f"{question.identity} {float(epsilon)}".encode()).hexdigest()[:32]
    cost = Cost(
        float(epsilon), 0.0, "one key in one epoch", question.most_trips, f"laplace {question.measure}"
    )
    with open_ledger(folder, now_s) as ledger:

        def draw() -> Files:
            store = ledger.store
            if now_s < folder.closes_at(epoch) and not store.records.entry(epoch_key(epoch)):
                raise WaymaskError(
                    f"epoch {epoch} can be queried once it closes, on {folder.closes_on(epoch)}"
                )
            blocks = blocks_with_progress(store, epoch, progress)
            totals = question.totals(blocks, settings.publication.bridge_slots(study.calendar))
            if store.tallies()[epoch].expired:
                raise WaymaskError(f"the events of epoch {epoch} have been deleted")
            terms = {"epoch": epoch, "epsilon": cost.epsilon, "cap": cost.cap, "clamp_km": clamp_km}
            reply = {"version": VERSION, "query": text, **noisy_answer(question, totals, epsilon), **terms}
            return {FILE: json.dumps(reply).encode()}

        reply = json.loads(ledger.charge_query(key, cost, draw, now_s).files[FILE])
    if reply.pop("version") > VERSION:
        raise WaymaskError("this answer was stored by a newer Waymask; update this one")
    return reply


def noisy_answer(question: Question, totals: Mapping[str, int], epsilon: float) -> dict[str, float]:
    confidence = 1 - (1 - CONFIDENCE) / len(totals)
    ranges = []  # for each total: the noisy figure, and the ends of its interval
    for (name, exact), share in zip(totals.items(), noise.split(epsilon, [1] * len(totals)), strict=True):
        sensitivity = question.sensitivity(name)
        noisy = int(noise.laplace([exact], sensitivity, share)[0])
        margin = noise.laplace_margin(sensitivity, share, confidence)
        ranges.append((noisy, noisy - margin, noisy + margin))
    unit = 1000 if "metres" in totals else 1
    if len(ranges) == 1:
        figures = [max(figure, 0) / unit if unit > 1 else max(figure, 0) for figure in ranges[0]]
    else:
        least, most = question.clamp_m if "metres" in totals else (1, question.cap)
        (above, *ends_above), (below, *ends_below) = ranges
        ratios = [top / max(bottom, 1) for top in ends_above for bottom in ends_below]
        means = (above / max(below, 1), min(ratios), max(ratios))
        figures = [round(min(max(mean + question.centre_m, least), most) / unit, 3) for mean in means]
    return dict(zip(("answer", "low", "high"), figures, strict=True))
