# SPDX-License-Identifier: MIT
"""Channels and watches: time-outs, descriptors, the GIL and signals."""
import errno
import select
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import PATIENCE, control_c, fork, status_of


def is_readable(source):
    return bool(select.select([source], [], [], 0)[0])


def test_a_channel(heap):
    with heap.channel("jobs", capacity=3) as channel:
        assert not is_readable(channel)
        for tag, value in enumerate([None, {"a": [1]}, "text" * 9]):
            channel.send(value, tag=tag)
        with pytest.raises(TimeoutError):
            channel.send(4, timeout=0.01)
        heap.collect()
        assert is_readable(channel) and channel.receive(tag=1) == {"a": [1]}
        assert channel.receive() is None and channel.receive_message()[:2] == ("text" * 9, 2)
        for timeout in 0, 0.05:
            start = time.monotonic()
            with pytest.raises(TimeoutError):
                channel.receive(timeout=timeout)
            assert time.monotonic() - start >= timeout
        for bad in dict(tag=-1), dict(timeout=-1), dict(timeout=float("nan")):
            with pytest.raises(ValueError):
                channel.receive(**bad)
        channel.send("left behind")
        channel.unlink()
        assert not is_readable(heap.channel("jobs"))
    with pytest.raises(ValueError, match="channel is closed"):
        channel.send(1)


def test_a_watch(heap):
    with heap.roots.watch("config") as watch:
        assert "config" not in heap.roots and list(heap.roots) == [] and not is_readable(watch)
        with pytest.raises(TimeoutError):
            watch.wait(0.01)
        pid = fork(lambda: heap.roots.update(config={"v": 2}))
        watch.wait(PATIENCE)
        assert heap.roots["config"] == {"v": 2} and status_of(pid) == 0
    with heap.roots.watch("config") as watch:
        heap.roots["config"] = 3
        assert is_readable(watch)
        watch.wait(0)
        assert not is_readable(watch)
    with pytest.raises(ValueError, match="watch is closed"):
        watch.wait()


@pytest.mark.parametrize("wait", ["receive", "send", "watch"])
def test_control_c_ends_a_wait(heap, wait):
    channel = heap.channel("c", capacity=1)
    channel.send("first")
    call = {"receive": lambda: channel.receive(tag=1, timeout=PATIENCE),
            "send": lambda: channel.send("second", timeout=PATIENCE),
            "watch": lambda: heap.roots.watch("r").wait(PATIENCE)}[wait]
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), control_c():
        call()
    assert time.monotonic() - start < PATIENCE
    assert channel.receive() == "first" and not is_readable(channel)


def test_a_wait_goes_on_after_a_handler(heap):
    channel = heap.channel("c")
    previous = signal.signal(signal.SIGALRM, lambda *_: channel.send(["from the handler"]))
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    assert channel.receive(timeout=PATIENCE) == ["from the handler"]
    signal.signal(signal.SIGALRM, previous)


def test_ending_the_wait_of_another_thread(heap):
    def failure_after(action):
        waiting = pool.submit(channel.receive, timeout=PATIENCE)
        time.sleep(0.1)
        action()
        return waiting.exception(PATIENCE / 2)

    with ThreadPoolExecutor(1) as pool:
        channel = heap.channel("c")
        assert failure_after(channel.cancel).errno == errno.ECANCELED
        channel.resume()
        assert repr(failure_after(channel.close)) == "ValueError('the channel is closed')"
        channel = heap.channel("c")
        assert repr(failure_after(heap.close)) == "ValueError('the heap is closed')"
