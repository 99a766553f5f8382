# SPDX-License-Identifier: MIT
"""Storing what is not of a built-in type, and saying where a value cannot be stored."""
from __future__ import annotations

import struct
import sys
from collections import UserString
from collections.abc import Mapping, Sequence
from typing import Any

from . import _arrays, _shmgc, _tagged
from ._proxy import Proxy, Value, sketch

# enum shmgc_dtype, by numpy's letter for the kind and the size in bytes. 0 stands for bytes.
DTYPES = {name: number for number, name in enumerate(
    "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split(), 1)}
KINDS = {"?": "b", "Zf": "c", "Zd": "c", **dict.fromkeys("bhilqn", "i"),
         **dict.fromkeys("BHILQN", "u"), **dict.fromkeys("efd", "f")}
NATIVE_ORDER = "@=<" if sys.byteorder == "little" else "@=>!"
SHOWN_STEPS = 20
# An enum's own str() and int() need not give its value.
EXACT: list[tuple[type, Any]] = [(str, str.__str__), (int, int.__index__), (float, float.__float__),
                                 (UserString, str)]


def simplify(value: Any) -> object:
    """Return a built-in object, (tag, content), or (dtype, packed shape, data)."""
    if isinstance(value, Proxy):
        return simplify_foreign(value)
    if tagged := _tagged.encode(value):
        return tagged
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
        return simplify_numpy(numpy, value)
    for kind, exact in EXACT:
        if isinstance(value, kind):
            return exact(value)
    if isinstance(value, (bytes, bytearray)):
        return 0, b"", value
    if isinstance(value, Mapping):
        return dict(value.items())
    try:
        view = memoryview(value)
    except TypeError:
        if isinstance(value, Sequence):
            return list(value)
        raise TypeError(f"cannot store an object of type {type(value).__name__}; "
                        "see shmgc.register() and shmgc.Pickled") from None
    if isinstance(value, memoryview) and view.ndim == 1 and view.format in ("B", "c"):
        return 0, b"", contiguous(view)
    return simplify_buffer(view)


def simplify_foreign(proxy: Proxy) -> object:
    """For a proxy of another heap."""
    if not isinstance(proxy, Value):
        proxy._client.identity()  # it may be of this heap, but closed
        raise ValueError(f"cannot store a shmgc.{type(proxy).__name__} of another heap")
    if isinstance(proxy, _shmgc.BufferBase):
        view = memoryview(proxy)  # type: ignore[arg-type]
        return (0, b"", view) if isinstance(proxy, bytes) else simplify_buffer(view)
    plain = proxy._plain()
    return _tagged.encode(plain) or plain


def simplify_numpy(numpy: Any, value: Any) -> object:
    if value.dtype.hasobject:
        raise TypeError(f"cannot store numpy's dtype {value.dtype}")
    if isinstance(value, numpy.matrix) or _tagged.is_of(value, "numpy.ma", "MaskedArray"):
        raise TypeError(f"cannot store a {type(value).__name__}, which would lose its meaning")
    is_scalar = isinstance(value, numpy.generic)
    is_number = f"{value.dtype.kind}{value.dtype.itemsize}" in DTYPES
    if is_scalar and (is_number or value.dtype.kind in "SU"):
        return value.item()
    if not is_number:
        description, content = _arrays.describe(value)
        return f"{'scalar' if is_scalar else 'array'} {description}", content
    native = numpy.asarray(value, value.dtype.newbyteorder("="), order="C")
    return simplify_buffer(memoryview(native))


def simplify_buffer(view: memoryview) -> object:
    dtype = DTYPES.get(f"{KINDS.get(view.format.lstrip(NATIVE_ORDER))}{view.itemsize}")
    if not dtype:
        raise TypeError(f"cannot store a buffer of format {view.format!r}")
    return dtype, struct.pack(f"{view.ndim}Q", *view.shape or ()), contiguous(view)


def contiguous(view: memoryview) -> memoryview | bytes:
    return view if view.c_contiguous else view.tobytes()


def locate(error: BaseException, path: list[object]) -> None:
    """Add to an error's message the path, which is given innermost step first."""
    steps = [f"[{sketch(step, 0)}]" for step in reversed(path)]
    if len(steps) > SHOWN_STEPS:
        steps[SHOWN_STEPS // 2:-SHOWN_STEPS // 2] = ["..."]
    place = ", at value" + "".join(steps)
    if type(error) in (TypeError, ValueError, OverflowError):
        error.args = (f"{error}{place}",)
