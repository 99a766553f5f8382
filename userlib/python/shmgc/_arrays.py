# SPDX-License-Identifier: MIT
"""Typed arrays, which leave all computing to a read-only numpy view of themselves."""
from __future__ import annotations

import functools
import math
import struct
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from . import _shmgc
from ._buffers import position
from ._proxy import COMPARISONS, Value, forward, operators

ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"


@operators(ARITHMETIC, COMPARISONS + " eq ne neg pos abs invert index contains", mutable=True)
class ArrayLike(Value):
    """What arrays of every element type share."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    __int__, __float__, __complex__ = forward(int), forward(float), forward(complex)
    __bool__, __divmod__ = forward(bool), forward(divmod)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return getattr(sys.modules.get("numpy"), "ndarray", type(self))

    def __getattr__(self, name: str) -> Any:
        # numpy's own protocols would give out the address of a view that is gone.
        if name.startswith("_") or not hasattr(getattr(optional_numpy(), "ndarray", None), name):
            raise AttributeError(f"a shmgc.Array has no attribute {name!r}")
        return getattr(self._plain(), name)

    def __len__(self) -> int:
        return len(self._plain())

    def __getitem__(self, index: Any) -> Any:
        return self._plain()[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._plain())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._plain().astype(dtype or self.dtype, copy=bool(copy))

    def __copy__(self) -> Any:
        return _shmgc.to_python(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _shmgc.to_python(self).__reduce_ex__(protocol)

    def _sketch(self, levels: int) -> str:
        return f"<{self.dtype} array of shape {self.shape}>"


class Array(ArrayLike, _shmgc.BufferBase, Sequence[Any]):
    """An array in a heap. It computes and indexes as a read-only numpy array does.

    Without numpy it has a buffer and `tolist()`, and its items are numbers or nested lists.
    """

    __slots__ = ()

    @property
    def dtype(self) -> Any:
        """numpy's type of the elements, which equals its name, or without numpy that name."""
        name, numpy = self._layout()[0], optional_numpy()
        return numpy.dtype(name) if numpy else name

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

    def __getitem__(self, index: Any) -> Any:
        name, code, shape = self._layout()
        if not (numpy := optional_numpy()):
            if isinstance(index, slice):
                return [self[row] for row in range(len(self))[index]]
            return self._unpack(position(index, len(self)) * math.prod(shape[1:]), shape[1:])
        size = item_size(code) * math.prod(shape[1:])
        if type(index) is not int or not shape or not 0 < size < _shmgc.IN_PLACE_MIN:
            return self._plain()[index]
        # Copying one short row is cheaper than a pin.
        row = self._read(position(index, shape[0]) * size, size)
        return numpy.ndarray(shape[1:], name, row)[()]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._plain())

    def _plain(self) -> Any:
        if numpy := optional_numpy():
            return numpy.asarray(memoryview(self))  # type: ignore[arg-type]
        return ListWithoutArithmetic(self.tolist())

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
        if not (numpy := optional_numpy()):
            return self.tolist()
        name, _, shape = self._layout()
        copy = numpy.empty(shape, name)
        self._read_into(copy.reshape(-1).view("u1"))
        return copy


class ListWithoutArithmetic(list[Any]):
    """An array's elements where there is no numpy. They compare as a list does."""

    __add__ = __radd__ = __mul__ = __rmul__ = None  # type: ignore[assignment]


class TaggedArray(ArrayLike):
    """An array of dates, strings or records, which the buffer protocol cannot describe."""

    __slots__ = ()

    def _plain(self) -> Any:
        tag, content = self._parts()
        return view_as(tag.partition(" ")[2], content)


Array.register(TaggedArray)


def optional_numpy() -> Any:
    try:
        return sys.modules["numpy"]
    except KeyError:
        return import_numpy()


@functools.lru_cache(maxsize=None)
def import_numpy() -> Any:
    try:
        return __import__("numpy")
    except ImportError:
        return None


def item_size(code: str) -> int:
    return struct.calcsize(code[-1]) * len(code)


def describe(array: Any) -> tuple[str, Any]:
    """The reverse of view_as(). Times are kept as integers, and anything else as its bytes."""
    numpy = sys.modules["numpy"]
    is_record = isinstance(array, (numpy.recarray, numpy.record))
    array = numpy.asarray(array, order="C")
    if array.dtype.kind in "mM":
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        content = array.view("i8")
    else:
        content = numpy.frombuffer(array.tobytes(), "u1").reshape(*array.shape, array.itemsize)
    return "record " * is_record + repr(numpy.lib.format.dtype_to_descr(array.dtype)), content


@functools.lru_cache(maxsize=256)
def parse_dtype(description: str) -> Any:
    import ast
    dtype = __import__("numpy").lib.format.descr_to_dtype(ast.literal_eval(description))
    if dtype.hasobject:
        raise ValueError("an array in a heap cannot hold Python objects")
    return dtype


def view_as(description: str, content: Any) -> Any:
    import numpy
    dtype = parse_dtype(description.removeprefix("record "))
    kind = numpy.recarray if description.startswith("record ") else numpy.ndarray
    raw = numpy.asarray(content)
    return kind(raw.shape if dtype.kind in "mM" else raw.shape[:-1], dtype, raw)
