# SPDX-License-Identifier: MIT
"""Queues of values that the kernel holds."""
from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _shmgc
from ._units import patience

if TYPE_CHECKING:
    from ._heap import Heap


@dataclass(frozen=True)
class Message:
    value: Any
    tag: int
    source: int


def checked(tag: int) -> int:
    if not 0 <= tag < 2**31:
        raise ValueError(f"a tag must be from 0 to 2**31 - 1, not {tag}")
    return tag


class Channel:
    """A named, bounded queue. Heap.channel() opens one.

    A time-out is in seconds and raises TimeoutError. 0 does not wait, and None waits for ever.
    """

    def __init__(self, heap: Heap, name: str, raw: _shmgc.RawChannel) -> None:
        self._raw = raw
        self.heap = heap
        self.name = name

    def send(self, value: object, *, tag: int = 0, timeout: float | None = None) -> None:
        """Queue a value, waiting for room. A proxy is not copied."""
        self._raw.send(value, checked(tag), patience(timeout))

    def receive(self, *, tag: int | None = None, timeout: float | None = None) -> Any:
        """Take the oldest value, or the oldest with a tag, waiting for one."""
        return self._take(tag, timeout)[0]

    def receive_message(self, *, tag: int | None = None, timeout: float | None = None) -> Message:
        """As receive(), with the tag and the sender's id as a client."""
        return Message(*self._take(tag, timeout))

    def _take(self, tag: int | None, timeout: float | None) -> tuple[Any, int, int]:
        return self._raw.receive(_shmgc.ANY_TAG if tag is None else checked(tag), patience(timeout))

    def fileno(self) -> int:
        """A descriptor that is readable while a message waits, and writable while there is room."""
        return self._raw.fileno()

    def cancel(self) -> None:
        """Make this object's sends and receives raise OSError with ECANCELED, until resume()."""
        self._raw.cancel()

    def resume(self) -> None:
        self._raw.resume()

    def unlink(self) -> None:
        """Remove the name. The channel keeps its messages until nobody has it open."""
        self.heap._client.unlink_channel(self.name)

    def close(self) -> None:
        """Threads that are waiting get ValueError. The messages stay in the channel."""
        self._raw.close()

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.heap, self.name)

    def __repr__(self) -> str:
        return f"<shmgc.Channel {self.name!r}>"


def load(heap: Heap, name: str) -> Channel:
    """For pickles. Making the channel again would leave the two ends on different queues."""
    return Channel(heap, name, heap._client.open_channel(name, 0, False))
