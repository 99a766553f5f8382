# SPDX-License-Identifier: MIT
"""Reading an ordered map, or its snapshot, in the order of its keys."""
from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import _shmgc
from ._values import Table

CHUNK = 128

Limit = tuple[object, ...]


def limit(key: object) -> Limit:
    return () if key is None else (key,)


def range_flags(reverse: bool, inclusive: tuple[bool, bool]) -> int:
    return ((_shmgc.REVERSE if reverse else 0) | (0 if inclusive[0] else _shmgc.EXCLUDE_MIN)
            | (0 if inclusive[1] else _shmgc.EXCLUDE_MAX))


def all_keys(snapshot: Table, low: Limit, high: Limit, prefix: Limit, flags: int) -> Iterator[Any]:
    while True:
        keys = _shmgc.keys_in_range(snapshot, low, high, prefix, flags, CHUNK)
        yield from keys
        if len(keys) < CHUNK:
            return
        if flags & _shmgc.REVERSE:
            high, flags = (keys[-1],), flags | _shmgc.EXCLUDE_MAX
        else:
            low, flags = (keys[-1],), flags | _shmgc.EXCLUDE_MIN


class Ranges(Table):
    """Each loop sees the entries as they were when its call was made."""

    __slots__ = ()

    def irange(self, minimum: object = None, maximum: object = None, reverse: bool = False, *,
               inclusive: tuple[bool, bool] = (True, True),
               prefix: str | bytes | None = None) -> Iterator[Any]:
        """The keys from `minimum` to `maximum` that begin with `prefix`. None is no limit."""
        where = limit(minimum), limit(maximum), limit(prefix), range_flags(reverse, inclusive)
        # A short range is read in one step, and needs no snapshot.
        keys = _shmgc.keys_in_range(self, *where, CHUNK)
        return iter(keys) if len(keys) < CHUNK else all_keys(self._frozen(), *where)

    def irange_items(self, minimum: object = None, maximum: object = None, reverse: bool = False,
                     *, inclusive: tuple[bool, bool] = (True, True),
                     prefix: str | bytes | None = None) -> Iterator[tuple[Any, Any]]:
        """The same keys, each with its value."""
        snapshot = self._frozen()
        keys = snapshot.irange(minimum, maximum, reverse, inclusive=inclusive, prefix=prefix)
        return ((key, snapshot[key]) for key in keys)

    def __reversed__(self) -> Iterator[Any]:
        return self.irange(reverse=True)

    def first(self) -> tuple[Any, Any]:
        """The entry with the least key. KeyError if there is none."""
        return self._end(False)

    def last(self) -> tuple[Any, Any]:
        """The entry with the greatest key. KeyError if there is none."""
        return self._end(True)

    def _end_key(self, last: bool) -> list[Any]:
        return _shmgc.keys_in_range(self, (), (), (), _shmgc.REVERSE if last else 0, 1)

    def _end(self, last: bool) -> tuple[Any, Any]:
        snapshot = self._frozen()
        for key in snapshot._end_key(last):
            return key, snapshot[key]
        raise KeyError("the map is empty")
