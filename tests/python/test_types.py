# SPDX-License-Identifier: MIT
"""Ordinary data beyond JSON's: as values, as keys, and as JSON shows it."""
import collections
import dataclasses
import datetime as dt
import enum
import json
import os
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import shmgc
from generate import NUMBERS, OTHERS, PARIS, Generator, Point
from shmgc import _keys, _tagged
from support import SOAK, live_bytes


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setattr(_tagged, "encoders", {})
    monkeypatch.setattr(_tagged, "decoders", {})


def test_each_comes_back_exactly(heap):
    table = heap.map()
    for value in (*NUMBERS, *OTHERS, (), ((1,), "a"), Point(1, (2,)), frozenset([1]),
                  dt.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=PARIS), dt.time(tzinfo=PARIS),
                  Decimal("-0.00"), np.datetime64("2024-03-01T12:00"), np.timedelta64(1, "ns")):
        table.clear()
        table[value] = value
        stored = heap.put({value: value})
        for back in (heap.put(value), *stored, *table, stored[value], table[value],
                     *shmgc.to_python(stored), *shmgc.to_python(table), table.pop(value)):
            assert repr(back) == repr(value) and back.__class__ is type(value)
    assert heap.put({-7**9000: 7**9000}) == {-7**9000: 7**9000}


def test_keys_are_equal_as_in_python(heap):
    generator = Generator(int(os.environ.get("SHMGC_SEED", 1)))
    for count in (3, 12, 100) * (100 if SOAK else 1):
        table, model = heap.map(), {}
        for number in range(count):
            key = generator.key()
            table[key] = model[key] = number
        stored = heap.put(model)
        assert len(table) == len(model)
        for key in *NUMBERS, *OTHERS, *(generator.key() for _ in range(count)):
            assert stored.get(key) == table.get(key) == model.get(key), key


def test_other_types_find_equal_keys(heap):
    plain = {1: "one", 0.5: "half", Decimal("0.1"): "tenth", "a": "a", b"a": "b", (1, 2): "pair"}
    for table in heap.put(plain), heap.map():
        if isinstance(table, shmgc.Map):
            table.update(plain)
        for key in (np.True_, np.int8(1), np.uint64(1), np.float32(0.5), np.float64(1), 1 + 0j,
                    Fraction(1, 2), Fraction(1, 10), Fraction(1, 3), np.str_("a"), np.bytes_(b"a"),
                    collections.UserString("a"), memoryview(b"a"), (np.int32(1), 2.0), object(),
                    float("nan"), np.float32(0.1), Decimal("1e999999999")):
            assert table.get(key) == plain.get(key), key
        with pytest.raises(TypeError, match="unhashable"):
            table.get((1, []))
    with pytest.raises(TypeError, match="object"):
        table[object()] = 1


def test_identities_sort_as_keys_do():
    moments = [dt.datetime(2024, 3, 1, hour, tzinfo=zone)
               for hour in (0, 1, 2) for zone in (PARIS, dt.timezone.utc)]
    for keys in NUMBERS, moments, [(), ("",), ("", 1), ("\0",), ("a", 0.5), ("a", 1), ("ab",)]:
        assert sorted(keys, key=_keys.identity) == sorted(keys)


