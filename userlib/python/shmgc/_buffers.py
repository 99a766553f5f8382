# SPDX-License-Identifier: MIT
"""Bytes, which export a read-only buffer."""
from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any

from . import _shmgc
from ._proxy import COMPARISONS, SHOWN_CHARACTERS, Value, methods, operators, plain, sketch

ITEMS_PER_READ = 4096


@operators("add mul mod", COMPARISONS + " contains")
@methods(" ".join(name for name in dir(bytes) if name[0] != "_" and name != "decode"))
class Bytes(Value, _shmgc.BufferBase, Sequence[int]):
    """Long bytes in a heap. Shorter ones are read as plain bytes."""

    __slots__ = ()
    _poses_as = bytes

    def __len__(self) -> int:
        return self._layout()[2][0]

    def __bytes__(self) -> bytes:
        return self._read(0, len(self))

    _plain = _to_python = __bytes__

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._read(position(index, len(self)), 1)[0]
        span = range(len(self))[index]
        if not span:
            return b""
        return self._read(min(span[0], span[-1]), abs(span[-1] - span[0]) + 1)[::span.step]

    def __iter__(self) -> Iterator[int]:
        for start in range(0, len(self), ITEMS_PER_READ):
            yield from self[start:start + ITEMS_PER_READ]

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, (bytes, bytearray, memoryview)):
            return NotImplemented
        return bytes(self) == (plain(other))

    def __hash__(self) -> int:
        return hash(bytes(self))

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return bytes(self).decode(encoding, errors)

    def _sketch(self, levels: int) -> str:
        return sketch(self[:SHOWN_CHARACTERS + 1], levels)


Bytes.register(bytes)


def position(index: int, length: int) -> int:
    index = operator.index(index)
    if not -length <= index < length:
        raise IndexError("index out of range")
    return index % length
