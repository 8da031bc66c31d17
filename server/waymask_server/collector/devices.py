"""What a device may ask with the join token: the study's terms, an upload and an erasure.

A refusal names its cause, repeats nothing that was sent, and stores nothing.
"""

import asyncio
import functools
import gzip
import struct
from collections.abc import Awaitable, Callable
from datetime import date

import msgpack
from aiohttp import web
from aiohttp.http import HttpProcessingError

from waymask import InputError, Study, wire
from waymask.study.calendar import DAY_START_HOUR
from waymask_server.collector.commits import COMMITTER
from waymask_server.collector.context import CLOCK, COUNTERS, FOLDER, TOKENS, Handler, bearer_token
from waymask_server.stores import Refusal, Run, pseudonym_of

BODY_TIMEOUT_S = 5
_EXTRA_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    425: {"Retry-After": "3600"},
    429: {"Retry-After": "3600"},
    503: {"Retry-After": "5"},
}
_REFUSALS = {
    Refusal.OTHER_EPOCH: (409, "this key belongs to another epoch; draw a fresh key for each epoch"),
    Refusal.FULL: (429, "this epoch takes no new keys for now"),
    Refusal.UNAVAILABLE: (503, "the collector cannot store this now; send it again later"),
}
_BAD_TOKEN = "the join token is missing, wrong or no longer in use"


class RefusedError(Exception):
    """Its arguments are an HTTP status and the cause."""


def answering(handler: Callable[[web.Request], Awaitable[web.Response]]) -> Handler:
    """Turn refusals into replies, and count every reply."""

    @functools.wraps(handler)
    async def answer(request: web.Request) -> web.Response:
        try:
            response = await handler(request)
        except RefusedError as refusal:
            response = _refuse(request, *refusal.args)
        except InputError as error:
            response = _refuse(request, 400, str(error))
        request.app[COUNTERS].replies[response.status] += 1
        return response

    return answer


def _refuse(request: web.Request, status: int, cause: str) -> web.Response:
    headers = _EXTRA_HEADERS.get(status)
    body = msgpack.packb({"error": cause})
    response = web.Response(status=status, body=body, headers=headers, content_type=wire.CONTENT_TYPE)
    if not request.content.is_eof():
        response.force_close()
    return response


def terms_handler(study: Study) -> Handler:
    plain = msgpack.packb(study.to_map())
    zipped = gzip.compress(plain, 6)

    async def get_study(request: web.Request) -> web.Response:
        _require_join_token(request)
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return web.Response(
                body=zipped, content_type=wire.CONTENT_TYPE, headers={"Content-Encoding": "gzip"}
            )
        return web.Response(body=plain, content_type=wire.CONTENT_TYPE)

    return answering(get_study)


@answering
async def post_events(request: web.Request) -> web.Response:
    app = request.app
    _require_join_token(request)
    upload = _upload_of(wire.decode_batch(await _read_body(request)), app[FOLDER].study, app[CLOCK]())
    stored = _unless_refused(await app[COMMITTER].submit(upload))
    return web.Response(body=_stored_reply(stored), content_type=wire.CONTENT_TYPE)


@answering
async def delete_events(request: web.Request) -> web.Response:
    app = request.app
    if not app[TOKENS].current().may_erase(bearer_token(request)):
        raise RefusedError(401, _BAD_TOKEN)
    key = wire.decode_erasure(await _read_body(request))
    _unless_refused(await app[COMMITTER].submit(pseudonym_of(app[FOLDER].study.id, key)))
    return web.Response(body=msgpack.packb({"erased": True}), content_type=wire.CONTENT_TYPE)


@functools.cache
def _stored_reply(stored: int) -> bytes:
    return msgpack.packb({"stored": stored})


def _unless_refused(outcome: int | Refusal) -> int:
    if isinstance(outcome, Refusal):
        raise RefusedError(*_REFUSALS[outcome])
    return outcome


def _require_join_token(request: web.Request) -> None:
    if not request.app[TOKENS].current().may_upload(bearer_token(request), request.app[CLOCK]()):
        raise RefusedError(401, _BAD_TOKEN)


async def _read_body(request: web.Request) -> bytes:
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise RefusedError(415, "compressed bodies are not accepted")
    content, too_much = request.content, wire.MAX_BODY_BYTES + 1
    try:
        if content.is_eof():
            body = content.read_nowait(too_much)
        elif (request.content_length or 0) >= too_much:
            body = bytes(too_much)
        else:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                body = await content.readexactly(too_much)
    except asyncio.IncompleteReadError as end:
        body = end.partial
    except TimeoutError:
        raise RefusedError(408, f"the body took over {BODY_TIMEOUT_S} seconds to arrive") from None
    except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
        raise RefusedError(400, "the body was cut short or badly framed") from None
    if len(body) == too_much:
        raise RefusedError(413, f"the body is over {wire.MAX_BODY_BYTES} bytes")
    return body


def _upload_of(batch: wire.Batch, study: Study, now_s: float) -> Run:
    if batch.study != study.id:
        raise RefusedError(409, "this batch is for another study")
    epoch, slots = study.epoch_of(batch.day), len(batch.zones) // 4
    if epoch is None:
        raise InputError(
            f"day is outside the study, from {study.start} to {study.days_of(study.epochs - 1)[1]}"
        )
    if now_s < _midnight_before(study, batch.day):
        raise RefusedError(425, "day is in the future")
    if batch.first_slot + slots > study.calendar.slots:
        raise InputError(f"slots are out of range: a day has {study.calendar.slots}")
    zones = set(struct.unpack(f"<{slots}I", batch.zones))
    zones.discard(wire.SUPPRESSED)
    if zones and max(zones) >= len(study.zones):
        raise InputError(f"unknown zone: this study's are 0 to {len(study.zones) - 1}")
    return Run(pseudonym_of(study.id, batch.key), epoch, batch.day.toordinal(), batch.first_slot, batch.zones)


def _midnight_before(study: Study, day: date) -> float:
    """A day's uploads are taken from then, which leaves room for a clock that runs fast."""
    return study.calendar.edges(day).item(0) - DAY_START_HOUR * 3600
