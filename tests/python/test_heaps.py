# SPDX-License-Identifier: MIT
"""Opening and closing, threads, finalizers and the end of the interpreter."""
import collections
import gc
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import shmgc
from support import PATIENCE, cycles, eventually, fork, live_bytes, status_of


def test_stats_are_frozen_records(heap):
    stats = heap.stats()
    assert stats.limit_bytes == stats.max_size == 64 << 20 and stats.clients == 1
    assert stats.evictions == 0 and stats.damaged is False
    for record in stats, heap.cache(max_bytes="1M").stats():
        assert not isinstance(record, tuple)
        with pytest.raises(AttributeError):
            record.evictions = 1


def test_opening(named):
    assert named.stats().max_size == 64 << 20 and not named.read_only
    with pytest.raises(FileExistsError):
        shmgc.Heap(named.name, exclusive=True)
    for call in shmgc.Heap, shmgc.unlink:
        with pytest.raises(FileNotFoundError, match="absent"):
            call("absent")
    for name in "", "a\0b", "x" * 256:
        with pytest.raises(ValueError):
            shmgc.Heap(name, create=True)
    for size in "lots", "1.5", "G", -1, 0, "1K":
        with pytest.raises(ValueError):
            shmgc.Heap(max_size=size)
    for size in "2M", "2 MiB", "2048k", "0.001953125G", 2 << 20:
        assert shmgc.Heap(max_size=size).stats().max_size == 2 << 20
    for kind in shmgc.Dict, shmgc.Map, shmgc.Array:
        with pytest.raises(TypeError, match="from a heap"):
            kind()


@pytest.mark.module_only("root")
def test_rights(named):
    def reader():
        named.close()
        heap = shmgc.Heap(name, read_only=True)
        table = heap.map("table")
        assert memoryview(table["b"]) == b"x" and pickle.loads(pickle.dumps(table)) == table
        for change in table.clear, lambda: heap.put([1]), lambda: heap.roots.update(a=1):
            with pytest.raises(PermissionError, match="read-only"):
                change()
        heap.close()
        os.setuid(1234)
        with pytest.raises(PermissionError):
            shmgc.Heap(name)

    name = named.name
    named.map("table")["b"] = b"x"
    assert status_of(fork(reader)) == 0


def test_statistics_name_the_host(heap):
    assert heap.stats().host == ("daemon" if os.environ.get("SHMGC_SOCKET") else "module")


def test_closing_under_proxies(heap):
    data, table, channel = heap.put({"l": [1], "b": bytes(5000)}), heap.map(), heap.channel("c")
    items, row, blob = iter(data.items()), data["l"], data["b"]
    heap.close()
    for use in (lambda: data["l"], lambda: len(row), lambda: next(items), lambda: bytes(blob),
                lambda: table.incr(1), lambda: pickle.dumps(data), lambda: shmgc.to_python(data),
                lambda: shmgc.to_json(data), lambda: heap.put(1), lambda: heap.roots["a"],
                lambda: shmgc.Heap(max_size="1M").put([row]), channel.receive, heap.stats):
        with pytest.raises(ValueError, match="heap is closed"):
            use()
    assert heap.closed and repr(data) == "<shmgc.Dict of a closed heap>"


def test_two_opens_close_apart(named):
    kept = named.put(["kept"])
    again = shmgc.Heap(named.name)
    large = again.put([bytes(2**20)])
    again.close()
    assert kept == ["kept"] and live_bytes(named) < 2**16
    with pytest.raises(ValueError, match="closed"):
        named.put([large])


@pytest.mark.module_only("sysfs")
def test_a_heap_lasts_as_long_as_its_proxies():
    data = shmgc.Heap(max_size="1M").put(["alone"])
    directory = f"/sys/kernel/shmgc/heaps/{data.heap.id}"
    gc.collect()
    assert data == ["alone"] and os.path.exists(directory)
    del data
    eventually(lambda: not os.path.exists(directory))


def test_closing_from_inside_a_call(heap):
    class Closer(collections.UserList):
        def __iter__(self):
            heap.close()
            return iter([1])

    with pytest.raises(ValueError, match="closed"):
        heap.put([[1], Closer(), [2]])


