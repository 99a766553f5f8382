# SPDX-License-Identifier: MIT
"""Ordered maps, counters of floats, and how a cache keeps its times and makes room."""
import math
import random
import subprocess
import sys

import pytest

import shmgc
from support import TOP, fork, status_of


def test_ranges_agree_with_a_sorted_list(heap):
    rng = random.Random(1)
    table, keys = heap.sorted_map(), sorted(rng.sample(range(-2000, 2000), 700))
    for key in rng.sample(keys, len(keys)):
        table[key] = -key
    assert list(table) == keys and list(reversed(table)) == keys[::-1]
    for _ in range(40):
        low, high = (rng.choice([None, rng.choice(keys), rng.randrange(-2000, 2000)]) for _ in "ab")
        inclusive = rng.random() < .5, rng.random() < .5
        wanted = [key for key in keys
                  if (low is None or key > low or key == low and inclusive[0])
                  and (high is None or key < high or key == high and inclusive[1])]
        assert list(table.irange(low, high, inclusive=inclusive)) == wanted
        assert list(table.snapshot().irange_items(low, high, True, inclusive=inclusive)) == [
            (key, -key) for key in reversed(wanted)]
    assert list(table.irange(keys[3], keys[5])) == keys[3:6]


def test_prefixes_and_ends(heap):
    table = heap.sorted_map("index")
    with pytest.raises(KeyError):
        table.first()
    table.update({"py": 1, "python": 2, "pz": 3, "pé": 4, b"py": 5, 7: 6})
    assert list(table) == [7, "py", "python", "pz", "pé", b"py"]
    assert list(table.irange(prefix="py", reverse=True)) == ["python", "py"]
    assert list(table.irange("pya", prefix="p")) == ["python", "pz", "pé"]
    assert (table.first(), table.last()) == ((7, 6), (b"py", 5))
    assert (table.popitem(), table.popitem(last=False)) == ((b"py", 5), (7, 6))
    assert isinstance(heap.roots["index"].copy(), shmgc.SortedMap)
    for wrong in (lambda: table.irange(prefix=1), lambda: heap.map("index"),
                  lambda: heap.map().copy().snapshot().irange(prefix=1)):
        with pytest.raises(TypeError):
            wrong()


def test_a_long_range_sees_one_version(heap):
    table = heap.sorted_map()
    table.apply(put=dict.fromkeys(range(300)))
    keys = table.irange()
    table.clear()
    assert list(keys) == list(range(300))


def test_counters_of_floats(heap):
    table = heap.map()
    assert table.incr("a", 0.25) == 0.25 and table.incr("a") == 1.25
    assert table.incr("b", 2) == 2 and table.incr("b", 0.5) == 2.5
    assert table.apply(incr={"a": 1, "b": 1, "c": 1, "d": 0.5})
    assert dict(table) == {"a": 2.25, "b": 3.5, "c": 1, "d": 0.5} and type(table["c"]) is int
    with pytest.raises(OverflowError):
        table.incr("a", math.inf)
    with pytest.raises(KeyError):
        table.incr("absent", create=False)
    assert table.incr("a", create=False) == 3.25 and "absent" not in table


@pytest.mark.parametrize("write, hours", [
    (lambda c: c.set("k", 2), 1), (lambda c: c.set("k", 2, 7200, keep_ttl=True), 5),
    (lambda c: c.incr("k", ttl=7200), 5), (lambda c: c.incr("k", ttl=7200, keep_ttl=False), 2),
    (lambda c: c.compare_and_set("k", 1, 2), 5), (lambda c: c.compare_and_set("k", 1, 2, 7200), 2),
    (lambda c: c.compare_and_set("k", 1, 2, keep_ttl=False), 1),
    (lambda c: c.apply(put={"k": 2}, ttl=7200), 2), (lambda c: c.apply(incr={"k": 1}), 5),
    (lambda c: c.apply(put={"k": 2}, keep_ttl=True), 5),
    (lambda c: c.apply(incr={"k": 1}, keep_ttl=False), 1),
    (lambda c: c.touch("k", 7200), 2), (lambda c: c.touch("k"), 1),
    (lambda c: (c.pop("k"), c.setdefault("k", 1, 7200)), 2)])
def test_each_write_keeps_or_sets_the_time_to_live(heap, write, hours):
    cache = heap.cache(max_bytes="1M", ttl=3600)
    cache.set("k", 1, 5 * 3600)
    assert write(cache) is not False
    assert round(cache.ttl("k") / 3600) == hours and not cache.touch("absent")