def test_packed_keys_keep_their_format():
    """Heaps store these, so a later release has to make the same bytes to find its entries."""
    for key, kind, identity, text in (
            (True, 3, "0100000000000000", "true"), (1.5, 4, "bff8000000000000", "1.5"),
            (Decimal("-0.1"), 4, "4046666666666665018000000000000000fdff", '{"decimal":"-0.1"}'),
            ((None, "a", b"b", 2), 17, "0501036100000462000002c0000000000000000000",
             '[null,"a",{"bytes":"62"},2]'),
            (frozenset([1]), 17, "0602bff00000000000000000", '{"set frozen":{"dict":[[1,null]]}}'),
            (dt.date(2024, 3, 1), 17, "07050364617465000002c1268d04000000000000",
             '{"date":"2024-03-01"}')):
        header = bytes([255, kind, 0, 0, len(identity) // 2, 0, 0, 0])
        assert _keys.pack(key, False) == header + bytes.fromhex(identity) + text.encode()


def test_a_long_tuple_is_read_in_place(heap):
    plain = tuple((i, str(i)) for i in range(1000))
    stored = heap.put(plain)
    assert type(stored) is shmgc.Tuple and stored[-1] == plain[-1] and {plain: 1}[stored] == 1
    assert type(heap.put(plain[:3])) is tuple
    deep = ()
    for _ in range(500):
        deep = (deep,)
    assert shmgc.to_python(heap.put(deep)) == deep


def test_a_named_tuple_whose_class_is_not_here(heap):
    row = heap.put(collections.namedtuple("Row", "id name")(1, ["a"]))
    assert (row.id, row.name, repr(row)) == (1, ["a"], "Row(id=1, name=['a'])")
    assert pickle.loads(pickle.dumps(row))._asdict() == {"id": 1, "name": ["a"]}
    wide = collections.namedtuple("Wide", [f"f{i}" for i in range(200)])(*range(200))
    assert heap.put(wide).f199 == 199


def test_numpy_types_that_are_no_numbers(heap):
    padded = np.dtype([("flag", "?"), ("at", "M8[ms]"), ("pair", ">f4", 2)], align=True)
    for plain in (np.arange("2024-01", "2024-03", dtype="M8[D]")[::2], np.arange(3).astype("m8[s]"),
                  np.array([["cat.jpg", "é"]]).T, np.array([b"ab", b"c"]), np.ones(9000, padded),
                  np.zeros((0, 2), "U1"), np.array("a"), np.ones(2, np.longdouble),
                  np.rec.fromrecords([(1, "a")], names="id,name")):
        for back in np.asanyarray(heap.put(plain)), shmgc.to_python(heap.put([plain]))[0]:
            assert (type(back), back.dtype, back.shape) == (type(plain), plain.dtype, plain.shape)
            assert np.array_equal(back, plain)
        assert back.flags.writeable and not np.asarray(heap.put(plain)).flags.writeable


def test_a_registered_type(heap):
    @dataclasses.dataclass(frozen=True)
    class Box:
        sides: tuple
        note: object = None

    Colour = enum.IntEnum("Colour", "RED")
    shmgc.register(Box, dataclasses.astuple, lambda fields: Box(*fields), name="box")
    shmgc.register(Colour, int, Colour)
    stored = heap.put({Box((1, 2)): Box((3,), [4]), Colour.RED: Colour.RED})
    assert stored[Box((1.0, 2))] == Box((3,), [4]) and stored[1] is Colour.RED
    assert list(stored) == [Box((1, 2)), Colour.RED] and list(stored)[1] is Colour.RED
    assert type(shmgc.to_python(stored[Box((1, 2))]).note) is list

    decode = _tagged.decoders.pop("box")
    unknown = stored[Box((1, 2))]
    assert unknown == shmgc.Tagged("type box", ((3,), [4]))
    _tagged.decoders["box"] = decode
    assert heap.put(unknown) == Box((3,), [4])
    with pytest.raises(ValueError, match="built in"):
        shmgc.register(dict, list, dict)


class Trap:
    def __reduce__(self):
        return divmod, (1, 0)


def test_nothing_is_unpickled_unless_the_reader_asks(heap):
    with pytest.raises(TypeError, match="Pickled"):
        heap.put(Trap())
    stored = heap.put([shmgc.Pickled(Trap()), shmgc.Pickled(range(3))])
    assert shmgc.to_python(stored)[1].load() == range(3)
    with pytest.raises(ZeroDivisionError):
        stored[0].load()


def test_json_shows_them(heap):
    exact = {None: (1, Point(2, 3)), 1.5: 2**70, True: [], 2**70: 0}
    assert json.loads(shmgc.to_json(heap.put(exact))) == json.loads(json.dumps(exact))
    for plain, shown in ((dt.date(2024, 3, 1), "2024-03-01"), ({"a"}, ["a"]), (b"a", "YQ=="),
                         ({(1, "a"): 2}, {'[1,"a"]': 2}), ((Decimal("1.10"),), ["1.10"])):
        for stored, want in (heap.put(plain), shown), (heap.put([plain]), [shown]):
            assert json.loads(shmgc.to_json(stored, lossy=True, pretty=True)) == want
            with pytest.raises(ValueError, match="JSON cannot hold"):
                shmgc.to_json(stored)


def test_a_repeated_object_is_stored_once(heap):
    words = [f"word number {i:020}" for i in range(6000)]
    for part in list(range(1000)), np.arange(1000), bytes(8000), "x" * 8000, {(1,) * 1000: 1}:
        kept = heap.put([part, {"again": [part] * 200}])
        assert live_bytes(heap) < 40000 and len(kept[1]["again"]) == 200
    kept = heap.put(words * 4)
    assert live_bytes(heap) < len(words) * (48 + 4 * 8) * 1.3
    first, second = shmgc.to_python(heap.put([[1]] * 2))
    assert first == second and first is not second
