"""POST /operator/query."""

import asyncio
from typing import Any

from aiohttp import web

from waymask import InputError
from waymask_server.analysts.bodies import query_request
from waymask_server.collector.context import CLOCK, FOLDER
from waymask_server.collector.operator import for_operator


@for_operator
async def post_query(request: web.Request) -> web.Response:
    body = await query_request(request, ("epsilon", "epoch", "clamp_km", "cap"))
    clamp = body.get("clamp_km")
    if not _is_number(body.get("epsilon")):
        raise InputError("epsilon must be a number: what this query may spend")
    if any(type(body.get(key)) not in (int, type(None)) for key in ("epoch", "cap")):
        raise InputError("epoch and cap must be whole numbers")
    if clamp is not None and not (
        isinstance(clamp, list) and len(clamp) == 2 and all(map(_is_number, clamp))
    ):
        raise InputError("clamp_km must be two numbers, such as [0, 30]")
    return web.json_response(await asyncio.to_thread(_answer, request.app, body))


def _answer(app: web.Application, body: dict[str, Any]) -> dict[str, Any]:
    from waymask_server.noisy.answers import ask  # heavy, and most collectors never need it

    return ask(app[FOLDER], body.pop("query"), now_s=app[CLOCK](), **body)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