def test_a_cache_takes_its_openers_settings(heap):
    cache = heap.cache("pages", max_bytes="1M", ttl=3600)
    cache.apply(put=dict.fromkeys(range(1000)))
    heap.cache("pages", max_bytes="16K", ttl=5)
    cache["k"] = 1
    assert cache.stats().bytes <= cache.stats().max_bytes == 16 << 10 and cache.ttl("k") <= 5


def test_only_reads_are_hits_and_misses(heap):
    cache = heap.cache(max_bytes="1M")
    cache.incr("n")
    assert cache["n"] == 1 and cache.get("absent") is None and cache.pop("n") == 1
    assert (cache.stats().hits, cache.stats().misses) == (1, 1)


@pytest.mark.parametrize("value",
                         [bytes(40_000), bytes(900_000), [bytes(3000) for _ in range(20)]],
                         ids=["bytes", "large", "nested"])
def test_a_cache_makes_room_in_a_full_heap(value):
    with shmgc.Heap(max_size="4M") as heap:
        cache = heap.cache(max_bytes="1G")
        for key in range(240):
            if key % 3 == 0:
                cache[key] = value
            elif key % 3 == 1:
                cache.set(key, value)
            else:
                cache.setdefault(key, value)
            assert key in cache
        assert cache.stats().evictions


def pieces(count):
    return [bytes(3000) for _ in range(count)]


@pytest.mark.parametrize("bound, error, write", [
    ("1G", MemoryError, lambda c: c.__setitem__("k", {"rows": pieces(2000)})),
    ("1G", MemoryError, lambda c: c.setdefault("k", [shmgc.Pickled(x) for x in pieces(2000)])),
    ("1G", MemoryError, lambda c: c.apply(put=dict(enumerate(pieces(2000))))),
    ("1G", MemoryError, lambda c: c.apply(put=dict.fromkeys(range(60_000)))),
    ("2M", MemoryError, lambda c: c.set("k", pieces(900))),
    ("1G", TypeError, lambda c: c.set("k", [*pieces(900), object()]))],
    ids=["nested", "pickled", "values", "keys", "above the bound", "unstorable"])
def test_a_cache_evicts_nothing_for_what_it_cannot_take(bound, error, write):
    with shmgc.Heap(max_size="4M") as heap:
        cache = heap.cache(max_bytes=bound)
        cache.update(enumerate(pieces(500)))
        with pytest.raises(error):
            write(cache)
        assert len(cache) == 500


def test_a_cache_evicts_for_a_value_that_is_larger_than_its_entries():
    with shmgc.Heap(max_size="4M") as heap:
        cache = heap.cache(max_bytes="1G")
        cache.update(enumerate(pieces(600)))
        cache["k"] = pieces(800)
        assert len(cache["k"]) == 800 and cache.stats().evictions


def test_popitem_takes_the_key_none(heap):
    for table in heap.map(), heap.sorted_map(), heap.cache(max_bytes="1M"):
        table[None] = 1
        assert table.popitem() == (None, 1) and not table


def test_a_reader_loops_over_a_busy_map(named):
    table = named.sorted_map("table")
    for key in range(1500):
        table[key] = key

    name = named.name
    named.close()

    def read():
        table = shmgc.Heap(name, read_only=True).sorted_map("table")
        assert len(table) == 1500 and list(table.items()) == [(key, key) for key in range(1500)]
        assert list(table.irange(1000)) == list(range(1000, 1500))

    assert status_of(fork(read)) == 0


def test_keys_of_other_types_are_in_order(heap):
    keys = [-2**70, -1.5, -1, 0.25, 1, 2**53 + 1, 2**64, math.inf, "a", b"a"]
    table, pairs = heap.sorted_map(), heap.sorted_map()
    table.update(dict.fromkeys(reversed(keys)))
    assert list(table) == list(table.irange()) == keys and table.incr(7.0) < table.incr(7)
    versions = [("a", 2), ("a", 10), ("a", 10, 1), ("b", -1)]
    pairs.update(dict.fromkeys(reversed(versions)))
    assert list(pairs.irange(("a", 3), ("b",))) == versions[1:3]


@pytest.mark.parametrize("example, output", [
    ("rate_limiter", "served: 200 of 640\nseconds used: [('alice', 25.0), ('bob', 25.0)]\n"),
    ("page_cache", "times that / was rendered: 1\nhits: 800 misses: 801\n"),
    ("package_index", "published: 5\nnum*: [('numba', 1), ('numpy', 3)]\nnumpy<2: (1, 26)\n")],
    ids=["rate_limiter", "page_cache", "package_index"])
def test_the_examples(example, output):
    script = TOP / f"userlib/examples/{example}.py"
    assert subprocess.check_output([sys.executable, script], text=True) == output
