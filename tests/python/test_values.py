# SPDX-License-Identifier: MIT
"""Storing values, and reading them through proxies."""
import collections
import enum
import io
import json
import sys
import types
from collections.abc import Mapping, Sequence

import pytest

import shmgc
from support import control_c, live_bytes


def nest(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def test_scalars_come_back_as_themselves(heap):
    for value in (None, True, False, 0, -2**63, 2**63 - 1, 2**60, -0.0, 1e300, float("nan"), "",
                  "a\0b", "\U0001f600" * 50000):
        assert repr(heap.put(value)) == repr(heap.put([value])[0]) == repr(value)


def test_a_list_is_a_sequence(heap):
    plain = list(range(1000))
    stored = heap.put(plain)
    assert isinstance(stored, Sequence)
    assert (len(stored), stored[0], stored[-1], stored[-1000]) == (1000, 0, 999, 0)
    for part in slice(3), slice(-5, None), slice(900, 100, -7), slice(5, 2), slice(-9999, 9999, 3):
        assert stored[part] == plain[part]
    assert list(reversed(stored)) == plain[::-1]
    assert (stored.index(700), stored.count(3), 999 in stored, 1000 in stored) == (700, 1, 1, 0)
    for index in 1000, -1001, 2**70, -2**63:
        with pytest.raises(IndexError):
            stored[index]
    with pytest.raises(TypeError, match="not str"):
        stored["0"]
    with pytest.raises(TypeError):
        stored[0] = 1


def test_a_dict_is_a_mapping(heap):
    plain = {"z": 1, 7: [2], "": None, "7": {"a": "b"}}
    stored = heap.put(plain)
    assert isinstance(stored, Mapping) and not hasattr(stored, "pop")
    assert list(stored) == list(plain) and list(stored.items()) == list(plain.items())
    assert list(stored.values()) == list(plain.values()) and {**stored} == plain
    assert stored.keys() & {"z", "y"} == {"z"} and ("z", 1) in stored.items()
    assert (stored.get("", 5), stored.get("y", 5)) == (None, 5)
    for key in "y", 8, b"z", None, (1, 2), 2**70, "\ud800":
        assert key not in stored
        with pytest.raises(KeyError) as failure:
            stored[key]
        assert failure.value.args == (key,)
    with pytest.raises(TypeError, match="unhashable"):
        stored[[]]


def test_a_dict_that_is_read_often(heap):
    plain = {"long": "x" * 1000, "data": bytes(2**17), "inner": {"a": [1]},
             **{sys.intern(f"key{i}"): i / 2 for i in range(20)}}
    stored = heap.put(plain)
    for _ in range(4):
        assert all(stored[key] == stored.get(key) == plain[key] for key in plain)
    assert stored["inner"] is stored["inner"] and stored["long"] is not stored["long"]
    memoryview(stored["data"])
    assert heap.stats().pins == 0
    kept = heap.put(stored)
    del stored
    for _ in range(50):
        assert kept["key1"] == 0.5
    heap.close()
    with pytest.raises(ValueError, match="closed"):
        kept["key1"]


def test_equality(heap):
    plain = {"a": [1, 2.5, {"b": b"x"}], "c": None}
    stored = heap.put(plain)
    assert stored == plain and plain == stored and stored == heap.put(dict(reversed(plain.items())))
    assert stored["a"] != tuple(plain["a"])
    for other in ({"a": [1, 2.5, {"b": b"y"}], "c": None}, {"a": plain["a"], "d": None},
                  {**plain, "d": 1}, {"a": [1, 2.5], "c": None}, list(plain), None):
        assert stored != other and other != stored
    with pytest.raises(TypeError, match="unhashable"):
        hash(stored)


def test_a_maps_repr_is_short(heap):
    table = heap.map()
    for value, shown in (([1, "b"], "[1, 'b']"), (range(1000), "[0, 1, 2, 3, 4, 5, 6, 7, ...]"),
                         (nest(50), "[[[...]]]"), ("x" * 10**5, f"'{'x' * 60}'...")):
        table[0] = value
        assert repr(table) == f"shmgc.Map({{0: {shown}}})"


def test_kin_of_built_in_types(heap):
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    point = collections.namedtuple("Point", "x y")(1, 2)
    stored = heap.put([ordered, point, enum.IntEnum("Level", "LOW").LOW, collections.deque("ab"),
                       types.MappingProxyType({1: 2}), bytearray(b"x"),
                       collections.UserString("u")])
    assert repr(shmgc.to_python(stored)) == repr(
        [{"b": 2, "a": 1}, point, 1, ["a", "b"], {1: 2}, b"x", "u"])


@pytest.mark.parametrize("value, error, words", [
    (object(), TypeError, "type object"),
    ({range(1): 0}, TypeError, "type range cannot be a key"),
    (nest(1023), ValueError, "1024"),
], ids=["object", "key", "depth"])
def test_a_bad_value_says_where_it_is(heap, value, error, words):
    with pytest.raises(error, match=words + r".*, at value\['rows'\]\[1\]"):
        heap.put({"ok": 1, "rows": [0, value]})


def test_a_value_that_contains_itself(heap):
    loop = {"next": []}
    loop["next"].append(loop)
    with pytest.raises(ValueError, match=r"dict that contains itself, at value\['next'\]\[0\]$"):
        heap.put(loop)
    twice = [1]
    assert heap.put([twice, twice]) == [[1], [1]]


def test_the_deepest_value(heap):
    value, depth = shmgc.to_python(heap.put(nest(1024))), 1
    while value:
        value, depth = value[0], depth + 1
    assert depth == 1024


def test_a_list_that_shrinks_while_it_is_stored(heap):
    class Spoiler(collections.UserList):
        def __iter__(self):
            victim.clear()
            return iter(())

    victim = [Spoiler(), "gone" * 9]
    with pytest.raises(RuntimeError, match="changed size"):
        heap.put(victim)


def test_a_proxy_is_shared_and_not_copied(heap):
    big = heap.put(["x" * 2**20])
    before = live_bytes(heap)
    outer = heap.put({"a": big, "b": big})
    assert live_bytes(heap) - before < 2**16
    assert outer["b"] == big and outer.heap == heap
    del big, outer
    assert live_bytes(heap) < 2**16


def test_values_of_another_heap_are_copied(heap):
    with shmgc.Heap(max_size="4M") as other:
        stored = heap.put(other.put({"a": [1, b"x"]}))
        with pytest.raises(ValueError, match=r"Map of another heap, at value\[0\]"):
            heap.put([other.map()])
    assert stored == {"a": [1, b"x"]}


def test_a_value_of_most_of_the_heap():
    with shmgc.Heap(max_size="4M") as heap:
        rows = [{"id": i, "text": f"{i:0200}"} for i in range(10000)]
        twice = rows + [{"id": i, "text": f"{i:0200}"} for i in range(10000, 20000)]
        for _ in range(2):
            assert heap.put(rows)[-1] == rows[-1]
        assert heap.stats().cycles
        with pytest.raises(MemoryError, match="max_size"):
            heap.put(twice)
        heap.resize("8M")
        assert len(heap.put(twice)) == 20000


def test_control_c_ends_a_long_put():
    class Fresh(collections.UserList):
        def __iter__(self):
            return iter([Fresh(self.data[1:]) for _ in range(200)] if self.data else [0] * 200)

    endless = Fresh([0] * 5)
    with shmgc.Heap() as heap:
        with pytest.raises(KeyboardInterrupt), control_c():
            heap.put(endless)
        assert live_bytes(heap) < 2**16


def test_json_from_paths_files_and_text(heap, tmp_path):
    plain = {"text": "é" * 100000, "n": [1, 2.5, None]}
    text = json.dumps(plain, ensure_ascii=False)
    path = tmp_path / "a.json"
    path.write_text(text)
    for source in path, str(path), io.StringIO(text), io.BytesIO(text.encode()):
        assert heap.load_json(source) == plain
    assert heap.parse_json("null") is None and heap.parse_json(b'"a"') == "a"
    with pytest.raises(FileNotFoundError):
        heap.load_json(tmp_path / "absent")


def test_json_errors(heap):
    with pytest.raises(json.JSONDecodeError, match="line 2, column 4") as failure:
        heap.parse_json('[1,\n 2,]')
    assert (failure.value.lineno, failure.value.colno, failure.value.pos) == (2, 4, 7)
    with pytest.raises(ZeroDivisionError):
        heap.load_json(types.SimpleNamespace(read=lambda size: 1 / 0))
    with pytest.raises(ValueError):
        shmgc.to_json(heap.put([b"a"]))
    assert json.loads(shmgc.to_json(heap.put([b"a"]), lossy=True, pretty=True)) == ["YQ=="]
