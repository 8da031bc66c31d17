"""Policies and stream states as bytes: msgpack with arrays, under a version."""

import io
from typing import Any

import msgpack
import numpy as np

from waymask.errors import InputError

VERSION = 1
_ARRAY = 1


def pack(values: dict[str, Any]) -> bytes:
    return msgpack.packb({"version": VERSION, **values}, default=_pack_array)


def unpack(data: bytes) -> dict[str, Any]:
    try:
        values = msgpack.unpackb(data, ext_hook=lambda _, stored: np.load(io.BytesIO(stored)))
        version = values["version"]
    except (ValueError, TypeError, KeyError, EOFError):
        raise InputError("the stored model is damaged") from None
    if version != VERSION:
        raise InputError("the model was stored by a newer Waymask; update to open it")
    return values


def _pack_array(array: np.ndarray) -> msgpack.ExtType:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return msgpack.ExtType(_ARRAY, buffer.getvalue())
