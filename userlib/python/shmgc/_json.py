# SPDX-License-Identifier: MIT
"""JSON in and out, through the library's parser and writer."""
from __future__ import annotations

import io
import math
import os
from typing import IO, Any

from . import _shmgc, _tagged
from ._proxy import Proxy


def is_named_as_lines(file: IO[Any]) -> bool:
    name = getattr(file, "name", None)
    if not isinstance(name, (str, bytes, os.PathLike)):
        return False
    # What gzip.open() returns has the name of the compressed file.
    return os.fsdecode(name).lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))


def read(client: _shmgc.Client, file: IO[Any], lines: bool | None) -> Any:
    pending = io.BytesIO()

    def read_bytes(size: int) -> bytes:
        nonlocal pending
        if chunk := pending.read(size):
            return chunk
        data = file.read(size)
        pending = io.BytesIO(encode(data) if isinstance(data, str) else data)
        return pending.read(size)

    try:
        return client.read_json(read_bytes, is_named_as_lines(file) if lines is None else lines)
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


def to_json(value: object, *, pretty: bool = False, lossy: bool = False,
            allow_nan: bool = False) -> str:
    """The JSON text of a proxy, or of anything else that was read from a heap.

    What JSON cannot hold, such as bytes, NaN, sets and dates, raises ValueError unless `lossy`.
    With `allow_nan`, NaN and the infinities are written as json.dumps() writes them.
    """
    if isinstance(value, Proxy):
        text = io.BytesIO()
        value._write_json(text.write, (_shmgc.JSON_PRETTY if pretty else 0)
                          | (_shmgc.JSON_LOSSY if lossy else 0)
                          | (_shmgc.JSON_NAN if allow_nan else 0))
        return str(text.getbuffer(), "utf-8")
    if isinstance(value, tuple):
        items = [to_json(item, pretty=pretty, lossy=lossy, allow_nan=allow_nan) for item in value]
        if pretty and items:
            return "[\n  " + ",\n".join(items).replace("\n", "\n  ") + "\n]"
        return "[" + ",".join(items) + "]"
    import json
    if allow_nan and isinstance(value, float):
        return json.dumps(value)
    return json.dumps(json_scalar(value, lossy), ensure_ascii=False, allow_nan=False)


def json_scalar(value: Any, lossy: bool) -> object:
    """What the library's writer would show for a value that is read without a proxy."""
    if isinstance(value, float) and lossy and not math.isfinite(value):
        return None
    if value is None or isinstance(value, (str, int, float)):
        return value
    tagged = _tagged.encode(value)
    if not tagged and not isinstance(value, bytes):
        raise TypeError(f"expected a value from a heap, not {type(value).__name__}")
    if not lossy:
        raise ValueError(f"JSON cannot hold an object of type {type(value).__name__}")
    import base64
    content = tagged[1] if tagged else value
    return base64.b64encode(content).decode() if isinstance(content, bytes) else content


def is_container_proxy(value: object) -> bool:
    return isinstance(value, Proxy) and isinstance(value, (dict, list, tuple))


def json_default(value: object) -> Any:
    """The `default=` of a JSON encoder, which then takes proxies anywhere."""
    if is_container_proxy(value):
        return _shmgc.to_python(value)
    raise TypeError(f"Object of type {value.__class__.__name__} is not JSON serializable")


def hook_encoder(module: Any) -> None:
    """json's compiled encoder goes by type(), and would give proxies to a `default` like str."""
    make_encoder = module.c_make_encoder

    def make_encoder_for_proxies(markers: Any, default: Any, *options: Any) -> Any:
        def convert(value: Any) -> Any:
            return value._plain() if is_container_proxy(value) else default(value)
        return make_encoder(markers, convert, *options)

    if make_encoder:
        module.c_make_encoder = make_encoder_for_proxies
