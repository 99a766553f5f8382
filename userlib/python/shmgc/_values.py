# SPDX-License-Identifier: MIT
"""Immutable lists and dictionaries."""
from __future__ import annotations

from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from typing import Any

from . import _shmgc
from ._proxy import Proxy, sketch, sketch_all

ABSENT = object()


class List(Proxy, _shmgc.ListBase, Sequence[Any]):
    """A list in a heap. It equals a list or a tuple of equal items, and a slice is a list."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (list, tuple, List)):
            return NotImplemented
        if self._is(other):
            return True
        if len(self) != len(other):
            return False
        for mine, theirs in zip(self, other):
            if not mine == theirs:
                return False
        return True

    def _sketch(self, levels: int) -> str:
        return "[" + sketch_all((sketch(item, levels - 1) for item in self), levels) + "]"


class TableValues(ValuesView[Any]):
    __slots__ = ()
    _mapping: Table

    def __iter__(self) -> Iterator[Any]:
        return self._mapping._values()

    def __contains__(self, value: object) -> bool:
        return any(item == value for item in self)


class TableItems(ItemsView[Any, Any]):
    __slots__ = ()
    _mapping: Table

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._mapping._items()


class Table(Proxy, _shmgc.TableBase, Mapping[Any, Any]):
    """What dictionaries, maps and snapshots share."""

    __slots__ = ()

    def values(self) -> ValuesView[Any]:
        return TableValues(self)

    def items(self) -> ItemsView[Any, Any]:
        return TableItems(self)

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

    def _sketch(self, levels: int) -> str:
        pairs = (f"{sketch(key, 0)}: {sketch(value, levels - 1)}" for key, value in self._items())
        return "{" + sketch_all(pairs, levels) + "}"


class Dict(Table):
    """A dictionary in a heap. Its keys are strings and integers, in their original order."""

    __slots__ = ()
