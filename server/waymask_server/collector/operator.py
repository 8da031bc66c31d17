"""Everything exact, behind the operator's token."""

import functools
import json
from typing import Any

from aiohttp import web

from waymask import WaymaskError
from waymask_server.collector.commits import COMMITTER
from waymask_server.collector.context import CLOCK, COUNTERS, FOLDER, READER, TOKENS, Handler, bearer_token
from waymask_server.collector.metrics import exposition
from waymask_server.feed import MAX_UPLOADS_A_PAGE, NOTICE, person_name, read_feed
from waymask_server.status import status_of
from waymask_server.stores import StoreError


def for_operator(handler: Handler) -> Handler:
    """Require the operator's token, and turn a WaymaskError into a JSON refusal."""

    @functools.wraps(handler)
    async def guarded(request: web.Request) -> web.StreamResponse:
        response: web.StreamResponse
        if not request.app[TOKENS].current().is_operator(bearer_token(request)):
            cause = {"error": "this needs the operator's token"}
            return web.json_response(cause, status=401, headers={"WWW-Authenticate": "Bearer"})
        try:
            response = await handler(request)
        except StoreError as error:
            response = web.json_response({"error": str(error)}, status=503, headers={"Retry-After": "5"})
        except WaymaskError as error:
            response = web.json_response({"error": str(error)}, status=400)
        response.headers["Cache-Control"] = "no-store"
        return response

    return guarded


async def _status(app: web.Application) -> dict[str, Any]:
    return await app[READER].call(lambda store: status_of(app[FOLDER], store, app[CLOCK]()))


@for_operator
async def get_status(request: web.Request) -> web.Response:
    return web.json_response(await _status(request.app))


@for_operator
async def get_metrics(request: web.Request) -> web.Response:
    """This process's own figures are given even while the database is down."""
    app = request.app
    try:
        status = await _status(app)
    except StoreError:
        status = None
    text = exposition(status, app[COUNTERS], len(app[COMMITTER].waiting))
    return web.Response(text=text, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


@for_operator
async def get_feed(request: web.Request) -> web.Response:
    cursor, limit = request.query.get("after", ""), request.query.get("limit", str(MAX_UPLOADS_A_PAGE))
    uploads = int(limit) if limit.isdecimal() and len(limit) < 10 else 0
    now_s = request.app[CLOCK]()
    page = await request.app[READER].call(lambda store: json.dumps(read_feed(store, now_s, cursor, uploads)))
    return web.json_response(text=page)


@for_operator
async def get_erasures(request: web.Request) -> web.Response:
    """So that whoever copies the feed can erase too."""
    names = await request.app[READER].call(
        lambda store: sorted(map(person_name, set(store.erasures().values())))
    )
    return web.json_response({"notice": NOTICE, "persons": names})
