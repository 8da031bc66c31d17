"""What a device sends to a collector, as bytes.

Every whole day of one study encodes to the same size, whatever was released. Decoding accepts
one flat map and nothing else, and no error repeats a value that it was sent.
"""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import msgpack

from waymask.errors import InputError

CONTENT_TYPE = "application/msgpack"
SUPPRESSED = 0xFFFFFFFF
KEY_BYTES = 32
MAX_BODY_BYTES = 1024
"""A day of the shortest slots takes about half of this."""

_BATCH_FIELDS = {"study": str, "key": bytes, "day": str, "first_slot": int, "zones": bytes}
_ERASURE_FIELDS = {"key": bytes}
_TYPE_NAMES = {str: "text", bytes: "bytes", int: "a whole number"}


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive slots of one day. `zones` is as `pack_zones` makes it."""

    study: str
    key: bytes = field(repr=False)
    day: date
    first_slot: int
    zones: bytes


def pack_zones(zones: Iterable[int | None]) -> bytes:
    """A little-endian uint32 a slot: the zone's position in the study's list, or None if suppressed."""
    numbers = [SUPPRESSED if zone is None else zone for zone in zones]
    return struct.pack(f"<{len(numbers)}I", *numbers)


def unpack_zones(zones: bytes) -> list[int | None]:
    return [None if zone == SUPPRESSED else zone for zone in struct.unpack(f"<{len(zones) // 4}I", zones)]


def encode_batch(batch: Batch) -> bytes:
    values = batch.study, batch.key, batch.day.isoformat(), batch.first_slot, batch.zones
    return msgpack.packb(dict(zip(_BATCH_FIELDS, values, strict=True)))


def decode_batch(body: bytes) -> Batch:
    """Raises InputError unless `body` has a batch's form. Whether it fits a study is the caller's check."""
    fields = _decode(body, _BATCH_FIELDS)
    try:
        day = date.fromisoformat(fields["day"])
    except ValueError:
        raise InputError("day must be a date such as 2027-01-04") from None
    if fields["first_slot"] < 0:
        raise InputError("first_slot must be 0 or more")
    if not fields["zones"] or len(fields["zones"]) % 4:
        raise InputError("zones must hold four bytes for each of one or more slots")
    return Batch(fields["study"], fields["key"], day, fields["first_slot"], fields["zones"])


def encode_erasure(key: bytes) -> bytes:
    return msgpack.packb({"key": key})


def decode_erasure(body: bytes) -> bytes:
    """The key whose events are to be erased."""
    return _decode(body, _ERASURE_FIELDS)["key"]


def _decode(body: bytes, types: Mapping[str, type]) -> dict[str, Any]:
    if len(body) > MAX_BODY_BYTES:
        raise InputError(f"the body is over {MAX_BODY_BYTES} bytes")
    try:
        fields = msgpack.unpackb(body, max_array_len=0, max_ext_len=0, max_map_len=16)
    except (ValueError, TypeError, msgpack.UnpackException):
        raise InputError("the body is not one flat msgpack map") from None
    if type(fields) is not dict or fields.keys() != types.keys():
        raise InputError(f"the body must be a map of exactly: {', '.join(types)}")
    for name, expected in types.items():
        if type(fields[name]) is not expected:
            raise InputError(f"{name} must be {_TYPE_NAMES[expected]}")
    if len(fields["key"]) != KEY_BYTES:
        raise InputError(f"key must be {KEY_BYTES} bytes")
    return fields


def join_link(url: str, token: str) -> str:
    """The token goes in the fragment, which browsers and proxies never see."""
    return f"{url.rstrip('/')}/#{quote(token, safe='')}"


def parse_join_link(link: str) -> tuple[str, str]:
    """The collector's address, without a final slash, and the join token."""
    try:
        parts = urlsplit(link.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.username:
        raise InputError("a join link looks like https://study.example.org/#TOKEN")
    token = unquote(parts.fragment)
    if not (token and token.isascii() and token.isprintable()) or " " in token:
        raise InputError("the join link lacks its token, after the #; ask the study for the whole link")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}", token
