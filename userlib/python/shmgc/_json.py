# SPDX-License-Identifier: MIT
"""JSON in and out, through the library's parser and writer."""
from __future__ import annotations

import io
from typing import IO, Any

from . import _shmgc
from ._proxy import Proxy


def read(client: _shmgc.Client, file: IO[Any]) -> Any:
    pending = io.BytesIO()

    def read_bytes(size: int) -> bytes:
        nonlocal pending
        if chunk := pending.read(size):
            return chunk
        data = file.read(size)
        pending = io.BytesIO(encode(data) if isinstance(data, str) else data)
        return pending.read(size)

    try:
        return client.read_json(read_bytes)
    except _shmgc.BadJSON as failure:
        raise decode_error(*failure.args) from None


def encode(text: str) -> bytes:
    """Leave lone surrogates for the parser to refuse, since it says where they are."""
    return text.encode("utf-8", "surrogatepass")


def decode_error(message: str, offset: int, line: int, column: int) -> ValueError:
    from json import JSONDecodeError
    error = JSONDecodeError(message, "", 0)
    error.args = (message,)
    error.pos, error.lineno, error.colno = offset, line, column
    return error


def to_json(value: object, *, pretty: bool = False, lossy: bool = False) -> str:
    """The JSON text of a proxy or a scalar.

    Bytes, NaN, infinities and C objects raise ValueError. With `lossy` they become base64, null
    and the name of the type.
    """
    if isinstance(value, Proxy):
        text = io.BytesIO()
        value._write_json(text.write, (_shmgc.JSON_PRETTY if pretty else 0)
                          | (_shmgc.JSON_LOSSY if lossy else 0))
        return str(text.getbuffer(), "utf-8")
    if value is not None and not isinstance(value, (str, int, float)):
        raise TypeError(f"expected a value from a heap, not {type(value).__name__}")
    import json
    import math
    if lossy and isinstance(value, float) and not math.isfinite(value):
        value = None
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
