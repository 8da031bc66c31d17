"""Reading a small JSON request."""

import asyncio
import json
from collections.abc import Collection
from typing import Any

from aiohttp import web

from waymask import InputError

MAX_BODY_BYTES = 2**16
BODY_TIMEOUT_S = 10


async def query_request(request: web.Request, options: Collection[str] = ()) -> dict[str, Any]:
    """An object with the text "query", and no other keys than `options`."""
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            body = json.loads(await request.read())
    except TimeoutError:
        raise web.HTTPRequestTimeout from None
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or not isinstance(body.get("query"), str):
        raise InputError('the body must be JSON such as {"query": "count"}')
    if unknown := sorted(body.keys() - {"query", *options}):
        raise InputError(f"{unknown[0][:60]!r} is not a key; the keys are {', '.join(['query', *options])}")
    return body
