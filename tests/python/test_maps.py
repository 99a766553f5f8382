# SPDX-License-Identifier: MIT
"""Maps, caches and roots."""
import _testcapi
import copy
import math
import time
from collections.abc import MutableMapping

import pytest

import shmgc
from support import cycles, eventually, fork, status_of


@pytest.fixture(params=["map", "sorted", "cache", "roots"])
def table(request, heap):
    return {"map": heap.map, "sorted": heap.sorted_map,
            "cache": lambda: heap.cache(max_bytes="1M"),
            "roots": lambda: heap.roots}[request.param]()


def failing_allocation(allowed, function):
    try:
        _testcapi.set_nomemory(allowed, allowed + 1)
        return function()
    except MemoryError:
        return MemoryError
    finally:
        _testcapi.remove_mem_hooks()


def test_each_is_a_mutable_mapping(table):
    assert isinstance(table, MutableMapping) and not table
    table["a"] = {"b": [1]}
    table.update({"none": None}, c=3)
    assert table == {"a": {"b": [1]}, "none": None, "c": 3} and len(table) == 3
    assert "none" in table and "x" not in table and 1.5 not in table
    assert (table.setdefault("c", 4), table.setdefault("d", [4])) == (3, [4])
    assert (table.pop("c"), table.pop("c", 0)) == (3, 0)
    del table["none"]
    for operation in table.__getitem__, table.__delitem__, table.pop:
        with pytest.raises(KeyError, match="none"):
            operation("none")
    with pytest.raises(TypeError, match="object"):
        table[object()] = 0
    with pytest.raises(TypeError, match=r"object.*, at value\[0\]"):
        table["a"] = [object()]
    assert sorted(table.items()) == [("a", {"b": [1]}), ("d", [4])]
    assert table.popitem()[0] not in table
    table.clear()
    with pytest.raises(KeyError):
        table.popitem()


def test_counters_and_conditions(heap):
    table = heap.map()
    assert (table.incr("n"), table.incr("n", -5), table.incr(b"n", 2**63 - 1)) == (1, -4, 2**63 - 1)
    with pytest.raises(OverflowError):
        table.incr(b"n")
    assert table.add("k", [1]) and not table.add("k", [2])
    with pytest.raises(TypeError):
        table.incr("k")
    assert not table.compare_and_set("k", [2], None) and table.compare_and_set("k", [1], None)
    assert not table.compare_and_set("absent", None, 1)
    with pytest.raises(ValueError, match="65535"):
        table["k" * 65536] = 1
    assert table == {"n": -4, b"n": 2**63 - 1, "k": None}


def test_changes_are_made_as_one(heap):
    table = heap.map()
    table.update(a=1, b=2)
    changes = dict(put={"c": [3]}, incr={"a": 10}, delete=["b"])
    assert not table.apply(expect={"b": 0}, **changes) and not table.apply(absent=["b"], **changes)
    with pytest.raises(TypeError):
        table.apply(put={"c": "text"}, incr={"c": 1})
    assert table == {"a": 1, "b": 2}
    assert table.apply(expect={"b": 2}, absent=["c"], **changes)
    assert table == {"a": 11, "c": [3]}


def test_loops_snapshots_and_copies_see_one_version(heap):
    table = heap.map()
    model = {i: str(i) for i in range(100)}
    table.update(model)
    snapshot, twin, items = table.snapshot(), copy.copy(table), iter(table.items())
    table.clear()
    twin[0] = "changed"
    heap.collect()
    assert snapshot == dict(items) == model and twin == {**model, 0: "changed"} and table == {}
    assert not hasattr(snapshot, "pop") and table.snapshot() == {}


def test_a_map_that_contains_itself(heap):
    table = heap.map()
    table["self"] = table
    assert table["self"]["self"] == table and len(repr(table)) < 100
    with pytest.raises(ValueError, match="contain itself"):
        shmgc.to_python(table)


def test_a_full_heap_loses_nothing():
    with shmgc.Heap(max_size="1M") as heap:
        table = heap.map()
        with pytest.raises(MemoryError):
            table.apply(put=dict.fromkeys(range(300), "x" * 5000))
        assert not table
        with pytest.raises(MemoryError):
            for count in range(1000):
                table[count] = "x" * 5000
        assert len(table) == count > 100
        for key in range(50):
            del table[key]
        table["again"] = "x" * 5000


@pytest.mark.parametrize("value", [10**6, "text" * 9, [1]], ids=["integer", "text", "list"])
def test_a_change_that_lacks_memory_for_its_result_is_not_made(heap, value):
    """Python's first allocation fails, then its second, and so on."""
    table = heap.map()
    cases = [(lambda: table.pop("k"), value, {}), (table.popitem, ("k", value), {}),
             (lambda: table.__delitem__("k"), None, {}),
             (lambda: table.incr("n", 10**6), 10**6, {"k": value, "n": 10**6})]
    if isinstance(value, int):
        cases.append((lambda: table.incr("k"), value + 1, {"k": value + 1}))
    failures = 0
    for change, expected, after in cases:
        for allowed in range(12):
            table.clear()
            table["k"] = value
            result = failing_allocation(allowed, change)
            failures += result is MemoryError
            assert (result, table) in ((MemoryError, {"k": value}), (expected, after))
        assert result == expected
    assert failures


def test_each_value_is_popped_once(heap):
    def work(first):
        for i in range(first, first + 150):
            table.incr("added", table.add("k", [i, float(i), str(i) * 9, [i], {"i": i}][i % 5]))
            table.incr("popped", table.pop("k", None) is not None)

    table = heap.map()
    with cycles(heap):
        assert [status_of(pid) for pid in [fork(lambda: work(i)) for i in range(3)]] == [0, 0, 0]
    assert table["added"] == table["popped"] >= 150


def test_a_cache_keeps_its_bound_and_its_times(heap):
    cache = heap.cache(max_bytes="16K", ttl=1000)
    for key in range(100):
        cache[key] = bytes(1000)
    stats = cache.stats()
    assert 0 not in cache and 99 in cache
    assert stats.bytes <= stats.max_bytes == 16384 and stats.entries + stats.evictions == 100
    with pytest.raises(ValueError):
        cache["large"] = bytes(20000)
    with pytest.raises(ValueError, match="ttl"):
        cache.set("k", 1, ttl=0)
    cache.set("lasting", 1, ttl=math.inf)
    cache.incr("count", ttl=100)
    cache.incr("count", ttl=5000)
    assert cache.ttl("lasting") == math.inf
    assert 0 < cache.ttl("count") <= 100 < cache.ttl(99) <= 1000
    assert cache.add("brief", 1, ttl=0.05)
    eventually(lambda: "brief" not in cache)
    assert (cache.purge(), cache.purge()) == (1, 0)


def test_named_tables(named):
    named.map("counts").incr("n")
    with shmgc.Heap(named.name) as again:
        assert again.map("counts") == again.roots["counts"] == {"n": 1}
        with pytest.raises(TypeError, match="holds a Map, not a Cache"):
            again.cache("counts", max_bytes=1000)


def test_processes_race_through_cycles():
    def work():
        counts = heap.map("counts")
        for i in range(200):
            counts.incr("all")
            counts["garbage"] = [str(i) * 2000]
            if counts.add(i, None):
                counts.incr("won")
            time.sleep(0)

    with shmgc.Heap(max_size="1M") as heap:
        with cycles(heap):
            assert [status_of(pid) for pid in [fork(work) for _ in range(3)]] == [0, 0, 0]
        counts = heap.roots["counts"]
        assert (counts["all"], counts["won"]) == (600, 200) and heap.stats().cycles > 2
