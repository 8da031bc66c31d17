"""Talking to a collector: HTTPS, or plain HTTP to loopback only; no redirect, proxy or cookie."""

import contextlib
import ipaddress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgpack

from waymask.errors import InputError, PeerError
from waymask.study import Study
from waymask.wire import CONTENT_TYPE

if TYPE_CHECKING:
    from http.client import HTTPConnection

TIMEOUT_S = 30
MAX_STUDY_BYTES = 64 * 2**20
_MAX_REPLY_BYTES = 2**16


@dataclass(frozen=True)
class Reply:
    """`fields` is empty unless the body was a msgpack map."""

    status: int
    fields: dict[str, Any]
    retry_after: str | None

    @property
    def cause(self) -> str:
        if 300 <= self.status < 400:
            return "the collector sent a redirect, which is never followed; ask the study for a new link"
        if self.status == 401:
            return "the collector does not accept this join link; ask the study for a new one"
        if self.status == 200:
            return "the answer is not a Waymask collector's"
        said = printable(str(self.fields.get("error", "")))
        return f"the collector answered {self.status}{said and ': '}{said}"

    def wait_s(self, now: float) -> float:
        """What Retry-After asks for, in seconds or as a date; 0 if nothing."""
        from email.utils import parsedate_to_datetime

        text = (self.retry_after or "").strip()
        with contextlib.suppress(ValueError, OverflowError):
            return float(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - now
        return 0.0


class Client(contextlib.AbstractContextManager["Client"]):
    """One connection, opened by the first request."""

    def __init__(self, url: str, token: str) -> None:
        check_address(url)
        self._parts, self._token = urlsplit(url), token
        self._connection: HTTPConnection | None = None

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close()

    def study(self) -> Study:
        reply = self.request("GET", "/v1/study", None, MAX_STUDY_BYTES)
        if reply.status != 200 or not reply.fields:
            raise PeerError(reply.cause)
        try:
            return Study.from_map(reply.fields)
        except InputError as error:
            raise PeerError(f"what the collector sent is {printable(str(error))}") from None

    def request(self, method: str, path: str, body: bytes | None, limit: int = _MAX_REPLY_BYTES) -> Reply:
        import http.client

        secure = self._parts.scheme == "https"
        connect = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": CONTENT_TYPE}
        try:
            self._connection = self._connection or connect(self._parts.netloc, timeout=TIMEOUT_S)
            self._connection.request(method, self._parts.path + path, body, headers)
            with self._connection.getresponse() as response:
                data = response.read(limit + 1)
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise PeerError(f"cannot reach {self._parts.netloc}: {printable(cause)}") from None
        if len(data) > limit:
            raise PeerError(f"the collector's answer is over {limit:,} bytes")
        return Reply(response.status, _fields(data), response.getheader("Retry-After"))


def check_address(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and _is_loopback(parts.hostname or "")):
        raise InputError(
            "a study must be reached by https://; plain HTTP is allowed only to this device itself"
        )


def printable(text: str) -> str:
    """A peer's words, made safe for a terminal or a screen."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:200])


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


def _fields(data: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError, TypeError, msgpack.UnpackException):
        if isinstance(fields := msgpack.unpackb(data), dict):
            return fields
    return {}
