# SPDX-License-Identifier: MIT
"""What all proxies share: their heap, pickling and printing."""
from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from . import _shmgc, _tickets

if TYPE_CHECKING:
    from ._heap import Heap

P = TypeVar("P", bound="Proxy")

SHOWN_ITEMS = 8
SHOWN_LEVELS = 3
SHOWN_CHARACTERS = 60


class Proxy(_shmgc.ProxyBase):
    """A value that lies in a heap, and stays there at least as long as this object lasts."""

    __slots__ = ()

    @property
    def heap(self) -> Heap:
        """The heap that holds the value."""
        from ._heap import Heap
        return Heap._around(self._client)

    def __reduce__(self) -> tuple[Any, ...]:
        return _tickets.load, _tickets.contents(self._client, self._ticket(_tickets.linger_ms))

    def __copy__(self: P) -> P:
        return self

    def __deepcopy__(self: P, memo: object) -> P:
        return self.__copy__()

    def __repr__(self) -> str:
        if self._client.closed:
            return f"<shmgc.{type(self).__name__} of a closed heap>"
        return f"shmgc.{type(self).__name__}({self._sketch(SHOWN_LEVELS)})"

    def _sketch(self, levels: int) -> str:
        """The start of the contents, down to so many levels."""
        raise NotImplementedError


def sketch(value: object, levels: int) -> str:
    if isinstance(value, Proxy):
        return value._sketch(levels)
    if isinstance(value, (str, bytes)) and len(value) > SHOWN_CHARACTERS:
        return f"{value[:SHOWN_CHARACTERS]!r}..."
    return repr(value)


def sketch_all(parts: Iterable[str], levels: int) -> str:
    limit = SHOWN_ITEMS if levels > 0 else 0
    shown = list(islice(parts, limit + 1)) if levels >= 0 else [""]
    if len(shown) > limit:
        shown[limit] = "..."
    return ", ".join(shown)
