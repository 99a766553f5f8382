# SPDX-License-Identifier: MIT
"""Channels and watches: time-outs, descriptors, the GIL and signals."""
import errno
import os
import resource
import select
import signal
import subprocess
import time

import pytest

import shmgc
from support import PATIENCE, control_c, eventually, fork, status_of, waiting


def is_readable(source):
    return bool(select.select([source], [], [], 0)[0])


def is_attached(name):
    """A read-only open joins an attachment for writing, if the process still has one."""
    with shmgc.Heap(name, read_only=True) as heap:
        return not shmgc._shmgc.client_of(heap.id).identity()[1]


def test_a_channel(heap):
    with heap.channel("jobs", capacity=3) as channel:
        assert not is_readable(channel)
        for tag, value in enumerate([None, {"a": [1]}, "text" * 9]):
            channel.send(value, tag=tag)
        with pytest.raises(TimeoutError):
            channel.send(4, timeout=0.01)
        heap.collect()
        assert is_readable(channel) and channel.receive(tag=1) == {"a": [1]}
        assert channel.receive() is None
        message = channel.receive_message()
        assert (message.value, message.tag) == ("text" * 9, 2)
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


@pytest.mark.parametrize("wait", ["receive", "send", "watch", "lock"])
def test_control_c_ends_a_wait(heap, wait):
    channel = heap.channel("c", capacity=1)
    channel.send("first")
    call = {"receive": lambda: channel.receive(tag=1, timeout=PATIENCE),
            "send": lambda: channel.send("second", timeout=PATIENCE),
            "watch": lambda: heap.roots.watch("r").wait(PATIENCE),
            "lock": lambda: [heap.lock("l").acquire(timeout=PATIENCE) for _ in range(2)]}[wait]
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
        with waiting(lambda: channel.receive(timeout=PATIENCE)) as (future,):
            action()
            return future.exception(PATIENCE / 2)

    channel = heap.channel("c")
    assert failure_after(channel.cancel).errno == errno.ECANCELED
    channel.resume()
    assert repr(failure_after(channel.close)) == "ValueError('the channel is closed')"
    channel = heap.channel("c")
    assert repr(failure_after(heap.close)) == "ValueError('the heap is closed')"


def test_closing_a_watch_ends_its_waits(heap):
    descriptors = len(os.listdir("/proc/self/fd"))
    watch = heap.roots.watch("r")
    with waiting(*[lambda: watch.wait(PATIENCE)] * 2) as futures:
        watch.close()
        for future in futures:
            assert repr(future.exception(PATIENCE / 2)) == "ValueError('the watch is closed')"
    assert len(os.listdir("/proc/self/fd")) == descriptors


def test_a_message_that_is_taken_as_the_heap_closes(named):
    def sender():
        eventually(lambda: "send" in steps)
        channel.send({"a": [1]})
        eventually(lambda: not len(channel))
        steps["taken"] = True

    channel, steps = named.channel("c"), named.map()
    name = named.name
    pid = fork(sender)
    with waiting(lambda: channel.receive(timeout=PATIENCE)) as (future,):
        steps["send"] = True
        deadline = time.monotonic() + PATIENCE
        while "taken" not in steps:  # with the GIL, so that the receive cannot return
            assert time.monotonic() < deadline
        assert not future.done()
        named.close()
    assert status_of(pid) == 0 and repr(future.exception()) == "ValueError('the heap is closed')"
    assert not is_attached(name)
    with shmgc.Heap(name) as heap:
        assert heap.channel("c").receive(timeout=0) == {"a": [1]}


def test_a_child_can_close_what_other_threads_were_waiting_on(named):
    def child():
        named.close()
        assert is_attached(name)
        watch.close()
        assert not is_attached(name)

    name, channel, watch = named.name, named.channel("c", capacity=1), named.roots.watch("r")
    channel.send("first")
    with watch, waiting(lambda: channel.receive(tag=1, timeout=PATIENCE),
                        lambda: channel.send(["second"], tag=1, timeout=PATIENCE),
                        lambda: watch.wait(PATIENCE)) as futures:
        status = status_of(fork(child))
        ended = [future.done() for future in futures]
        named.roots["r"] = channel.receive()
    assert status == 0 and not any(ended)
    assert [future.result() for future in futures] == [["second"], None, None]


def test_a_call_goes_on_in_the_child_that_it_forks(named):
    class Forker(list):
        def read(self, size):
            if self:
                return b""
            self.append(os.fork())
            return b"[1]"

    def parent():
        file = Forker()
        assert named.load_json(file) == [1]
        named.close()
        assert not is_attached(name) and (not file[0] or status_of(file[0]) == 0)

    name = named.name
    assert status_of(fork(parent)) == 0


def test_each_process_sees_every_change(heap):
    def see_one_change():
        assert is_readable(number)
        watch.wait(0)
        assert not is_readable(number)
        with pytest.raises(TimeoutError):
            watch.wait(0)

    def child():
        for _ in range(2):
            go.receive(timeout=PATIENCE)
            try:
                see_one_change()
            finally:
                done.send(None)

    go, done = heap.channel("go"), heap.channel("done")
    with heap.roots.watch("r") as watch:
        number = watch.fileno()
        heap.roots["r"] = "before the fork"
        pid = fork(child)
        see_one_change()
        go.send(None)
        done.receive(timeout=PATIENCE)
        heap.roots["r"] = "after it"
        go.send(None)
        assert status_of(pid) == 0
        see_one_change()
        assert status_of(fork(lambda: pytest.raises(TimeoutError, watch.wait, 0))) == 0


def test_a_dead_watch_does_not_keep_a_child_from_the_others(heap, named):
    def child():
        go.receive(timeout=PATIENCE)
        assert is_readable(number)

    go = heap.channel("go")
    with heap.roots.watch("r") as watch, named.roots.watch("r"):
        subprocess.run(["shmgc", "reset", named.name], check=True)
        number = watch.fileno()
        pid = fork(child)
        heap.roots["r"] = 1
        watch.wait(0)
        go.send(None)
        assert status_of(pid) == 0


@pytest.mark.module_only("a fork with one spare descriptor")
def test_a_child_without_descriptors_for_a_watch_misses_nothing(heap):
    def child():
        with pytest.raises(OSError) as failure:
            watch.wait(0)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert failure.value.errno == errno.EMFILE
        heap.roots["r"] = 1
        watch.wait(0)

    def parent():
        spare = os.dup(0)  # the only one, which the child's attachment takes
        os.close(spare)
        resource.setrlimit(resource.RLIMIT_NOFILE, (spare + 1, limits[1]))
        assert status_of(fork(child)) == 0

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with heap.roots.watch("r") as watch:
        assert status_of(fork(parent)) == 0
        watch.wait(0)
