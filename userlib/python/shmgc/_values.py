# SPDX-License-Identifier: MIT
"""Immutable lists, tuples, dictionaries and sets."""
from __future__ import annotations

from collections import abc
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import _shmgc, _tagged
from ._proxy import COMPARISONS, Proxy, Value, View, methods, operators, sketch, sketch_all

ABSENT = object()
SET_OPERATORS = "and or sub xor"


def is_numpy_scalar(value: object) -> bool:
    """One compares itself with each item of a plain sequence, but leaves that to a proxy."""
    return _tagged.is_of(value, "numpy", "generic")


class Items(Value, _shmgc.ListBase, Sequence[Any]):
    """What lists and tuples share."""

    __slots__ = ()

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, self.__class__):
            return self._plain() == other if is_numpy_scalar(other) else NotImplemented
        if self._is(other):
            return True
        return len(self) == len(other) and all(a == b for a, b in zip(self, other))

    def __ne__(self, other: object) -> Any:
        return self._plain() != other if is_numpy_scalar(other) else object.__ne__(self, other)

    def _sketch(self, levels: int) -> str:
        return "[" + sketch_all((sketch(item, levels - 1) for item in self), levels) + "]"


@operators("add mul", COMPARISONS, mutable=True)
class List(Items):
    """A list in a heap. Slices, sums and copies are plain lists."""

    __slots__ = ()
    _poses_as = list

    def copy(self) -> list[Any]:
        return list(self)

    _plain = copy


@operators("add mul", COMPARISONS)
class Tuple(Items):
    """A long tuple in a heap. A short one is read as a plain tuple."""

    __slots__ = ()
    _poses_as = tuple

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return tuple(found) if isinstance(index, slice) else found

    def __hash__(self) -> int:
        return hash(tuple(self))

    def _plain(self) -> tuple[Any, ...]:
        return tuple(self)


class TableView(View, abc.MappingView):
    __slots__ = ()
    _mapping: Table
    _name: str

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._plain())

    def __repr__(self) -> str:
        return repr(self._plain())

    def _plain(self) -> Any:
        return getattr(self._mapping._plain(), self._name)()


@operators(SET_OPERATORS)
class TableKeys(TableView, abc.KeysView[Any]):
    __slots__ = ()
    _name = "keys"

    def __iter__(self) -> Iterator[Any]:
        return iter(self._mapping)


class TableValues(TableView, abc.ValuesView[Any]):
    __slots__ = ()
    _name = "values"

    def __iter__(self) -> Iterator[Any]:
        return self._mapping._values()

    def __contains__(self, value: object) -> bool:
        return any(item == value for item in self)


@operators(SET_OPERATORS)
class TableItems(TableView, abc.ItemsView[Any, Any]):
    __slots__ = ()
    _name = "items"

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._mapping._items()

    def __contains__(self, item: object) -> bool:
        return isinstance(item, tuple) and len(item) == 2 and super().__contains__(item)


@operators("or")
class Table(Proxy, _shmgc.TableBase, Mapping[Any, Any]):
    """What dictionaries, maps and snapshots share."""

    __slots__ = ()
    _poses_as = dict

    def keys(self) -> abc.KeysView[Any]:
        return TableKeys(self)

    def values(self) -> abc.ValuesView[Any]:
        return TableValues(self)

    def items(self) -> abc.ItemsView[Any, Any]:
        return TableItems(self)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(list(self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        if self._is(other):
            return True
        frozen = self._frozen()
        if len(frozen) != len(other):
            return False
        for key, mine in frozen._items():
            theirs = other.get(key, ABSENT)
            if theirs is ABSENT or not mine == theirs:
                return False
        return True

    def __ior__(self, other: Any) -> Any:
        self.update(other)  # type: ignore[attr-defined]
        return self

    def __str__(self) -> str:
        return str(_shmgc.to_python(self))

    def _plain(self) -> dict[Any, Any]:
        return dict(self._items())

    def _sketch(self, levels: int) -> str:
        pairs = (f"{sketch(key, 0)}: {sketch(value, levels - 1)}" for key, value in self._items())
        return "{" + sketch_all(pairs, levels) + "}"


@operators("or", mutable=True)
class FrozenTable(Table, Value):
    """What dictionaries and snapshots share."""

    __slots__ = ()

    def copy(self) -> dict[Any, Any]:
        return self._plain()


class Dict(FrozenTable):
    """A dictionary in a heap, with its keys in their original order."""

    __slots__ = ()


@operators(SET_OPERATORS, COMPARISONS + " eq")
@methods("copy difference intersection isdisjoint issubset issuperset symmetric_difference union")
class Members(Value, _shmgc.SetBase, abc.Set[Any]):
    """What sets and frozen sets share. `in` reads in place, and the other operations copy."""

    __slots__ = ()

    def __contains__(self, item: object) -> bool:
        return super().__contains__(frozenset(item) if isinstance(item, set) else item)

    def _plain(self) -> Any:
        return self.__class__(self)


@operators(SET_OPERATORS, mutable=True)
class Set(Members):
    """A set in a heap."""

    __slots__ = ()
    _poses_as = set


class FrozenSet(Members):
    """A frozenset in a heap."""

    __slots__ = ()
    _poses_as = frozenset

    def __hash__(self) -> int:
        return hash(self._plain())
