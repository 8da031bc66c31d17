"""The collector's routes, and the threads behind them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from waymask_server.collector import devices, operator, public
from waymask_server.collector.commits import COMMITTER, Committer
from waymask_server.collector.context import (
    CLOCK,
    COUNTERS,
    FOLDER,
    READER,
    TOKENS,
    Clock,
    Counters,
    LiveTokens,
    StoreThread,
    log,
)
from waymask_server.collector.upkeep import keep_up_forever
from waymask_server.folder import StudyFolder
from waymask_server.noisy.route import post_query
from waymask_server.portal import add_portal
from waymask_server.recovery import open_reconciled
from waymask_server.stores import StoreError

ROUTES = [
    web.post("/v1/events", devices.post_events),
    web.delete("/v1/events", devices.delete_events),
    web.get("/healthz", public.get_health),
    web.get("/metrics", operator.get_metrics),
    web.get("/operator/status", operator.get_status),
    web.get("/operator/feed", operator.get_feed),
    web.get("/operator/erasures", operator.get_erasures),
    web.post("/operator/query", post_query),
]


@asynccontextmanager
async def collector_app(folder: StudyFolder, clock: Clock, upkeep: bool) -> AsyncIterator[web.Application]:
    app = web.Application(client_max_size=2**16)
    app[FOLDER], app[CLOCK], app[TOKENS], app[COUNTERS] = folder, clock, LiveTokens(folder.path), Counters()
    with (
        open_reconciled(folder, clock()) as (store, journal),
        folder.open_store() as second_store,
        StoreThread(second_store) as app[READER],
        Committer(store, journal, folder.settings.max_keys, app[COUNTERS]) as app[COMMITTER],
    ):
        with suppress(StoreError):
            store.session.scrub()  # in case a crash came between an erasure and this
        if holds := store.records.holds():
            log.warning(
                "After a restore, these wait for `waymask-server confirm`: %s", ", ".join(sorted(holds))
            )
        app.add_routes([*ROUTES, web.get("/v1/study", devices.terms_handler(folder.study))])
        add_portal(app, folder.study, public.StoredPublications(app[READER]))
        tasks = [asyncio.create_task(keep_up_forever(app))] if upkeep else []
        try:
            yield app
        finally:
            for task in tasks:
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task
