# SPDX-License-Identifier: MIT
"""Pickles, and proxies that cross between processes."""
import multiprocessing
import os
import pickle
import signal
from pathlib import Path

import pytest

import shmgc
from support import PATIENCE, eventually, fork, live_bytes, status_of
import workers


def test_pickles_name_only_what_the_abi_records(heap):
    record = (Path(__file__).parent / "../abi/record/python.txt").read_text()
    for thing in heap, heap.roots, heap.channel("c"), heap.map(), shmgc.share(heap.put([1])):
        load, arguments = thing.__reduce__()
        name = f"{load.__module__}.{load.__qualname__}"
        assert f"pickle {name}() needs = {len(arguments)} arguments" in record


def test_loading_a_channel_does_not_make_it(heap):
    channel = heap.channel("c")
    early, late = pickle.dumps(channel), pickle.dumps(channel)
    pickle.loads(early).send(1)
    assert channel.receive(timeout=0) == 1
    channel.unlink()
    with pytest.raises(FileNotFoundError):
        pickle.loads(late)


def test_a_reference_is_small_and_good_once(heap):
    table = heap.map()
    for stored in heap.put(range(5000)), heap.put(bytes(10**6)), table, table.snapshot():
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            pickled = pickle.dumps(shmgc.share(stored), protocol)
            assert len(pickled) < 200 or protocol == 0
            loaded = pickle.loads(pickled)
            assert loaded == stored and type(loaded) is type(stored) and loaded.heap == heap
        with pytest.raises(shmgc.StaleTicketError, match="only once"):
            pickle.loads(pickled)
    assert heap.stats().tickets == 0


def test_a_reference_keeps_its_value(heap):
    pickled = pickle.dumps(shmgc.share(heap.put([bytes(2**20)])))
    assert live_bytes(heap) >= 2**20
    assert pickle.loads(pickled) == [bytes(2**20)]
    assert live_bytes(heap) < 2**16


def test_a_reference_can_be_made_to_expire(heap):
    def child():
        shmgc.set_ticket_linger(0.05)
        heap.roots["pickle"] = pickle.dumps(shmgc.share(heap.put([1])))

    assert status_of(fork(child)) == 0
    eventually(lambda: heap.stats().tickets == 0)
    with pytest.raises(shmgc.StaleTicketError):
        pickle.loads(heap.roots["pickle"])


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_both_directions(heap, method):
    """The worker has ended by the time that its results are loaded."""
    context = multiprocessing.get_context(method)
    results, counts = context.SimpleQueue(), heap.map()
    data = heap.put({"large": bytes(2**22), "rows": [{"id": 7}]})
    before = heap.stats().allocated_bytes
    worker = context.Process(target=workers.answer,
                             args=(heap, data, counts, heap.channel("c"), results))
    worker.start()
    worker.join(PATIENCE)
    assert worker.exitcode == 0
    heap.collect()
    made, of_its_own = results.get()
    assert made == {"row": {"id": 7}, "large": bytes(2**22)} and made.heap == heap
    assert of_its_own == ["own"] and of_its_own.heap != heap
    assert counts == {"seen": 1} and heap.channel("c").receive(timeout=0) == [7]
    assert heap.stats().allocated_bytes - before < 2**21
    of_its_own.heap.close()


def test_a_child_keeps_what_its_parent_drops(heap):
    def child():
        heap.channel("go").receive(timeout=PATIENCE)
        assert held[0]["text"] == "x" * 2**20
        os.kill(os.getpid(), signal.SIGKILL)

    held = [heap.put({"text": "x" * 2**20})]
    pid = fork(child)
    held.clear()
    assert live_bytes(heap) >= 2**20
    heap.channel("go").send(None)
    assert status_of(pid) == -signal.SIGKILL
    eventually(lambda: live_bytes(heap) < 2**16)


def test_the_rights_of_a_pickle(named):
    def reader():
        named.close()
        view = shmgc.Heap(name, read_only=True).map("table")
        sink.send([pickle.dumps(view) for _ in range(2)])

    def worker():
        named.close()
        held = pickle.loads(read_only[0])
        assert pickle.loads(writable[0]).heap.read_only
        del held
        assert pickle.loads(read_only[1]).heap.read_only
        assert pickle.loads(writable[1]).incr("n") == 1

    name, table = named.name, named.map("table")
    source, sink = multiprocessing.Pipe(duplex=False)
    assert status_of(fork(reader)) == 0
    read_only, writable = source.recv(), [pickle.dumps(table) for _ in range(2)]
    assert status_of(fork(worker)) == 0 and table == {"n": 1}
