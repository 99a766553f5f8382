# SPDX-License-Identifier: MIT
"""Bytes and typed arrays, which export read-only buffers."""
from __future__ import annotations

import math
import operator
import struct
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from . import _shmgc
from ._proxy import SHOWN_CHARACTERS, Proxy, sketch

ITEMS_PER_READ = 4096


class Bytes(Proxy, _shmgc.BufferBase, Sequence[int]):
    """Bytes in a heap. memoryview() reads them in place, and bytes() or a slice copies them."""

    __slots__ = ()

    def __len__(self) -> int:
        return self._layout()[2][0]

    def __bytes__(self) -> bytes:
        return self._read(0, len(self))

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

    def __contains__(self, part: Any) -> bool:
        return part in bytes(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (bytes, bytearray, memoryview, Bytes)):
            return NotImplemented
        return bytes(self) == (bytes(other) if isinstance(other, Bytes) else other)

    def __hash__(self) -> int:
        return hash(bytes(self))

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return bytes(self).decode(encoding, errors)

    def _to_python(self) -> bytes:
        return bytes(self)

    def _sketch(self, levels: int) -> str:
        return sketch(self[:SHOWN_CHARACTERS + 1], levels)


class Array(Proxy, _shmgc.BufferBase, Sequence[Any]):
    """A typed array in a heap. numpy.asarray() and memoryview() read it in place.

    Indexing copies items along the first axis, as numbers or nested lists, and needs no numpy.
    """

    __slots__ = ()

    @property
    def dtype(self) -> str:
        """numpy's name for the type of the elements, such as "float32"."""
        return self._layout()[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout()[2]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        _, code, shape = self._layout()
        return item_size(code) * math.prod(shape)

    def tolist(self) -> Any:
        """Copy the elements into nested lists."""
        return self._unpack(0, self.shape)

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("an array of 0 dimensions has no length")
        return shape[0]

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        inner = self.shape[1:]
        return self._unpack(position(index, len(self)) * math.prod(inner), inner)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        # numpy tries the buffer first, and comes here if that failed, so the cause is raised.
        return import_numpy().asarray(memoryview(self), dtype)  # type: ignore[arg-type]

    def __eq__(self, other: Any) -> bool:
        if isinstance(other, (list, tuple)):
            return bool(self.tolist() == list(other))
        if not hasattr(other, "shape") or not hasattr(other, "tolist"):
            return NotImplemented
        if self.shape != other.shape:
            return False
        if self._is(other):
            return True
        if numpy := sys.modules.get("numpy"):
            return bool(numpy.array_equal(self._twin(), other))
        return bool(self.tolist() == other.tolist())

    def _twin(self) -> Any:
        """Another proxy of the same array, for a pin that need not last as long as this one."""
        return self._client.put(self)

    def _unpack(self, start: int, shape: tuple[int, ...]) -> Any:
        code, count = self._layout()[1], math.prod(shape)
        data = self._read(start * item_size(code), count * item_size(code))
        if code.startswith("Z"):
            items: list[Any] = [complex(*pair) for pair in struct.iter_unpack(2 * code[1], data)]
        else:
            items = list(struct.unpack(f"{count}{code}", data))
        for axis in reversed(range(len(shape))):
            length = shape[axis]
            items = [items[i * length:(i + 1) * length] for i in range(math.prod(shape[:axis]))]
        return items[0]

    def _to_python(self) -> Any:
        try:
            numpy = import_numpy()
        except ImportError:
            return self.tolist()
        return numpy.array(self._twin())

    def _sketch(self, levels: int) -> str:
        return f"<{self.dtype} array of shape {self.shape}>"


def import_numpy() -> Any:
    return __import__("numpy")


def item_size(code: str) -> int:
    return struct.calcsize(code[-1]) * len(code)


def position(index: int, length: int) -> int:
    index = operator.index(index)
    if not -length <= index < length:
        raise IndexError("index out of range")
    return index % length
