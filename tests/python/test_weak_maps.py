# SPDX-License-Identifier: MIT
"""Maps that do not keep their values alive."""
import json
import pickle
import subprocess

import pytest

import shmgc
from support import fork, live_bytes, status_of


def test_a_proxy_a_root_or_a_container_keeps_an_entry(heap):
    table, proxy, outer = heap.weak_map(), heap.put([1]), heap.put({"inner": [3]})
    heap.roots["root"] = [2]
    table.update(proxy=proxy, root=heap.roots["root"], inner=outer["inner"], lost=heap.put([4]))
    frozen, twin = table.snapshot(), table.copy()
    heap.collect()
    for version in table, frozen, twin:
        assert version == {"proxy": [1], "root": [2], "inner": [3]} and len(version) == 3
        assert "lost" not in version and version.get("lost") is None
    assert type(twin) is shmgc.WeakMap and table
    del proxy, outer, heap.roots["root"]
    heap.collect()
    assert not table and list(frozen.items()) == [] and shmgc.to_json(twin) == "{}"


def test_changes_take_a_dead_entry_for_absent(heap):
    table, kept = heap.weak_map(), heap.put({"a"})
    table["dead"] = heap.put([1])
    heap.collect()
    for wrong in (lambda m: m.pop("dead"), lambda m: m.popitem(), lambda m: m.__delitem__("dead")):
        with pytest.raises(KeyError):
            wrong(table.copy())
    assert not table.copy().compare_and_set("dead", [1], kept)
    assert table.copy().apply(absent=["dead"], put={"new": kept})
    assert table.add("dead", kept) and not table.add("dead", kept)
    assert table.compare_and_set("dead", {"a"}, kept) and table.pop("dead") == {"a"}


def test_a_copy_that_nothing_would_keep_is_refused(heap):
    table = heap.weak_map("weak")
    with shmgc.Heap() as other:
        for value in [1], "a long string", 1, None, other.put([1]):
            for store in (table.__setitem__, table.add, lambda k, v: table.apply(put={k: v}),
                          lambda k, v: table.compare_and_set(k, 0, v)):
                with pytest.raises(TypeError, match="only proxies of its own heap"):
                    store("key", value)
    for wrong in (lambda: table.incr("key"), lambda: table.setdefault("key", "a long string"),
                  lambda: heap.map("weak")):
        with pytest.raises(TypeError):
            wrong()
    assert not table


def test_setdefault_and_memoize_return_what_keeps_the_value(heap):
    table, calls = heap.weak_map(), []
    load = shmgc.memoize(table, name="load")(lambda n: calls.append(n) or [n])
    first, result = table.setdefault("key", [1]), load(5)
    heap.collect()
    assert table.setdefault("key", [2]) == first == [1] and load(5) == result == [5]
    del first, result
    heap.collect()
    assert table.setdefault("key", [2]) == [2] and load(5) == [5] and calls == [5, 5]


def test_another_process_keeps_an_entry_until_it_ends(heap):
    table = heap.weak_map()

    def child():
        value = pickle.loads(reference).setdefault("key", [1])
        assert status_of(fork(heap.collect)) == 0 and table["key"] == value

    reference = pickle.dumps(table)
    assert status_of(fork(child)) == 0
    heap.collect()
    assert "key" not in table


def test_endless_keys_take_bounded_room(heap):
    table = heap.weak_map()
    for key in range(5000):
        table.setdefault(f"{key:100}", [key])
        assert key % 500 or live_bytes(heap) < 1000 * 160


def test_the_command(named):
    def command(*words):
        return subprocess.run(["shmgc", words[0], named.name, *words[1:]], capture_output=True,
                              text=True)

    table, kept = named.weak_map("weak"), named.put(["x" * 100_000])
    table.update(kept=kept, lost=named.put([2]))
    named.collect()
    assert command("keys", "weak").stdout == "kept\n"
    assert json.loads(command("get", "weak").stdout) == {"kept": kept}
    assert command("get", "weak", "/lost").returncode == 3
    assert command("roots").stdout.splitlines()[1].split()[1:3] == ["weak_map", "1"]
    assert "nothing would keep" in command("put", "weak", "new", "[1]").stderr
    holders = json.loads(command("why", "--json").stdout)["holders"]
    assert {holder["kind"]: holder["bytes"] > 100_000 for holder in holders} == {
        "root": False, "client": True}
    assert command("del", "weak", "kept").returncode == 0 and not table


def test_dead_keys_make_room_for_a_value_that_has_to_be_built():
    heap = shmgc.Heap(max_size="4M")
    table, values = heap.weak_map(), [heap.put([i]) for i in range(300)]
    table.update((str(i) * 4000, value) for i, value in enumerate(values))
    del values
    heap.collect()
    assert len(table.setdefault("new", [bytes(50_000) for _ in range(30)])) == 30
