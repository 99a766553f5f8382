# SPDX-License-Identifier: MIT
"""Pickles, which hold tickets."""
from __future__ import annotations

import errno
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from . import _shmgc
from ._units import to_nanoseconds

T = TypeVar("T")

linger_ms = _shmgc.LINGER_MS

# A pool's worker drops its proxies after each task. Without this it would have to attach to the
# heap again for the next, and fault all its pages in again.
received: deque[_shmgc.Client] = deque(maxlen=2)


def set_ticket_linger(seconds: float) -> None:
    """Set how long the pickles that this process makes from now on stay good after it ends."""
    global linger_ms
    linger_ms = min(to_nanoseconds(seconds, "the linger time") // 10**6, 2**32 - 1)


def attaching(attach: Callable[[], T]) -> T:
    """Call attach, and again if an attachment that only `received` keeps may be in the way."""
    try:
        return attach()
    except OSError as error:
        if error.errno not in (errno.ENOTCONN, errno.EBUSY) or not received:
            raise
    received.clear()
    return attach()


def forget_read_only(heap_id: int) -> None:
    """A process attaches only once, so a read-only attachment has to end before it can write."""
    for client in tuple(received):
        with suppress(ValueError):  # it is closed, or another thread has removed it
            if client.identity() == (heap_id, True):
                received.remove(client)


def contents(client: _shmgc.Client, ticket: bytes) -> tuple[bytes, bool]:
    """What a pickle holds: the arguments of redeem()."""
    return ticket, not client.identity()[1]


def redeem(ticket: bytes, writable: bool) -> tuple[_shmgc.Client, Any]:
    if writable and received:
        forget_read_only(int.from_bytes(ticket[:8], sys.byteorder))
    client, is_new, value = attaching(lambda: _shmgc.redeem(ticket))
    if is_new:
        received.append(client)
    return client, value


def load(ticket: bytes, writable: bool) -> Any:
    return redeem(ticket, writable)[1]
