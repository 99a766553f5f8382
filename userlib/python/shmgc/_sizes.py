# SPDX-License-Identifier: MIT
"""How much of a heap a value would take, for one that there was no room to store."""
from __future__ import annotations

from typing import Any

from ._convert import simplify
from ._proxy import Proxy

WORD = 8
SHORT_STRING = 7  # up to here a string needs no object
SHARED_STRING = 128  # up to here equal strings are stored once


def estimate_size(value: object, heap_id: int, limit: int) -> int:
    """About the bytes of the value's new objects, erring low. Counting stops above the limit."""
    seen: dict[object, object] = {}  # keeps each object, so that its id is not reused
    pending: list[Any] = [value]
    size = 0
    while pending and size <= limit:
        item = pending.pop()
        kind = type(item)
        if item is None or kind in (bool, int, float) or kind is str and len(item) <= SHORT_STRING:
            continue
        identity = item if kind is str and len(item) <= SHARED_STRING else id(item)
        if identity in seen:
            continue
        seen[identity] = item
        if kind in (str, bytes, bytearray, memoryview):
            length = (len(item.encode(errors="surrogatepass")) + 1 if kind is str
                      else memoryview(item).nbytes)
            size += WORD + length + -length % WORD
        elif kind in (list, tuple, set, frozenset):
            size += WORD * (1 + len(item))
            pending += item
        elif kind is dict:
            size += WORD * (2 + len(item))  # its list of keys may be shared
            pending += item
            pending += item.values()
        elif not isinstance(item, Proxy) or item._client.heap_id != heap_id:
            simple = simplify(item)
            size += WORD
            pending.append(simple[-1] if type(simple) is tuple else simple)
    return size
