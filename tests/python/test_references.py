# SPDX-License-Identifier: MIT
"""How long references last, and what happens when one cannot be loaded."""
import gc
import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import pytest

import shmgc
from shmgc import _shmgc
from support import PATIENCE, eventually, fork, live_bytes, status_of
import workers

context = multiprocessing.get_context("fork")


@pytest.fixture
def no_linger(monkeypatch):
    """Without it, the tests would have to wait half a minute to see what outlasts its maker."""
    monkeypatch.setattr(_shmgc, "LINGER_MS", 0)


def test_a_plain_pickle_holds_the_data(heap):
    table = heap.map()
    plain = {"rows": [1, (2,) * 100, {3}], "data": bytes(5000)}
    pickled = pickle.dumps(heap.put(plain))
    assert b"shmgc" not in pickled and pickled == pickle.dumps(heap.put(plain))
    assert pickle.loads(pickled) == pickle.loads(pickled) == plain and heap.stats().tickets == 0
    pickle.loads(pickle.dumps(heap.put({"table": table})))["table"]["a"] = 1
    assert table == {"a": 1}


def test_a_result_outlasts_its_worker(heap, no_linger):
    def work():
        results.put(heap.put([1]))
        heap.roots["shared"] = pickle.dumps(shmgc.share(heap.put([2])))

    results = context.SimpleQueue()
    assert status_of(fork(work)) == 0
    eventually(lambda: heap.stats().clients == 1)
    heap.collect()
    assert results.get() == [1] and pickle.loads(heap.roots["shared"]) == [2]


def test_another_program_does_not_keep_a_killed_ones_references(heap, no_linger):
    def program():
        multiprocessing.current_process().authkey = b"another"
        queue = context.SimpleQueue()
        queue.put(heap.put([1]))
        assert heap.stats().tickets == 1
        os.kill(os.getpid(), signal.SIGKILL)

    assert status_of(fork(program)) == -signal.SIGKILL
    eventually(lambda: heap.stats().tickets == 0)


def test_a_pool_that_is_left_early(heap):
    with context.Pool(1) as pool:
        pool.apply_async(signal.pause)
        for _ in range(5):
            pool.apply_async(len, (heap.put([bytes(2**20)]),))
        eventually(lambda: heap.stats().tickets == 5)
    del pool
    eventually(lambda: gc.collect() >= 0 and heap.stats().tickets == 0)
    assert live_bytes(heap) < 2**16


def test_results_that_nobody_reads(heap):
    results = context.SimpleQueue()
    assert status_of(fork(lambda: results.put(heap.put([1])))) == 0
    assert heap.stats().tickets == 1
    results.close()
    assert heap.stats().tickets == 0


def test_a_submit_that_fails(heap):
    with ProcessPoolExecutor(1, context) as pool:
        with pytest.raises(TypeError, match="lock"):
            pool.submit(max, heap.put([1]), threading.Lock()).result(PATIENCE)
        assert heap.stats().tickets == 0
        assert pool.submit(workers.type_name, heap.put([1])).result(PATIENCE) == "List"


@pytest.mark.parametrize("duplex", [False, True])
@pytest.mark.parametrize("noticed_by", ["send", "close"])
def test_a_reader_that_is_killed(heap, duplex, noticed_by):
    source, sink = context.Pipe(duplex)
    reader = fork(signal.pause)
    sink.send(heap.put([1]))
    source.close()
    assert heap.stats().tickets == 1
    os.kill(reader, signal.SIGKILL)
    status_of(reader)
    if noticed_by == "send":
        with pytest.raises(ConnectionError):
            sink.send(heap.put([2]))
    else:
        sink.close()
    assert heap.stats().tickets == 0


@pytest.mark.parametrize("duplex", [False, True])
def test_a_sender_that_closes_first(heap, duplex):
    source, sink = context.Pipe(duplex)
    sink.send(heap.put([1]))
    sink.close()
    assert source.recv() == [1]
    with pytest.raises(EOFError):
        source.recv()


def test_a_failure_to_load_reaches_the_caller(heap):
    channel = heap.channel("gone")
    channel.unlink()
    with context.Pool(1) as pool:
        with pytest.raises(FileNotFoundError):
            pool.apply_async(getattr, (channel, "name")).get(PATIENCE)
        result = pool.apply_async(workers.unlinked_channel, (heap,)).get(PATIENCE)
        with pytest.raises(FileNotFoundError):
            result.name
        assert pool.apply_async(sum, (heap.put([1, 2]),)).get(PATIENCE) == 3


def test_handles_close_apart(heap):
    table = heap.map()
    first, second, data = (pickle.loads(pickle.dumps(each)) for each in (heap, heap.roots, table))
    first.close()
    data["a"] = second["a"] = 1
    data.heap.close()
    assert table == {"a": 1} == second and first == heap and not heap.closed


def test_a_reader_beside_a_writer(named):
    named.map("table")["a"] = 1
    with shmgc.Heap(named.name, read_only=True) as reader:
        table = reader.map("table")
        assert reader.read_only and table == {"a": 1}
        assert pickle.loads(pickle.dumps(table)).heap.read_only
        for change in (table.clear, table.copy, reader.map, reader.roots.clear,
                       lambda: table.incr("a"), lambda: table.pop("a"), lambda: reader.put([1]),
                       lambda: table.update(a=2), lambda: table.__delitem__("a"),
                       lambda: table.apply(delete=["a"]), lambda: reader.resize("65M"),
                       lambda: reader.cache(max_bytes="1M"), lambda: reader.roots.update(a=table)):
            with pytest.raises(PermissionError, match="read-only"):
                change()
    assert named.map("table").incr("a") == 2
