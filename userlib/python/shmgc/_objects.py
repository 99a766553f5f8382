# SPDX-License-Identifier: MIT
"""Reading objects of the types that C programs have registered."""
from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _shmgc
from ._buffers import position
from ._proxy import Proxy, sketch, sketch_all

# By enum shmgc_kind. Bytes, and kinds that are newer than this, are read as bytes.
REFERENCE = 1
NUMBER_CODES = dict(enumerate("bhiqBHIQfd?", 2))


@dataclass(frozen=True)
class ObjectType:
    name: str
    version: int
    fields: tuple[str, ...]


class Field:
    def __init__(self, kind: int, offset: int, size: int, count: int) -> None:
        self.offset, self.size, self.count = offset, size, count
        self.is_reference = kind == REFERENCE
        code = NUMBER_CODES.get(kind)
        self.numbers = struct.Struct(f"{count or 1}{code}") if code else None

    def read(self, owner: Object, shift: int = 0) -> Any:
        offset = self.offset + shift
        if self.is_reference:
            places = range(offset, offset + self.size, 8)
            items: Sequence[Any] = [owner._follow(place) for place in places]
        elif self.numbers:
            items = self.numbers.unpack(owner._read(offset, self.size))
        else:
            return owner._read(offset, self.size)
        return list(items) if self.count else items[0]


class TrailingArray:
    """Its fields are those of element 0, by their names after "rows[0]." or "" for "rows[0]"."""

    def __init__(self, offset: int, element_size: int) -> None:
        self.offset, self.element_size = offset, element_size
        self.fields: dict[str, Field] = {}

    def read(self, owner: Object) -> Any:
        length = owner._header()[1]
        if any(name or f.is_reference or f.numbers for name, f in self.fields.items()):
            return Elements(owner, self, length)
        return owner._read(self.offset, length * self.element_size)


class Elements(Sequence[Any]):
    """A trailing array. An element is a value or, if it is a struct, a dict of its fields."""

    def __init__(self, owner: Object, array: TrailingArray, length: int) -> None:
        self._owner, self._array, self._length = owner, array, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(self._length)[index]]
        shift = position(index, self._length) * self._array.element_size
        values = {name: f.read(self._owner, shift) for name, f in self._array.fields.items()}
        return values.get("", values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (list, tuple, Elements)):
            return NotImplemented
        return list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{self._length} elements>"


class Layout:
    def __init__(self, client: _shmgc.Client, type_id: int) -> None:
        name, version, size, array_name, element_size, fields = client.describe(type_id)
        array = TrailingArray(size, element_size)
        self.fields: dict[str, Field | TrailingArray] = {}
        for field_name, kind, offset, field_size, count in fields:
            field = Field(kind, offset, field_size, count)
            if offset < size:
                self.fields[field_name] = field
            else:
                array.fields[field_name.removeprefix(f"{array_name}[0]").lstrip(".")] = field
        if array_name:
            self.fields[array_name] = array
        self.type = ObjectType(name, version, tuple(self.fields))


def layout_of(item: Object) -> Layout:
    client, type_id = item._client, item._header()[0]
    layout: Layout | None = client.layouts.get(type_id)
    if layout is None:
        layout = client.layouts[type_id] = Layout(client, type_id)
    return layout


class Object(Proxy, _shmgc.ObjectBase):
    """An object of a C program's type. Read a field as node.value or node["value"].

    Two proxies are equal if they stand for the same object.
    """

    __slots__ = ()
    __iter__ = None

    def __getitem__(self, name: str) -> Any:
        return layout_of(self).fields[name].read(self)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"{type_of(self).name!r} has no field {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *type_of(self).fields]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Object):
            return NotImplemented
        return self._is(other)

    def _sketch(self, levels: int) -> str:
        kind = type_of(self)
        fields = (f"{name}={sketch(self[name], levels - 2)}" for name in kind.fields)
        return f"<{kind.name}: {sketch_all(fields, levels)}>"


def type_of(item: Object) -> ObjectType:
    """The name, the version and the names of the fields of an object's type."""
    if not isinstance(item, Object):
        raise TypeError(f"expected a shmgc.Object, not {type(item).__name__}")
    return layout_of(item).type