def test_finalizers_may_use_the_heap(heap):
    class Litter:
        def __init__(self):
            self.loop, self.proxy = self, heap.put([1])

        def __del__(self):
            counts.incr("freed", self.proxy[0])
            heap.collect()

    counts, data = heap.map(), heap.put([{"a": [i]} for i in range(200)])
    thresholds = gc.get_threshold()
    try:
        for _ in range(10):
            gc.disable()
            Litter()
            gc.set_threshold(1, 10**6)
            gc.enable()
            assert shmgc.to_python(data)[19] == {"a": [19]}
    finally:
        gc.set_threshold(*thresholds)
    assert counts["freed"] == 10


def test_threads_fork_and_close_during_cycles():
    def work(number):
        with pytest.raises(ValueError, match="closed"):
            while True:
                table[number] = [number, bytes(70000), "x" * 100]
                passed_on.append(table[number])
                assert passed_on[-1][2] == "x" * 100 and memoryview(table[number][1])[-1] == 0
                rounds.release()

    heap = shmgc.Heap(max_size="4M")
    table, passed_on, rounds = heap.map(), collections.deque(maxlen=5), threading.Semaphore(0)
    with cycles(heap), ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work, number) for number in range(3)]
        try:
            for _ in range(3):
                assert all(rounds.acquire(timeout=PATIENCE) for _ in range(30))
                assert status_of(fork(lambda: table.incr("forks"))) == 0
            assert table["forks"] == 3 and heap.stats().cycles > 0
        finally:
            heap.close()
        assert [worker.result(PATIENCE) for worker in workers] == [None] * 3


def test_eviction(named, tmp_path):
    def victim():
        data = named.put([[1]])
        named.channel("c").send(None)
        eventually(lambda: os.path.exists(flag))
        with pytest.raises(OSError, match="evicted"):
            data[0]
        del data
        named.close()
        assert shmgc.Heap(name).roots["a"] == 1

    name, flag = named.name, tmp_path / "evicted"
    named.roots["a"] = 1
    pid = fork(victim)
    client = named.channel("c").receive_message(timeout=PATIENCE).source
    subprocess.run(["shmgc", "evict", name, str(client)], check=True)
    open(flag, "w").close()
    assert status_of(pid) == 0


WORKER = """
import pickle, subprocess, sys, shmgc
assert pickle.loads(bytes.fromhex(sys.argv[2])) == [1]
subprocess.run(["shmgc", "reset", sys.argv[1]], check=True)
shmgc.Heap(sys.argv[1]).roots["after"] = 2
"""


def test_a_worker_that_kept_no_proxy_can_come_back_after_a_reset(named):
    name, pickled = named.name, pickle.dumps(shmgc.share(named.put([1]))).hex()
    subprocess.run([sys.executable, "-c", WORKER, name, pickled], check=True)
    named.close()
    assert shmgc.Heap(name).roots["after"] == 2


SECOND_INTERPRETER = """
import shmgc, _testcapi
data = shmgc.Heap(max_size="1M").put([[1]])
assert _testcapi.run_in_subinterp("import shmgc") == -1
assert type(data[0]) is shmgc.List and data.heap.put(bytearray(b"a")) == b"a"
"""


def test_a_second_interpreter_is_refused():
    run = subprocess.run([sys.executable, "-c", SECOND_INTERPRETER], capture_output=True)
    assert run.returncode == 0 and b"ImportError" in run.stderr


EXIT = """
import threading, shmgc
heap = shmgc.Heap(max_size="4M")
data, channel, watch = heap.put({"b": bytes(2**17)}), heap.channel("c"), heap.roots.watch("r")
view = memoryview(data["b"])
loop = [data, view, iter(data)]
loop.append(loop)
def churn():
    while True:
        heap.put([bytes(100000)])
for target in churn, channel.receive, watch.wait:
    threading.Thread(target=target, daemon=True).start()
heap.collect()
"""


def test_the_interpreter_exits_with_everything_in_use():
    run = subprocess.run([sys.executable, "-X", "dev", "-c", EXIT], capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")


def test_reopening_raises_the_limit_and_never_lowers_it(named):
    def limit_after(**options):
        return shmgc.Heap(named.name, **options).stats().max_size >> 20

    assert limit_after(create=True) == 64
    assert limit_after(create=True, max_size="96M") == 96
    assert limit_after(max_size="128M") == 128
    assert limit_after(create=True, max_size="64M") == 128
    with pytest.raises(ValueError, match="its ceiling is 268435456"):
        limit_after(create=True, max_size="1G")
    with pytest.raises(PermissionError, match="raise the max_size .* read-only"):
        limit_after(read_only=True, max_size="200M")
    assert limit_after() == 128
