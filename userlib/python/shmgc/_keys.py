# SPDX-License-Identifier: MIT
"""Packed keys, whose layout is in <shmgc/value.h>.

A key's identity is the same bytes for all keys that Python takes for equal, and sorts as they do.
Its text is JSON: a tuple is a list, and any other type an object with one member, such as
{"date": "2024-03-01"}. Heaps store both, so neither may change.
"""
from __future__ import annotations

import math
import struct
from numbers import Number
from typing import Any

from . import _convert, _tagged

HEADER = struct.Struct("=BBHI")
MARK = 0xff
INT, DOUBLE, STRING, BYTES, OTHER = 3, 4, 5, 6, 17  # enum shmgc_value_kind
END = b"\0"  # sorts before every item, so a prefix comes first
NONE, NUMBER, TEXT, DATA, TUPLE, SET, TAGGED = (bytes([code]) for code in range(1, 8))
SIMPLEST = {type(None), str, int, bytes, tuple}
LONGEST_BARE_INTEGER = 2000  # bits; Python's own parser refuses much longer ones


def pack(key: Any, for_lookup: bool) -> object:
    """Return a packed key as a bytearray, or a plain one, or None for one that no table has."""
    hash(key)
    if not for_lookup:
        return pack_with(key, to_text(key))
    try:
        found = comparable(key)
        return found if type(found) is int and is_small(found) else pack_with(found, b"")
    except (TypeError, ValueError):
        return None


def pack_with(key: Any, text: bytes) -> object:
    key = comparable(key)
    if isinstance(key, bytes):
        return key
    if isinstance(key, str):
        if text.startswith(b'"'):
            return key
        kind, data = STRING, key.encode("utf-8", "surrogatepass")
    elif type(key) is int and is_small(key):
        if text == b"%d" % key:
            return key
        kind, data = INT, struct.pack("=q", key)
    elif is_real(key):
        kind, data = DOUBLE, number_identity(key)
    else:
        kind, data = OTHER, identity(key)
    return bytearray(HEADER.pack(MARK, kind, 0, len(data)) + data + text)


def unpack(packed: bytearray) -> Any:
    import json
    return from_json(json.loads(packed[HEADER.size + HEADER.unpack_from(packed)[3]:].decode()))


def is_small(integer: int) -> bool:
    return -2**63 <= integer < 2**63


def is_real(key: object) -> bool:
    return isinstance(key, Number) and not isinstance(key, complex)


def comparable(key: Any) -> Any:
    """The simplest object that equals the key."""
    if type(key) not in SIMPLEST and _tagged.is_of(key, "numpy", "generic"):
        key = numpy_comparable(key)
    if type(key) in SIMPLEST:
        return key
    if isinstance(key, complex) and not key.imag:
        key = key.real
    if isinstance(key, (int, float)) or _tagged.is_of(key, "decimal", "Decimal") \
            or _tagged.is_of(key, "fractions", "Fraction"):
        is_integer = key == key and -2**63 <= key < 2**63 and key == int(key)
        return int(key) if is_integer else key
    if isinstance(key, str):
        return str.__str__(key)
    if _tagged.is_of(key, "collections", "UserString"):
        return str(key)
    return bytes(key) if isinstance(key, (bytes, memoryview)) else key


def numpy_comparable(key: Any) -> Any:
    if key.dtype.kind not in "mM":
        return float(key) if key.dtype.kind == "f" and float(key) == key else key.item()
    coarse = key.astype(f"{key.dtype.kind}8[us]") if isinstance(key.item(), int) else key
    if coarse == key and _tagged.is_time(coarse.item()):
        return coarse.item()
    return _tagged.Tagged(key.dtype.str, int(key.astype("i8")))


def number_identity(number: Any) -> bytes:
    try:
        floor = float(number)
    except OverflowError:
        floor = math.inf if number > 0 else -math.inf
    rest = b""
    if floor != floor:
        floor = math.nan
    elif floor != number:
        exact = to_decimal(number)
        if exact.from_float(floor) > exact:
            floor = math.nextafter(floor, -math.inf)
        rest = digits_identity(exact)
    bits, = struct.unpack(">Q", struct.pack(">d", floor))
    return struct.pack(">Q", bits ^ (2**64 - 1 if bits >> 63 else 2**63)) + rest


def to_decimal(number: Any) -> Any:
    from decimal import Context, Decimal
    if isinstance(number, (int, Decimal)):
        return Decimal(number)
    top, bottom = number.as_integer_ratio()
    exact = Context(prec=top.bit_length() + bottom.bit_length()).divide(top, bottom)
    if exact.as_integer_ratio() != (top, bottom):
        raise TypeError(f"{number!r} cannot be a key")
    return exact


def digits_identity(exact: Any) -> bytes:
    """Tells apart, and orders, numbers that lie above the same double."""
    digits = bytes(digit + 1 for digit in exact.as_tuple().digits).rstrip(b"\1")
    data = struct.pack(">Q", exact.adjusted() + 2**63) + digits
    return b"\1" + (bytes(255 - byte for byte in data) + b"\xff" if exact < 0 else data)


def terminated(data: bytes) -> bytes:
    return data.replace(b"\0", b"\0\xff") + END + END


def identity(key: Any) -> bytes:
    """Of a key at any depth. No identity is the start of another."""
    key = comparable(key)
    if type(key) is int:
        return NUMBER + number_identity(key) + END
    if key is None:
        return NONE
    if isinstance(key, str):
        return TEXT + terminated(key.encode("utf-8", "surrogatepass"))
    if isinstance(key, bytes):
        return DATA + terminated(key)
    if isinstance(key, (tuple, list)):
        return TUPLE + b"".join(map(identity, key)) + END
    if isinstance(key, (frozenset, set, dict)):
        members = key.items() if isinstance(key, dict) else key
        return SET + b"".join(sorted(map(identity, members))) + END
    if is_real(key):
        return NUMBER + number_identity(key) + END
    if _tagged.is_time(key):
        from . import _times
        return TAGGED + identity(_times.identity(key))
    if tagged := _tagged.encode(key):
        return TAGGED + identity(tagged)
    raise TypeError(f"an object of type {type(key).__name__} cannot be a key")


def to_text(key: object) -> bytes:
    import json
    return json.dumps(to_json(key), ensure_ascii=False, separators=(",", ":")).encode()


def to_json(value: Any) -> object:
    kind = type(value)
    if (value is None or kind in (bool, float) or kind is str and not _tagged.has_surrogates(value)
            or kind is int and value.bit_length() <= LONGEST_BARE_INTEGER):
        return value
    if kind is tuple:
        return [to_json(item) for item in value]
    if kind is bytes:
        return {"bytes": value.hex()}
    if kind in (list, dict):
        return {kind.__name__: to_json(tuple(value.items() if kind is dict else value))}
    simple: Any = _convert.simplify(value)
    if type(simple) is not tuple:
        return to_json(simple)
    if len(simple) != 2:
        return to_json(bytes(simple[2]))
    tag, content = simple
    if tag.startswith("scalar "):
        return {tag: {"raw": [content.dtype.name, content.shape, content.tobytes().hex()]}}
    return {tag: to_json(content)}


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(from_json, value))
    if not isinstance(value, dict):
        return value
    (tag, content), = value.items()
    content = from_json(content)
    if tag == "bytes":
        return bytes.fromhex(content)
    if tag == "raw":
        import numpy
        return numpy.frombuffer(bytes.fromhex(content[2]), content[0]).reshape(content[1])
    if tag in ("list", "dict"):
        return list(content) if tag == "list" else dict(content)
    return _tagged.restore(tag, content)
