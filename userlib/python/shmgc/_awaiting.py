# SPDX-License-Identifier: MIT
"""Waiting in asyncio.

A coroutine repeats a call that does not wait, and in between awaits a descriptor. It has taken
nothing while it is suspended, so cancelling it loses nothing.
"""
from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from ._units import FOREVER, patience

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    """What to await. Tasks whose sources are equal share one descriptor.

    `open` makes that descriptor, which is closed after use. interrupt() takes one of `owners`.
    """

    owners: tuple[object, ...]
    open: Callable[[], int] = field(compare=False)
    tag: int = 0
    writable: bool = False


def duplicate(fd: int) -> int:
    """Descriptors 0 to 2 are the program's even while they are closed."""
    return fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3)


class Poller:
    """One loop's tasks that await one source. It wakes them all, once."""

    def __init__(self, loop: asyncio.AbstractEventLoop, source: Source) -> None:
        self.loop, self.source = loop, source
        self.futures: dict[asyncio.Future[None], None] = {}  # a set, in order of arrival
        self.fd = source.open()
        try:
            (loop.add_writer if source.writable else loop.add_reader)(self.fd, self.finish)
        except BaseException:
            os.close(self.fd)
            raise
        pollers[loop, source] = self

    def finish(self) -> None:
        if pollers.get((self.loop, self.source)) is not self:
            return
        del pollers[self.loop, self.source]
        (self.loop.remove_writer if self.source.writable else self.loop.remove_reader)(self.fd)
        os.close(self.fd)
        for future in self.futures:
            wake(future)


pollers: dict[tuple[asyncio.AbstractEventLoop, Source], Poller] = {}
interruptions = 0


def wake(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def interrupt(owner: object) -> None:
    """Make the tasks that await something of `owner` repeat their calls. Any thread may."""
    global interruptions
    interruptions += 1
    for poller in pollers.copy().values():
        if any(each is owner for each in poller.source.owners):
            with contextlib.suppress(RuntimeError):  # its loop is closed
                poller.loop.call_soon_threadsafe(poller.finish)


def forget_inherited() -> None:
    """In a child of fork(). The loops are the parent's, so they are left alone."""
    while pollers:
        os.close(pollers.popitem()[1].fd)


async def persist(attempt: Callable[[], T], source: Source, timeout: float | None) -> T:
    """Repeat `attempt` whenever `source` is ready, while it raises TimeoutError and time lasts."""
    import asyncio  # slow to import, and most programs never need it

    loop = asyncio.get_running_loop()
    nanoseconds = patience(timeout)
    deadline = None if nanoseconds == FOREVER else loop.time() + nanoseconds / 10**9
    while True:
        seen = interruptions
        try:
            return attempt()
        except TimeoutError:
            if deadline is not None and loop.time() >= deadline:
                raise

        poller = pollers.get((loop, source)) or Poller(loop, source)
        ready = loop.create_future()
        poller.futures[ready] = None
        timer = None if deadline is None else loop.call_at(deadline, wake, ready)
        try:
            if seen == interruptions:  # or another thread's interrupt() may have missed the poller
                await ready
        finally:
            if timer:
                timer.cancel()
            del poller.futures[ready]
            if not poller.futures:
                poller.finish()


os.register_at_fork(after_in_child=forget_inherited)
