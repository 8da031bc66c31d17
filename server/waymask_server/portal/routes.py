"""The portal's routes. They need no token, and can reach only the study's terms and stored publications."""

import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from aiohttp import web

from waymask.study import Study
from waymask_server.portal.page import render_page
from waymask_server.publication import SUMMARY_FILE, read_summary

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".css": "text/css",
    ".csv": "text/csv",
    ".geojson": "application/geo+json",
    ".html": "text/html",
    ".js": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class PublicationSource(Protocol):
    async def epochs(self) -> Sequence[int]:
        """The epochs that are published."""

    async def file(self, epoch: int, name: str) -> bytes | None:
        """A stored file, or None if there is none."""

    async def spent(self) -> tuple[float, float]:
        """The ε and δ paid so far by a device that stayed throughout."""


def add_portal(app: web.Application, study: Study, source: PublicationSource) -> None:
    portal = _Portal(study, source)
    app.add_routes(
        [
            web.get("/", portal.page),
            web.get("/portal/zones.json", portal.zones),
            web.get("/portal/{asset:.+}", portal.asset),
            web.get("/v1/publications", portal.index),
            web.get("/v1/publications/{epoch:[0-9]{1,4}}/{name}", portal.file),
        ]
    )


class _Portal:
    def __init__(self, study: Study, source: PublicationSource) -> None:
        self._study, self._source = study, source
        assets = (path for path in _STATIC.rglob("*") if path.is_file())
        self._assets = {path.relative_to(_STATIC).as_posix(): path.read_bytes() for path in assets}

    async def page(self, request: web.Request) -> web.Response:
        epochs = sorted(await self._source.epochs())
        asked = request.query.get("epoch")
        epoch = next((n for n in epochs if str(n) == asked), None) if asked else max(epochs, default=None)
        if asked and epoch is None:
            raise web.HTTPNotFound(text="That epoch is not published.")
        summary = None if epoch is None else await self._summary(epoch)
        html = render_page(self._study, epochs, summary, await self._source.spent())
        return _reply(request, html.encode(), ".html")

    async def zones(self, request: web.Request) -> web.Response:
        return _reply(request, self._zones, ".json")

    async def asset(self, request: web.Request) -> web.Response:
        name = request.match_info["asset"]
        return _reply(request, self._assets.get(name), Path(name).suffix)

    async def index(self, request: web.Request) -> web.Response:
        epsilon, delta = await self._source.spent()
        index = {
            "study": self._study.id,
            "limit": {"epsilon": self._study.epsilon, "delta": self._study.delta},
            "spent": {"epsilon": epsilon, "delta": delta},
            "epochs": sorted(await self._source.epochs()),
        }
        return _reply(request, json.dumps(index).encode(), ".json")

    async def file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        return _reply(
            request, await self._source.file(int(request.match_info["epoch"]), name), Path(name).suffix
        )

    async def _summary(self, epoch: int) -> dict[str, Any] | None:
        stored = await self._source.file(epoch, SUMMARY_FILE)
        return None if stored is None else read_summary({SUMMARY_FILE: stored})

    @functools.cached_property
    def _zones(self) -> bytes:
        return json.dumps(self._study.to_map()["zones"], separators=(",", ":")).encode()


def _reply(request: web.Request, body: bytes | None, suffix: str) -> web.Response:
    if body is None:
        raise web.HTTPNotFound(text="There is no such file.")
    tag = _tag_of(body)
    if any(known.value == tag for known in request.if_none_match or ()):
        response = web.Response(status=304, headers=_HEADERS)
    elif suffix in _TYPES:
        response = web.Response(body=body, content_type=_TYPES[suffix], charset="utf-8", headers=_HEADERS)
    else:
        response = web.Response(body=body, content_type="application/octet-stream", headers=_HEADERS)
    response.etag = tag
    return response


@functools.lru_cache(maxsize=32)
def _tag_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]
