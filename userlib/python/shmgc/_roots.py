# SPDX-License-Identifier: MIT
"""A heap's named values, and waiting for them to change."""
from __future__ import annotations

import errno
from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

from . import _shmgc
from ._awaiting import Source, duplicate, interrupt, persist
from ._units import patience
from ._values import ABSENT

if TYPE_CHECKING:
    from ._heap import Heap


class Watch:
    """Notices each time that a root is set. It keeps the heap open until it is closed."""

    def __init__(self, raw: _shmgc.RawWatch) -> None:
        self._raw = raw

    def fileno(self) -> int:
        """A descriptor that is readable until wait() has taken note of a change."""
        return self._raw.fileno()

    def wait(self, timeout: float | None = None) -> None:
        """Return once the root has been set since the last call, or raise TimeoutError."""
        if not self._raw.wait(patience(timeout)):
            raise TimeoutError(errno.ETIMEDOUT, "the root has not changed")

    async def wait_async(self, timeout: float | None = None) -> None:
        """As wait(), for asyncio. If it is cancelled, the next wait sees the change."""
        source = Source((self,), lambda: duplicate(self.fileno()))
        await persist(lambda: self.wait(0), source, timeout)

    def close(self) -> None:
        """Threads and tasks that are waiting get ValueError."""
        self._raw.close()
        interrupt(self)

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Roots(MutableMapping[str, Any]):
    """The values that belong to the heap itself, by name. They outlive every process."""

    def __init__(self, heap: Heap) -> None:
        self._heap = heap
        self._client = heap._client

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str) or not name:
            raise KeyError(name)
        return self._client.get_root(name)

    def __setitem__(self, name: str, value: object) -> None:
        self._client.set_root(name, value, False)

    def __delitem__(self, name: str) -> None:
        try:
            self._client.unlink_root(name)
        except FileNotFoundError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        """A root that has been made but never set is left out."""
        return (name for name in self._client.root_names() if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def setdefault(self, name: str, default: object = None) -> Any:
        """Return a root's value, setting it first if need be. One process wins."""
        while (value := self.get(name, ABSENT)) is ABSENT:
            self._client.set_root(name, default, True)
        return value

    def watch(self, name: str) -> Watch:
        """Watch a root from now on. It need not exist yet, unless the heap is read-only."""
        return Watch(self._client.watch(name))

    def __reduce__(self) -> tuple[Any, ...]:
        return Roots, (self._heap,)

    def __repr__(self) -> str:
        return f"<shmgc.Roots {'of a closed heap' if self._client.closed else sorted(self)}>"
