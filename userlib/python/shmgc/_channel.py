# SPDX-License-Identifier: MIT
"""Queues of values that the kernel holds."""
from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _shmgc
from ._awaiting import Source, interrupt, persist
from ._shmgc import Job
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


class Channel(_shmgc.ChannelBase):
    """A named, bounded queue. Heap.channel() opens one.

    A time-out is in seconds and raises TimeoutError. 0 does not wait, and None waits for ever.
    """

    heap: Heap
    name: str
    _message = Message  # for ChannelBase, which has receive(), receive_message() and take()

    @classmethod
    def _open(cls, heap: Heap, name: str, capacity: int, *, create: bool) -> Channel:
        channel = heap._client.open_channel(cls, name, capacity, create)
        channel.heap, channel.name = heap, name
        return channel

    @staticmethod
    def _select(tag: int | None, timeout: float | None) -> tuple[int, int]:
        return _shmgc.ANY_TAG if tag is None else checked(tag), patience(timeout)

    def _source(self, tag: int | None, *, writable: bool = False) -> Source:
        number = self._select(tag, None)[0]
        return Source((self, self.heap._client), lambda: self._poller(number), number, writable)

    def send(self, value: object, *, tag: int = 0, timeout: float | None = None) -> None:
        """Queue a value, waiting for room. A proxy is not copied."""
        self._send(value, checked(tag), patience(timeout))

    async def send_async(self, value: object, *, tag: int = 0,
                         timeout: float | None = None) -> None:
        """As send(), for asyncio. If it is cancelled, nothing was sent."""
        checked(tag)
        stored = self.heap.put(value)
        await persist(lambda: self.send(stored, tag=tag, timeout=0),
                      self._source(None, writable=True), timeout)

    async def receive_async(self, *, tag: int | None = None, timeout: float | None = None) -> Any:
        """As receive(), for asyncio. If it is cancelled, the message stays in the channel."""
        return await persist(lambda: self.receive(tag=tag, timeout=0), self._source(tag), timeout)

    async def receive_message_async(self, *, tag: int | None = None,
                                    timeout: float | None = None) -> Message:
        return await persist(lambda: self.receive_message(tag=tag, timeout=0), self._source(tag),
                             timeout)

    async def take_async(self, *, tag: int | None = None, timeout: float | None = None) -> Job:
        return await persist(lambda: self.take(tag=tag, timeout=0), self._source(tag), timeout)

    def __len__(self) -> int:
        """How many messages are queued."""
        return self._count()[0]

    def __bool__(self) -> bool:
        """An empty channel is still a channel."""
        return True

    def unfinished(self) -> int:
        """How many messages are queued, or taken by any process and not yet acknowledged."""
        return sum(self._count())

    def fileno(self) -> int:
        """A descriptor that is readable while a message waits, and writable while there is room."""
        return self._fileno()

    def cancel(self) -> None:
        """Make this object's sends and receives raise OSError with ECANCELED, until resume()."""
        self._cancel()
        interrupt(self)

    def resume(self) -> None:
        self._resume()

    def unlink(self) -> None:
        """Remove the name. The channel keeps its messages until nobody has it open."""
        self.heap._client.unlink_channel(self.name)

    def close(self) -> None:
        """Threads and tasks that are waiting get ValueError. The messages stay in the channel."""
        self._close()
        interrupt(self)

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
    return Channel._open(heap, name, 0, create=False)
