from contextlib import suppress
from datetime import date

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from waymask import InputError, wire

KEY = bytes(range(32))
GOOD = {
    "study": "a" * 32,
    "key": KEY,
    "day": "2027-01-04",
    "first_slot": 0,
    "zones": b"\1\0\0\0\xff\xff\xff\xff",
}
zones = st.none() | st.integers(0, 99_999)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


def test_a_batch_is_the_documented_map():
    batch = wire.Batch("a" * 32, KEY, date(2027, 1, 4), 0, wire.pack_zones([1, None]))
    assert msgpack.unpackb(wire.encode_batch(batch)) == GOOD
    assert wire.decode_batch(msgpack.packb(GOOD)) == batch
    assert wire.decode_erasure(wire.encode_erasure(KEY)) == KEY
    assert repr(KEY) not in repr(batch)


@given(st.lists(zones, min_size=96, max_size=96), st.dates())
def test_a_days_size_tells_nothing(day_zones, day):
    body = wire.encode_batch(wire.Batch("a" * 32, KEY, day, 0, wire.pack_zones(day_zones)))
    silent = wire.encode_batch(wire.Batch("a" * 32, KEY, date(2027, 1, 4), 0, wire.pack_zones([None] * 96)))
    assert len(body) == len(silent) <= wire.MAX_BODY_BYTES
    assert wire.unpack_zones(wire.decode_batch(body).zones) == day_zones


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"key": KEY[:31]}, "32 bytes"),
        ({"key": "k" * 32}, "key must be bytes"),
        ({"first_slot": True}, "whole number"),
        ({"first_slot": -1}, "0 or more"),
        ({"day": "2027-02-30"}, "a date"),
        ({"zones": b"\0\0\0"}, "four bytes"),
        ({"zones": b""}, "four bytes"),
        ({"zones": [1, 2]}, "flat"),
        ({"zones": bytes(2000)}, "over 1024"),
        ({"lat": 59.9}, "exactly"),
    ],
)
def test_a_malformed_batch_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        wire.decode_batch(msgpack.packb(GOOD | change))


def decodes_to_itself_or_is_refused(body):
    with suppress(InputError):
        batch = wire.decode_batch(body)
        assert wire.decode_batch(wire.encode_batch(batch)) == batch
        assert len(batch.key) == 32 and batch.first_slot >= 0 and len(batch.zones) % 4 == 0


@settings(max_examples=200)
@given(st.sampled_from(list(GOOD)), values)
def test_fuzzed_fields(name, value):
    decodes_to_itself_or_is_refused(msgpack.packb(GOOD | {name: value}))


def test_every_changed_byte_and_every_cut():
    body = msgpack.packb(GOOD)
    for at in range(len(body)):
        decodes_to_itself_or_is_refused(body[:at])
        for byte in range(256):
            decodes_to_itself_or_is_refused(body[:at] + bytes([byte]) + body[at + 1 :])


@pytest.mark.parametrize(
    "body", [b"\x91" * 1000, b"\x81\xa0" * 500 + b"\0", b"\xdf\xff\xff\xff\xff", b"\xc6\xff" * 3]
)
def test_nesting_and_vast_lengths_are_refused(body):
    with pytest.raises(InputError):
        wire.decode_batch(body)


def test_a_join_link_keeps_its_token_in_the_fragment():
    link = wire.join_link("https://example.org/study/", "a-b_c/d")
    assert "a-b_c" not in link.partition("#")[0]
    assert wire.parse_join_link(f" {link}\n") == ("https://example.org/study", "a-b_c/d")


@pytest.mark.parametrize(
    "link",
    ["example.org/#t", "https://example.org", "ftp://example.org/#t", "https://a:x/#t", "https://a/#t%0A"],
)
def test_a_broken_join_link_is_refused(link):
    with pytest.raises(InputError, match="join link"):
        wire.parse_join_link(link)
